"""A proof of any classical tautology from the standard axioms, by a tableau, for the search to start from.

The tableau assumes formulas and derives others from them. The deduction theorem then discharges each assumption.
"""

import functools
from typing import NamedTuple

from mgp_logic.domains.proofs.checking.checker import start_schema
from mgp_logic.domains.proofs.checking.proof import parse_notation
from mgp_logic.domains.proofs.checking.theory import Theory, standard_theory
from mgp_logic.terms.term import Term

# A tableau may grow exponentially. It is given up after this many detachments, which take a few seconds.
MOST_DETACHMENTS = 1_000_000
_CONNECTIVES = (("implies", 2), ("not", 1))
_LEMMAS = {
    "p -> (q -> p)": "1",
    "(p -> (q -> r)) -> ((p -> q) -> (p -> r))": "2",
    "p -> p": "DD211",
    "(p -> (q -> r)) -> (q -> (p -> r))": "DD2D1DD2D1DD22D1112",
    "~p -> (p -> q)": "DD2D131",
    "~~p -> p": "DD2DD2D13DD2D1311",
    "p -> ~~p": "D3DD2DD2D13DD2D1311",
    "(~p -> p) -> p": "DD2DD2D13D2DD2D1311",
    "~(p -> q) -> p": "D3DD2D1D3DD2DD2D13DD2D1311DD2D131",
    "~(p -> q) -> ~q": "D3DD2D1D3DD2DD2D13DD2D1311DD2D13DD2D131",
    "(p -> q) -> (~q -> ~p)": "DD2D13DD2D1D2DD2D1D2D2D1D3DD2DD2D13DD2D1311DD2D13DD2D1311",
    "p -> (~q -> ~(p -> q))": "DD2D13DD2D1D2D1D3DD2DD2D13DD2D1311DD2D1D2DD2DD2D13DD2D13111",
}


class _Derivation(NamedTuple):
    """It derives a formula F from the assumptions A1 to An by proving `A1 -> (... -> (An -> F))`.

    An assumption is known by how many were open when it was made, and the innermost comes last.
    """

    assumptions: tuple[int, ...]
    proof: Term


class _Fact(NamedTuple):
    """A derivation of a formula if it holds, or else of its negation."""

    holds: bool
    derivation: _Derivation


class _GivenUp(Exception):
    pass


# By the formulas' rows.
_Facts = dict[int, _Fact]


def construct(goal: Term, theory: Theory) -> Term | None:
    """A proof from the standard axioms and the premises. None if the logic lacks them, or the tableau finds none."""
    if not has_standard_axioms(theory):
        return None
    leaves = _standard_leaves(theory)
    try:
        proof = _Tableau(goal, theory).prove()
    except (_GivenUp, RecursionError):
        return None
    return proof.fold(lambda step, parts: Term(leaves.get(step.name, step.name), parts))


def has_standard_axioms(theory: Theory) -> bool:
    """Whether it has them all, and Modus Ponens."""
    return theory.arrow == "implies" and len(_standard_leaves(theory)) == len(standard_theory().axioms)


def _standard_leaves(theory: Theory) -> dict[str, str]:
    """For each standard axiom that the logic has, its leaf there."""
    own = {start_schema(start): leaf for leaf, start in theory.starts.items()}
    schemas = {leaf: start_schema(start) for leaf, start in standard_theory().starts.items()}
    return {leaf: own[schema] for leaf, schema in schemas.items() if schema in own}


@functools.cache
def _lemma(formula: str) -> _Derivation:
    return _Derivation((), parse_notation(_LEMMAS[formula], standard_theory()))


