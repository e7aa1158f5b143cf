"""A checked proof, and the ways to show it."""

import itertools
import re
import string
from collections.abc import Callable, Collection
from functools import cached_property
from typing import TYPE_CHECKING

from mgp_logic.domains.proofs.checking.checker import InvalidProof, Unifier, replay, to_formula, to_schema
from mgp_logic.domains.proofs.checking.theory import Statement, Theory
from mgp_logic.logic.formulas import atoms_of, format_infix
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    import networkx as nx


class Proof:
    """A tree of `mp` over a theory's leaves. Making one replays it, and raises `InvalidProof` if it fails.

    `maker_of` names the operator behind a step. Of equal steps, the first speaks for all.
    """

    def __init__(
        self,
        term: Term,
        goal: Statement,
        theory: Theory,
        maker_of: Callable[[Term], str | None] = lambda _: None,
    ):
        self.term, self.goal, self.theory = term, goal, theory
        self.lines = replay(term, goal.core, theory)
        self.operators = [maker_of(step) if step.children else None for step in _distinct_steps(term)]

    @property
    def steps(self) -> int:
        """Every use of an axiom, a premise, an assumption or Modus Ponens: the symbols of the D-notation."""
        return self.term.size

    @cached_property
    def notation(self) -> str:
        """Prefix D-notation, in which `DXY` applies Modus Ponens to the major premise X and the minor Y."""
        starts = self.theory.starts
        return self.term.write(lambda at: ["D", *at.children] if at.children else [starts[at.name].notation])

    @property
    def assumptions(self) -> list[Statement]:
        """The inference rules that it uses without deriving them."""
        starts = [self.theory.starts[line.source] for line in self.lines if not line.uses]
        return [start.statement for start in starts if start.kind == "assumption"]

    def _described(self) -> list[tuple[str, str]]:
        """Each line's formula and its reason."""
        name = variable_namer(atoms_of(self.goal.core) + self.theory.fixed_atoms)
        described = []
        for source, uses, theorem in self.lines:
            if uses:
                reason = f"mp {uses[0] + 1}, {uses[1] + 1}"
            else:
                kind, statement, _ = self.theory.starts[source]
                reason = f"{kind} {statement.name}"
            described.append((format_infix(to_formula(theorem, name)), reason))
        return described

    def derivation(self) -> str:
        """Numbered lines, each the most general theorem of its step, and then the goal."""
        lines = [*self._described(), (format_infix(self.goal.core), f"instance of {len(self.lines)}")]
        if self.goal.core != self.goal.formula:
            lines.append((format_infix(self.goal.formula), f"{len(lines)}, by the definitions"))
        width = min(72, max(len(formula) for formula, _ in lines))
        return "\n".join(
            f"{number:>{len(str(len(lines)))}}. {formula:<{width}}  {reason}"
            for number, (formula, reason) in enumerate(lines, 1)
        )

    def to_networkx(self) -> "nx.DiGraph[int]":
        """A node per line, with its `formula`, `reason` and `operator`. Edges lead to conclusions."""
        import networkx as nx

        graph: nx.DiGraph[int] = nx.DiGraph(
            goal=format_infix(self.goal.formula),
            assumptions=", ".join(rule.name for rule in self.assumptions),
        )
        for number, (formula, reason) in enumerate(self._described(), 1):
            graph.add_node(number, formula=formula, reason=reason, operator=self.operators[number - 1] or "")
            if uses := self.lines[number - 1].uses:
                graph.add_edge(uses[0] + 1, number, role="major")
                graph.add_edge(uses[1] + 1, number, role="both" if uses[0] == uses[1] else "minor")
        return graph

    def __str__(self) -> str:
        return self.derivation()

    def __repr__(self) -> str:
        return f"<Proof of {self.goal.name} in {self.steps} steps>"


def _distinct_steps(proof: Term) -> list[Term]:
    """In the order of `to_rows`."""
    firsts: dict[tuple[object, ...], tuple[int, Term]] = {}
    proof.fold(lambda step, uses: firsts.setdefault((step.name, *uses), (len(firsts), step))[0])
    return [step for _, step in firsts.values()]


def parse_notation(text: str, theory: Theory) -> Term:
    """The proof tree that D-notation spells."""
    leaves = {start.notation: Term(name) for name, start in theory.starts.items()}
    stack: list[Term] = []
    for token in reversed(re.findall(r"\[\w*\]|\S", text)):
        if token in leaves:
            stack.append(leaves[token])
        elif token != "D":
            raise InvalidProof(f"{token!r} is no axiom or premise; write D and {' '.join(list(leaves)[:20])}")
        elif len(stack) < 2:
            raise InvalidProof("a D lacks a premise; write each as D, its major premise, then its minor")
        else:
            stack.append(Term("mp", [stack.pop(), stack.pop()]))
    if len(stack) != 1:
        raise InvalidProof(f"the notation holds {len(stack)} proofs, not one; check the number of Ds")
    return stack[0]


def variable_namer(taken: Collection[str]) -> Callable[[int], str]:
    """Names variables A to Z, then A1 and so on, passing over the names taken."""
    spellings = (f"{letter}{turn or ''}" for turn in itertools.count() for letter in string.ascii_uppercase)
    free = (spelling for spelling in spellings if spelling not in taken)
    names: list[str] = []

    def name(variable: int) -> str:
        names.extend(itertools.islice(free, max(0, variable + 1 - len(names))))
        return names[variable]

    return name


def rule_of(outline: Term, theory: Theory) -> str | None:
    """The most general inference rule that a proof with gaps stands for, or None if nothing fits the gaps.

    A gap is a leaf that the theory does not know. The rule's premises are in the order of the gaps' names.

    >>> from mgp_logic.domains.proofs.checking.theory import standard_axioms
    >>> mp = lambda *parts: Term("mp", parts)
    >>> rule_of(mp(mp(Term("ax2"), mp(Term("ax1"), Term("y"))), Term("x")), Theory(standard_axioms()))
    'A -> B, B -> C |- A -> C'
    """
    unifier, gaps = Unifier(), []
    positions: list[int] = []
    prefix, pending = [], [outline]
    while pending:
        prefix.append(pending.pop())
        pending.extend(reversed(prefix[-1].children))
    for term in reversed(prefix):
        if term.children:
            if (conclusion := unifier.detach(positions.pop(), positions.pop())) is None:
                return None
            positions.append(conclusion)
        elif start := theory.starts.get(term.name):
            positions.append(
                unifier.add(to_schema(start.statement.core, None if start.kind == "premise" else ()))
            )
        else:
            positions.append(unifier.add((0,)))
            gaps.append((term.name, positions[-1]))
    name = variable_namer(theory.fixed_atoms)
    *premises, result = (
        format_infix(to_formula(unifier.instance(at), name)) for _, at in [*sorted(gaps), ("", positions[0])]
    )
    return f"{', '.join(dict.fromkeys(premises))} |- {result}".strip()
