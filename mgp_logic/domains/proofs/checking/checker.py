"""Replays proofs in plain Python. It shares no code with the search, whose every proof must pass it."""

from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from typing import NamedTuple

from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.errors import InputError
from mgp_logic.terms.term import Term

# In prefix order: "implies", "not", a variable's number, or a fixed atom's name in a tuple.
Token = str | int | tuple[str]
Schema = tuple[Token, ...]
MAX_LENGTH = 200_000


class InvalidProof(InputError):
    """A proof that does not prove its goal."""


class Step(NamedTuple):
    """A leaf's name, or `mp` with the numbers of its major and minor steps, and what that proves."""

    source: str
    uses: Sequence[int]
    theorem: Schema


def to_schema(formula: Term, fixed: Container[str] | None = ()) -> Schema:
    """Leaves named in `fixed`, or all if it is None, are fixed atoms. The others are variables."""
    variables: dict[str, int] = {}
    tokens: list[Token] = []
    pending = [formula]
    while pending:
        term = pending.pop()
        pending.extend(reversed(term.children))
        if term.children:
            tokens.append(term.name)
        elif fixed is None or term.name in fixed:
            tokens.append((term.name,))
        else:
            tokens.append(variables.setdefault(term.name, len(variables)))
    return tuple(tokens)


def to_formula(schema: Schema, name_variable: Callable[[int], str]) -> Term:
    stack: list[Term] = []
    for token in reversed(schema):
        if isinstance(token, str):
            stack.append(Term(token, [stack.pop() for _ in range(1 + (token == "implies"))]))
        else:
            stack.append(Term(name_variable(token) if isinstance(token, int) else token[0]))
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
        start, firsts = len(self.tokens), dict[int, int]()
        for at, token in enumerate(schema, start):
            self.tokens.append(firsts.setdefault(token, at) if isinstance(token, int) else token)
        self.ends += range(start + 1, len(self.tokens) + 1)
        for at in reversed(range(start, len(self.tokens))):
            if isinstance(self.tokens[at], str):
                self.ends[at] = self.ends[self._parts(at)[-1]]
        return start

    def _parts(self, at: int) -> tuple[int, ...]:
        token = self.tokens[at]
        return (at + 1, self.ends[at + 1]) if token == "implies" else (at + 1,) if token == "not" else ()

    def _resolve(self, at: int) -> int:
        while self.tokens[at] in self.bound:
            at = self.bound[self.tokens[at]]
        return at

    def _occurs(self, variable: Token, at: int) -> bool:
        pending, seen = [at], set[Token]()
        while pending:
            at = pending.pop()
            met = set(self.tokens[at : self.ends[at]]) - seen
            seen |= met
            pending += [self.bound[token] for token in met if token in self.bound]
        return variable in seen

    def unify(self, first: int, second: int) -> bool:
        pending, done = [(first, second)], set()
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

    def detach(self, major: int, minor: int) -> int | None:
        """The position of what Modus Ponens concludes, or None if it does not apply."""
        implication = self.add(("implies", 0, 1))
        fits = self.unify(major, implication) and self.unify(implication + 1, minor)
        return implication + 2 if fits else None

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


@lru_cache(4096)
def _conclude(major: Schema, minor: Schema) -> Schema | None:
    """The proofs of one search share most of their steps."""
    unifier = Unifier()
    conclusion = unifier.detach(unifier.add(major), unifier.add(minor))
    return None if conclusion is None else unifier.instance(conclusion)


def replay(proof: Term, goal: Term, theory: Theory) -> list[Step]:
    """The distinct steps with their most general theorems. The goal must be an instance of the last."""
    steps: list[Step] = []
    for source, uses, _ in proof.to_rows():
        if not uses and source in theory.starts:
            kind, statement, _ = theory.starts[source]
            steps.append(Step(source, uses, to_schema(statement.core, None if kind == "premise" else ())))
            continue
        if source != "mp" or len(uses) != 2:
            raise InvalidProof(f"step {len(steps) + 1}, {source}, is no axiom, premise or Modus Ponens")
        conclusion = _conclude(*(steps[use].theorem for use in uses))
        if conclusion is None:
            raise InvalidProof(f"Modus Ponens does not apply to steps {uses[0] + 1} and {uses[1] + 1}")
        steps.append(Step(source, uses, conclusion))
    unifier = Unifier()
    if not unifier.unify(unifier.add(steps[-1].theorem), unifier.add(to_schema(goal, None))):
        raise InvalidProof("the goal is not an instance of what the last step proves")
    return steps
