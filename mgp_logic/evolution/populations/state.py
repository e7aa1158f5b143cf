"""Populations at work in a run: their members, and how newcomers are scored and admitted."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import FloatTable, Ints, WordTable
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.members import Ids, join, members_of, put_invalid_last
from mgp_logic.evolution.setups.nodes import Evolving, Population
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.languages.sampling import populate
from mgp_logic.operators.vocabulary import Target
from mgp_logic.problems.problem import MEMBER, Arrays, Evaluator, Members
from mgp_logic.registry import Domain
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term


@kernel
def _are_below(positions: Ints, bound: int) -> bool:
    highest = np.uint32(0)
    for position in positions:
        # A negative position becomes a large one.
        highest = max(highest, np.uint32(position))
    return bool(not len(positions) or highest < bound)


class PopulationState:
    """One evolving population. `members` is a record array, replaced by a new one at each admission."""

    evaluator: Evaluator | None = None
    counts_calls = False
    domain: Domain | None = None
    output = 0

    def __init__(self, name: str, spec: Evolving, language: Language, store: Store, stream: Stream, ids: Ids):
        self.name = name
        self.spec = spec
        self.language = language
        self.store = store
        self.stream = stream
        self.ids = ids
        self.grammar = self._make_grammar()
        self.members: Members = np.empty(0, MEMBER)
        self.changed_at = 0
        self._seeds = [self._checked(seed) for seed in spec.seeds]

    def _make_grammar(self) -> Grammar:
        return Grammar(self.language, self.store, max(self.spec.depth_range[1], self.spec.fresh_depth))

    def share_of(self, operators: str, share: float) -> float:
        """The share of the children that an edge from these operators has now."""
        return share

    @property
    def size_limit(self) -> int:
        """The most nodes that a new tree may have now."""
        return self.spec.max_size

    @property
    def immigrants(self) -> float:
        """The share of the children that is drawn from the grammar now."""
        return self.spec.immigrants

    @property
    def recorded(self) -> Members:
        """The members that the history describes."""
        return self.members

    def parse(self, seed: Any) -> Term:
        if isinstance(seed, Term):
            return seed
        return self.language.parse(str(seed))

    def _checked(self, seed: Any) -> Term:
        term = self.parse(seed)
        spec = self.spec
        if term.depth > spec.max_depth or term.size > spec.max_size:
            raise InputError(f"{self.name}: the seed {term!r} is past max_depth or max_size; raise them")
        if term not in self.language:
            missing = sorted(
                {part.name for part in term.subterms() if part.symbol not in self.language.symbols}
            )
            if missing:
                reason = f"it has no {missing[0]!r}"
            else:
                reason = "its parts do not nest that way"
            raise InputError(f"{self.name}: the seed {term!r} is outside the language: {reason}")
        return term

    @property
    def target(self) -> Target:
        spec = self.spec
        return Target(
            self.language,
            self.grammar,
            spec.max_depth,
            spec.max_size,
            spec.fresh_depth,
            self.evaluator,
            self.output,
            self.domain,
            tuned=spec.tuning if isinstance(spec, Population) else None,
        )

    def check_in(self) -> None:
        """Call it between long pieces of work; it raises `Interrupted` if the run must end."""
        if self.evaluator:
            self.evaluator.check_in()

    def terms(self) -> list[Term]:
        return self.store.terms(self.members["root"])

    def initialise(self) -> None:
        """Make the first members."""
        seeds = np.array([self.store.add(term) for term in self._seeds], np.int32)
        self.admit(self.random_members(self.spec.size - len(seeds), seeds), [], -1)

    def random_members(self, count: int, seeds: Ints | None = None) -> Members:
        """Scored members drawn from the grammar, after any seeds."""
        members = self.draw_members(count, seeds)
        self.score(members)
        return put_invalid_last(members)

    def draw_members(self, count: int, seeds: Ints | None = None) -> Members:
        try:
            roots = self._draw_roots(count, self.spec.max_size)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        if seeds is not None:
            roots = np.concatenate((seeds, roots))
        return members_of(self.store, roots)

    def _draw_roots(self, count: int, max_size: int) -> Ints:
        spec = self.spec
        return populate(
            self.grammar,
            self.stream,
            count,
            method=spec.init,
            depth=spec.depth_range,
            size=spec.init_size,
            max_depth=spec.max_depth,
            max_size=max_size,
        )

    def score(self, members: Members) -> None:
        raise NotImplementedError

    def penalise(self, members: Members) -> None:
        penalty = self.spec.penalty
        if penalty:
            members["fitness"] -= penalty.of(self.store.nodes[penalty.measure][members["root"]])

    def cases(self, members: Members) -> WordTable | FloatTable:
        """For lexicase: a row per member, of bits for the cases that it fails or of errors."""
        assert self.evaluator is not None
        return self.evaluator.cases(members, self.output, self.stream)

    def objectives(self, members: Members) -> FloatTable | None:
        """Where the problem has several, a row of them per member. Lower is better."""
        return None

    def select(self, count: int) -> Ints:
        return self.checked_positions(self.spec.selection.select(self, count), count)

    def checked_positions(self, chosen: Any, count: int) -> Ints:
        positions = np.ascontiguousarray(chosen, np.int32)
        if positions.shape != (count,) or not _are_below(positions, len(self.members)):
            raise InputError(
                f"{self.name}: its selection must return {count} positions below {len(self.members)}"
            )
        return positions

    def admit(
        self, children: Members, broods: Sequence[Any], generation: int
    ) -> tuple[Ints | slice, Ints | slice]:
        """Make the next generation. `children` are those of `broods`, in order, and then any immigrants."""
        injected = self.spec.admission.inject(self, children)
        if len(injected):
            children = join([children, injected])
        self.ids.stamp(children)
        staying, entering = self.spec.admission.admit(self, children)
        kept = self.members[staying]
        if len(kept):
            self.members = join([kept, children[entering]])
        else:
            self.members = children[entering]
        self.changed_at = generation + 1
        return staying, entering

    def roots(self) -> list[Ints]:
        return [self.members["root"]]

    def snapshot(self) -> Arrays:
        return {
            "members": self.members,
            "counters": np.array([self.stream.state, self.changed_at], np.uint64),
        }

    def restore(self, arrays: Arrays) -> None:
        self.members = arrays["members"]
        self.stream.state, self.changed_at = arrays["counters"].tolist()
