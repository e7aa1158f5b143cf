"""Replays proofs in plain Python. It shares no code with the search, whose every proof must pass it."""

from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from mgp_logic.domains.proofs.checking.syntax import is_constant, is_unknown, show, variable_namer
from mgp_logic.domains.proofs.checking.theory import Start, Theory
from mgp_logic.errors import InputError
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Term

# In prefix order: a variable's number, or the name and arity of a connective, a constant or a fixed atom.
Token = int | tuple[str, int]
Schema = tuple[Token, ...]
MAX_LENGTH = 200_000
_SHOWN_LENGTH = 200


class InvalidProof(InputError):
    """A proof that does not prove its goal. `step` is the number of the row at fault, if one is."""

    step: int | None = None


class ProofStep(NamedTuple):
    """A leaf's name, or a rule's with the numbers of the steps that it uses, and what that proves."""

    source: str
    uses: Sequence[int]
    theorem: Schema


def to_schema(formula: Term, fixed: Container[str] | None = ()) -> Schema:
    """Atoms named in `fixed`, or all if it is None, are fixed. The others, and unknowns, are variables."""
    variables: dict[str, int] = {}
    tokens: list[Token] = []
    pending = [formula]
    while pending:
        term = pending.pop()
        pending.extend(reversed(term.children))
        name = term.name
        if fixed is None:
            is_fixed = not is_unknown(name)
        else:
            is_fixed = name in fixed
        if term.children or is_fixed or is_constant(name):
            tokens.append((name, len(term.children)))
        else:
            tokens.append(variables.setdefault(name, len(variables)))
    return tuple(tokens)


def start_schema(start: Start) -> Schema:
    return to_schema(start.statement.core, None if start.kind == "premise" else ())


def rule_schema(rule: Inference) -> Schema:
    """The premises and then the conclusion under one root, so that they share their variables."""
    return to_schema(Term("|-", [*rule.premises, rule.conclusion]))


def to_formula(schema: Schema, name_variable: Callable[[int], str]) -> Term:
    stack: list[Term] = []
    for token in reversed(schema):
        if isinstance(token, int):
            stack.append(Term(name_variable(token)))
        else:
            stack.append(Term(token[0], [stack.pop() for _ in range(token[1])]))
    return stack[0]


class Unifier:
    """Schemas laid end to end, each with variables of its own, and the equations solved between them."""

    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self.ends: list[int] = []
        self.bound: dict[Token, int] = {}
        self.names: dict[Token, int] = {}

    def add(self, schema: Schema) -> int:
        """Returns the schema's position. Each variable becomes the position where it first appears."""
        start = len(self.tokens)
        firsts = dict[int, int]()
        for at, token in enumerate(schema, start):
            self.tokens.append(firsts.setdefault(token, at) if isinstance(token, int) else token)
        self.ends += range(start + 1, len(self.tokens) + 1)
        for at in reversed(range(start, len(self.tokens))):
            parts = self._parts(at)
            if parts:
                self.ends[at] = self.ends[parts[-1]]
        return start

    def _parts(self, at: int) -> list[int]:
        token = self.tokens[at]
        if isinstance(token, int) or not token[1]:
            return []
        parts = [at + 1]
        while len(parts) < token[1]:
            parts.append(self.ends[parts[-1]])
        return parts

    def _resolve(self, at: int) -> int:
        while self.tokens[at] in self.bound:
            at = self.bound[self.tokens[at]]
        return at

    def _occurs(self, variable: Token, at: int) -> bool:
        pending = [at]
        seen = set[Token]()
        while pending:
            at = pending.pop()
            met = set(self.tokens[at : self.ends[at]]) - seen
            seen |= met
            pending += [self.bound[token] for token in met if token in self.bound]
        return variable in seen

    def unify(self, first: int, second: int) -> bool:
        pending = [(first, second)]
        done = set()
        while pending:
            one, other = map(self._resolve, pending.pop())
            if isinstance(self.tokens[other], int):
                one, other = other, one
            if self.tokens[one] == self.tokens[other]:
                if (one, other) not in done:
                    done.add((one, other))
                    pending += zip(self._parts(one), self._parts(other), strict=True)
            elif isinstance(self.tokens[one], int) and not self._occurs(self.tokens[one], other):
                self.bound[self.tokens[one]] = other
            else:
                return False
        return True

    def infer(self, rule: int, premises: Sequence[int]) -> int | None:
        """The position of what the rule added at this position concludes, or None if it does not apply."""
        *patterns, conclusion = self._parts(rule)
        fits = all(self.unify(premise, pattern) for premise, pattern in zip(premises, patterns, strict=True))
        return conclusion if fits else None

    def instance(self, at: int) -> Schema:
        """The schema at a position. Free variables are numbered as they are first met, over all calls."""
        tokens: list[Token] = []
        pending = [at]
        while pending:
            at = self._resolve(pending.pop())
            token = self.tokens[at]
            tokens.append(self.names.setdefault(token, len(self.names)) if isinstance(token, int) else token)
            pending += reversed(self._parts(at))
            if len(tokens) > MAX_LENGTH:
                raise InvalidProof(f"a step's formula is past the limit of {MAX_LENGTH:,} symbols")
        return tuple(tokens)

    def substitution(self, start: int) -> list[Schema]:
        """What each variable of the schema added at this position has become."""
        return [self.instance(at) for at in range(start, self.ends[start]) if self.tokens[at] == at]


@lru_cache(16384)
def _conclude(rule: Schema, *premises: Schema) -> Schema | None:
    """The proofs of one search share most of their steps."""
    unifier = Unifier()
    conclusion = unifier.infer(unifier.add(rule), [unifier.add(premise) for premise in premises])
    if conclusion is None:
        return None
    return unifier.instance(conclusion)


def replay(proof: Term, theory: Theory) -> list[ProofStep]:
    """The distinct steps, each with its most general theorem."""
    steps: list[ProofStep] = []
    rules = {(name, len(rule.premises)): rule_schema(rule) for name, (rule, _) in theory.rules.items()}
    for source, uses, _ in proof.to_rows():
        if not uses and source in theory.starts:
            steps.append(ProofStep(source, uses, start_schema(theory.starts[source])))
            continue
        if (source, len(uses)) not in rules:
            raise InvalidProof(f"step {len(steps) + 1}, {source}, is no axiom, premise or rule")
        premises = [steps[use].theorem for use in uses]
        conclusion = _conclude(rules[source, len(uses)], *premises)
        if conclusion is None:
            shown = " and ".join(abridged(premise, theory) for premise in premises)
            error = InvalidProof(f"the rule {theory.rules[source].inference.name} does not apply to {shown}")
            error.step = len(steps)
            raise error
        steps.append(ProofStep(source, uses, conclusion))
    return steps


def is_instance(goal: Term, theorem: Schema) -> bool:
    unifier = Unifier()
    return unifier.unify(unifier.add(theorem), unifier.add(to_schema(goal, None)))


def abridged(theorem: Schema, theory: Theory) -> str:
    text = show(to_formula(theorem, variable_namer(theory.fixed_atoms)))
    if len(text) <= _SHOWN_LENGTH:
        return text
    return text[:_SHOWN_LENGTH] + "..."