class _Tableau:
    def __init__(self, goal: Term, theory: Theory):
        formulas = Term("all", [goal, *(premise.core for premise in theory.premises)])
        *rows, (_, (self.goal, *self.premises), _) = formulas.to_rows()
        # A formula with any other connective, such as a box, counts as an atom.
        self.parts = [parts if (name, len(parts)) in _CONNECTIVES else () for name, parts, _ in rows]
        self.detachments = 0

    def prove(self) -> Term:
        """Assume the goal's antecedents and the denial of the rest, and find a contradiction."""
        news = []
        for number, premise in enumerate(self.premises, 1):
            news.append((premise, _Fact(True, _Derivation((), Term(f"premise{number}")))))
        rest = self.goal
        depth = 0
        while len(self.parts[rest]) == 2:
            antecedent, rest = self.parts[rest]
            news.append((antecedent, _Fact(True, _assumption(depth))))
            depth += 1
        news.append((rest, _Fact(False, _assumption(depth))))
        derivation = self._refute({}, news, depth + 1)
        if depth in derivation.assumptions:
            derivation = self._by("(~p -> p) -> p", self._discharge(derivation, depth))
        for assumption in reversed(range(depth)):
            derivation = self._discharge(derivation, assumption)
        return derivation.proof

    def _refute(self, facts: _Facts, news: list[tuple[int, _Fact]], depth: int) -> _Derivation:
        """A derivation of anything at all from the facts and the news, which contradict each other."""
        contradiction = self._learn(facts, news)
        if contradiction:
            return contradiction
        consequent = self._undecided_consequent(facts)
        # Both cases are assumed. A derivation in place of an assumption would be repeated at each use.
        cases = []
        for holds in (False, True):
            case = self._refute(dict(facts), [(consequent, _Fact(holds, _assumption(depth)))], depth + 1)
            if depth not in case.assumptions:
                return case
            cases.append(self._discharge(case, depth))
        return self._detach(cases[1], self._by("(~p -> p) -> p", cases[0]))

    def _undecided_consequent(self, facts: _Facts) -> int:
        for formula, fact in facts.items():
            if fact.holds and len(self.parts[formula]) == 2:
                antecedent, consequent = self.parts[formula]
                if antecedent not in facts and consequent not in facts:
                    return consequent
        # The facts describe a case in which the goal is false.
        raise _GivenUp

    def _learn(self, facts: _Facts, news: list[tuple[int, _Fact]]) -> _Derivation | None:
        """Add the news and all that follows without a new assumption, until two facts contradict each other."""
        while news:
            for formula, fact in news:
                known = facts.setdefault(formula, fact)
                if known.holds != fact.holds:
                    denied, affirmed = sorted([known, fact], key=lambda each: each.holds)
                    return self._by("~p -> (p -> q)", denied.derivation, affirmed.derivation)
            news = []
            for formula, parts in enumerate(self.parts):
                if len(parts) == 1:
                    news += self._from_negation(facts, formula, *parts)
                elif parts:
                    news += self._from_implication(facts, formula, *parts)
        return None

    def _from_negation(self, facts: _Facts, formula: int, part: int) -> list[tuple[int, _Fact]]:
        whole = facts.get(formula)
        inner = facts.get(part)
        if _is(whole, True) and not _is(inner, False):
            return [(part, facts[formula]._replace(holds=False))]
        if _is(whole, False) and not _is(inner, True):
            return [(part, _Fact(True, self._by("~~p -> p", facts[formula].derivation)))]
        if whole or not inner:
            return []
        if inner.holds:
            return [(formula, _Fact(False, self._by("p -> ~~p", inner.derivation)))]
        return [(formula, inner._replace(holds=True))]

    def _from_implication(
        self, facts: _Facts, formula: int, left: int, right: int
    ) -> list[tuple[int, _Fact]]:
        whole = facts.get(formula)
        antecedent = facts.get(left)
        consequent = facts.get(right)

        def derived(new: int, holds: bool, lemma: str, *used: int) -> list[tuple[int, _Fact]]:
            return [(new, _Fact(holds, self._by(lemma, *(facts[each].derivation for each in used))))]

        if _is(whole, True):
            if _is(antecedent, True) and not _is(consequent, True):
                return [(right, _Fact(True, self._detach(facts[formula].derivation, facts[left].derivation)))]
            if _is(consequent, False) and not antecedent:
                return derived(left, False, "(p -> q) -> (~q -> ~p)", formula, right)
        elif whole:
            if not _is(antecedent, True):
                return derived(left, True, "~(p -> q) -> p", formula)
            if not _is(consequent, False):
                return derived(right, False, "~(p -> q) -> ~q", formula)
        elif _is(consequent, True):
            return derived(formula, True, "p -> (q -> p)", right)
        elif _is(antecedent, False):
            return derived(formula, True, "~p -> (p -> q)", left)
        elif antecedent and consequent:
            return derived(formula, False, "p -> (~q -> ~(p -> q))", left, right)
        return []

    def _by(self, lemma: str, *premises: _Derivation) -> _Derivation:
        return functools.reduce(self._detach, premises, _lemma(lemma))

    def _detach(self, major: _Derivation, minor: _Derivation) -> _Derivation:
        """Modus Ponens under the assumptions of both. Its cost goes with the square of their number."""
        self.detachments += 1
        if self.detachments > MOST_DETACHMENTS:
            raise _GivenUp
        if not major.assumptions and not minor.assumptions:
            return _Derivation((), Term("mp", [major.proof, minor.proof]))
        innermost = max(major.assumptions + minor.assumptions)
        if innermost not in major.assumptions and minor == _assumption(innermost):
            joined = major
        elif innermost not in minor.assumptions and minor.assumptions:
            joined = self._by("(p -> (q -> r)) -> (q -> (p -> r))", self._discharge(major, innermost), minor)
        else:
            joined = self._by(
                "(p -> (q -> r)) -> ((p -> q) -> (p -> r))",
                self._discharge(major, innermost),
                self._discharge(minor, innermost),
            )
        return _Derivation((*joined.assumptions, innermost), joined.proof)

    def _discharge(self, derivation: _Derivation, innermost: int) -> _Derivation:
        """From a derivation of F, one of `A -> F` that does without the assumption A."""
        if innermost in derivation.assumptions:
            return _Derivation(derivation.assumptions[:-1], derivation.proof)
        return self._by("p -> (q -> p)", derivation)


def _assumption(depth: int) -> _Derivation:
    return _Derivation((depth,), _lemma("p -> p").proof)


def _is(fact: _Fact | None, holds: bool) -> bool:
    return fact is not None and fact.holds == holds
