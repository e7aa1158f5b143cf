"""A checked proof, and the ways to show it."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from mgp_logic.domains.proofs.checking.checker import (
    InvalidProof,
    Unifier,
    abridged,
    is_instance,
    replay,
    rule_schema,
    start_schema,
    to_formula,
)
from mgp_logic.domains.proofs.checking.syntax import leaves_of, show, variable_namer
from mgp_logic.domains.proofs.checking.theory import Statement, Theory
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    import networkx as nx

# A search works on proofs of up to so many steps, and a longer one is not written in D-notation.
MOST_STEPS = 100_000
_SHOWN_STEPS = 60


class Proof:
    """A tree of rules over a logic's axioms and premises, which has been replayed and found to prove its goal.

    Attributes:
        term: The tree.
        goal: What it proves. Where only a name was given, that is its most general theorem.
        theory: The logic.
        operators: For each line, the operator that made it, if the search knows.
    """

    def __init__(
        self, term: Term, goal: Statement | str, theory: Theory, operators: Sequence[str | None] = ()
    ):
        self.term = term
        self.theory = theory
        try:
            self.replayed = replay(term, theory)
        except InvalidProof as error:
            if error.step is None:
                raise
            raise InvalidProof(f"{_place_of(error.step, term, theory)}, {error}") from None
        theorem = self.replayed[-1].theorem
        if isinstance(goal, str):
            formula = to_formula(theorem, variable_namer(theory.fixed_atoms))
            goal = Statement(goal, formula, formula)
        if not is_instance(goal.core, theorem):
            raise InvalidProof(
                f"the goal is not an instance of what the last step proves, which is {abridged(theorem, theory)}"
            )
        self.goal: Statement = goal
        self.operators = list(operators) or [None] * self.lines

    @property
    def steps(self) -> int:
        """Every use of an axiom, a premise, an assumption or a rule: the symbols of the D-notation."""
        return self.term.size

    @property
    def lines(self) -> int:
        """The distinct lines, among which a lemma counts once however often it is used."""
        return len(self.replayed)

    @cached_property
    def notation(self) -> str:
        """Prefix D-notation, in which `DXY` detaches the minor premise Y from the major premise X."""
        return write_notation(self.term, self.theory)

    @property
    def theorem(self) -> str:
        """The most general formula that it proves."""
        return show(to_formula(self.replayed[-1].theorem, variable_namer(self.theory.fixed_atoms)))

    @property
    def assumptions(self) -> list[Statement]:
        """The inference rules that it uses without deriving them."""
        starts = [self.theory.starts[line.source] for line in self.replayed if not line.uses]
        return [start.statement for start in starts if start.kind == "assumption"]

    def _described(self) -> list[tuple[str, str]]:
        """Each line's formula and its reason."""
        name = variable_namer(leaves_of(self.goal.core) + self.theory.fixed_atoms)
        described = []
        for source, uses, theorem in self.replayed:
            if uses:
                if source == "mp":
                    rule = source
                else:
                    rule = self.theory.rules[source].inference.name
                reason = f"{rule} {', '.join(str(use + 1) for use in uses)}"
            else:
                kind, statement, _ = self.theory.starts[source]
                reason = f"{kind} {statement.name}"
            described.append((show(to_formula(theorem, name)), reason))
        return described

    def derivation(self) -> str:
        """Numbered lines, each the most general theorem of its step, and then the goal."""
        lines = [*self._described(), (show(self.goal.core), f"instance of {self.lines}")]
        if self.goal.core != self.goal.formula:
            lines.append((show(self.goal.formula), f"{len(lines)}, by the definitions"))
        width = min(72, max(len(formula) for formula, _ in lines))
        return "\n".join(
            f"{number:>{len(str(len(lines)))}}. {formula:<{width}}  {reason}"
            for number, (formula, reason) in enumerate(lines, 1)
        )

    def to_networkx(self) -> "nx.DiGraph[int]":
        """A node per line, with its `formula`, `reason` and `operator`. Edges lead to conclusions."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph(
            goal=show(self.goal.formula), assumptions=", ".join(rule.name for rule in self.assumptions)
        )
        for number, (formula, reason) in enumerate(self._described(), 1):
            graph.add_node(number, formula=formula, reason=reason, operator=self.operators[number - 1] or "")
            source, uses, _ = self.replayed[number - 1]
            if source == "mp":
                graph.add_edge(uses[0] + 1, number, role="major")
                graph.add_edge(uses[1] + 1, number, role="both" if uses[0] == uses[1] else "minor")
            else:
                graph.add_edges_from(((use + 1, number) for use in uses), role="premise")
        return graph

    def __str__(self) -> str:
        return self.derivation()

    def __repr__(self) -> str:
        return f"<Proof of {self.goal.name} in {self.steps} steps>"


def _place_of(step: int, proof: Term, theory: Theory) -> str:
    """Where the step of this row first stands in the notation."""
    rows = proof.to_rows()
    starts = {len(rows) - 1: 1}
    sizes: list[int] = []
    for _, uses, _ in rows:
        sizes.append(1 + sum(sizes[use] for use in uses))
    for row in reversed(range(len(rows))):
        position = starts[row] + 1
        for use in rows[row][1]:
            starts[use] = min(position, starts.get(use, position))
            position += sizes[use]
    part = Term.from_rows(rows[: step + 1])
    spelt = ""
    if part.size <= _SHOWN_STEPS:
        spelt = f", in {write_notation(part, theory)}"
    return f"it fails at symbol {starts[step]:,}{spelt}"


def write_notation(proof: Term, theory: Theory) -> str:
    def spell(step: Term) -> list[str | Term]:
        return [(theory.rules if step.children else theory.starts)[step.name].notation, *step.children]

    return proof.write(spell)


def parse_notation(text: str, theory: Theory, lemmas: Mapping[str, Term] | None = None) -> Term:
    """The proof tree that D-notation spells. `lemmas` are further leaves, by their notation."""
    leaves = {start.notation: Term(name) for name, start in theory.starts.items()} | dict(lemmas or {})
    rules = {notation: (name, len(rule.premises)) for name, (rule, notation) in theory.rules.items()}
    stack: list[Term] = []
    for token in reversed(re.findall(r"\[\w*\]|\S", text)):
        if token in leaves:
            stack.append(leaves[token])
        elif token not in rules:
            raise InvalidProof(
                f"{token!r} is no axiom, premise or rule; write {' '.join([*rules, *leaves][:20])}"
            )
        elif len(stack) < rules[token][1]:
            raise InvalidProof(
                f"a {token} lacks a premise; write each rule before its premises, the major first"
            )
        else:
            stack.append(Term(rules[token][0], [stack.pop() for _ in range(rules[token][1])]))
    if len(stack) != 1:
        raise InvalidProof(f"the notation holds {len(stack)} proofs, not one; check the number of Ds")
    return stack[0]


@lru_cache(1024)
def rule_of(outline: Term, theory: Theory, marked: bool = False) -> str | None:
    """The most general inference rule that a proof with gaps stands for, or None if nothing fits the gaps.

    A gap is a leaf that the theory does not know. The rule's premises are in the order of the gaps' names,
    and may be `marked` with them.

    >>> from mgp_logic.domains.proofs.checking.theory import standard_theory
    >>> mp = lambda *parts: Term("mp", parts)
    >>> rule_of(mp(mp(Term("ax2"), mp(Term("ax1"), Term("y"))), Term("x")), standard_theory())
    'A -> B, B -> C |- A -> C'
    """
    unifier = Unifier()
    gaps = []
    positions: list[int] = []
    prefix = []
    pending = [outline]
    while pending:
        prefix.append(pending.pop())
        pending.extend(reversed(prefix[-1].children))
    for term in reversed(prefix):
        if term.children:
            if term.name not in theory.rules:
                return None
            rule = unifier.add(rule_schema(theory.rules[term.name].inference))
            conclusion = unifier.infer(rule, [positions.pop() for _ in term.children])
            if conclusion is None:
                return None
            positions.append(conclusion)
        elif start := theory.starts.get(term.name):
            positions.append(unifier.add(start_schema(start)))
        else:
            positions.append(unifier.add((0,)))
            gaps.append((term.name, positions[-1]))
    name = variable_namer(theory.fixed_atoms)
    *premises, result = (
        show(to_formula(unifier.instance(at), name)) + f" [{gap}]" * bool(marked and gap)
        for gap, at in [*sorted(gaps), ("", positions[0])]
    )
    return f"{', '.join(dict.fromkeys(premises))} |- {result}".strip()
