"""Populations at work in a run: their members, and how newcomers are scored and admitted."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints, WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import FitnessError, InputError
from mgp_logic.evolution.brood import begin_members
from mgp_logic.evolution.fallback import FALLBACK, Turns
from mgp_logic.evolution.front import Front
from mgp_logic.evolution.populations import Evolving, Population
from mgp_logic.languages.bias import biased
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.languages.sampling import populate
from mgp_logic.operators.vocabulary import Target
from mgp_logic.problems.problem import MEMBER, Arrays, Evaluator, Members
from mgp_logic.registry import Domain
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term


class Interrupted(Exception):
    """The run must stop before this generation is complete."""


@dataclass
class _Attempt:
    """The search since the last restart. While it waits for its turn, generations count back from the present."""

    best: float = -np.inf
    started_at: int = 0
    improved_at: int = 0
    restarts: int = 0

    def shift(self, generations: int) -> None:
        self.started_at += generations
        self.improved_at += generations

    @staticmethod
    def restored(saved: Floats) -> "_Attempt":
        return _Attempt(float(saved[0]), *map(int, saved[1:]))


class Ids:
    """Hands out member ids, which are distinct across a run."""

    issued = 0

    def stamp(self, members: Members) -> None:
        members["id"] = np.arange(self.issued, self.issued + len(members))
        self.issued += len(members)


def join(parts: Sequence[Members]) -> Members:
    if len(parts) == 1:
        return parts[0]
    # Bytes join many times faster than records.
    return np.concatenate([part.view(np.uint8) for part in parts] or [np.empty(0, np.uint8)]).view(MEMBER)


def members_of(store: Store, roots: Ints) -> Members:
    members = np.zeros(len(roots), MEMBER)
    begin_members(store, roots, np.zeros(len(roots), np.uint8), members)
    return members


def put_invalid_last(members: Members) -> Members:
    """Give the worst scores to the rejected trees that have no parent to stand in for them."""
    invalid = np.isnan(members["fitness"])
    members["fitness"][invalid], members["error"][invalid] = -np.inf, np.inf
    return members


class PopulationState:
    """One evolving population. `members` is a record array, replaced by a new one at each admission."""

    evaluator: Evaluator | None = None
    domain: Domain | None = None
    output = 0

    def __init__(self, name: str, spec: Evolving, language: Language, store: Store, stream: Stream, ids: Ids):
        self.name, self.spec, self.language = name, spec, language
        self.store, self.stream, self.ids = store, stream, ids
        self.grammar = self._make_grammar()
        self.members: Members = np.empty(0, MEMBER)
        self.changed_at = 0
        self._seeds = [self._checked(seed) for seed in spec.seeds]

    def _make_grammar(self) -> Grammar:
        return Grammar(self.language, self.store, max(self.spec.depth_range[1], self.spec.fresh_depth))

    def share_of(self, operators: str, share: float) -> float:
        """The share of the children that an edge from these operators has now."""
        return share

    def parse(self, seed: Any) -> Term:
        return seed if isinstance(seed, Term) else self.language.parse(str(seed))

    def _checked(self, seed: Any) -> Term:
        term, spec = self.parse(seed), self.spec
        if term.depth > spec.max_depth or term.size > spec.max_size:
            raise InputError(f"{self.name}: the seed {term!r} is past max_depth or max_size; raise them")
        if term not in self.language:
            missing = sorted(
                {part.name for part in term.subterms() if part.symbol not in self.language.symbols}
            )
            reason = f"it has no {missing[0]!r}" if missing else "its parts do not nest that way"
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

    def found(self) -> None:
        """Make the first members."""
        seeds = np.array([self.store.add(term) for term in self._seeds], np.int32)
        self.admit(self.random_members(self.spec.size - len(seeds), seeds), [], -1)

    def random_members(self, count: int, seeds: Ints | None = None) -> Members:
        """Scored members drawn from the grammar, after any seeds."""
        self.score(members := self.draw_members(count, seeds))
        return put_invalid_last(members)

    def draw_members(self, count: int, seeds: Ints | None = None) -> Members:
        spec = self.spec
        try:
            roots = populate(
                self.grammar,
                self.stream,
                count,
                method=spec.init,
                depth=spec.depth_range,
                size=spec.init_size,
                max_depth=spec.max_depth,
                max_size=spec.max_size,
            )
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        return members_of(self.store, roots if seeds is None else np.concatenate((seeds, roots)))

    def score(self, members: Members) -> None:
        raise NotImplementedError

    def penalise(self, members: Members) -> None:
        if penalty := self.spec.penalty:
            members["fitness"] -= penalty.of(self.store.nodes[penalty.measure][members["root"]])

    def cases(self, members: Members) -> WordTable | FloatTable:
        """For lexicase: a row per member, of bits for the cases that it fails or of errors."""
        assert self.evaluator is not None
        return self.evaluator.cases(members, self.output, self.stream)

    def objectives(self, members: Members) -> FloatTable | None:
        """Where the problem has several, a row of them per member. Lower is better."""
        return self.evaluator.objectives(members, self.output) if self.evaluator else None

    def select(self, count: int) -> Ints:
        return self.checked_positions(self.spec.selection.select(self, count), count)

    def checked_positions(self, chosen: Any, count: int) -> Ints:
        positions = np.ascontiguousarray(chosen, np.int32)
        if positions.shape != (count,) or (count and positions.view(np.uint32).max() >= len(self.members)):
            raise InputError(
                f"{self.name}: its selection must return {count} positions below {len(self.members)}"
            )
        return positions

    def admit(
        self, children: Members, broods: Sequence[Any], generation: int
    ) -> tuple[Ints | slice, Ints | slice]:
        """Make the next generation. `children` are those of `broods`, in order, and then any immigrants."""
        if len(injected := self.spec.admission.inject(self, children)):
            children = join([children, injected])
        self.ids.stamp(children)
        staying, entering = self.spec.admission.admit(self, children)
        kept = self.members[staying]
        self.members = join([kept, children[entering]]) if len(kept) else children[entering]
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


class BaseState(PopulationState):
    """Trees that a problem scores."""

    evaluator: Evaluator
    spec: Population

    def __init__(
        self,
        name: str,
        spec: Population,
        front: Front,
        stream: Stream,
        ids: Ids,
    ):
        self.problem, self.front = front.problem, front
        self.evaluator, self.output = front.evaluator, front.output
        self.domain = front.problem.domain
        self.island_front: Front | None = None  # its own best, where other populations share `front`
        self._attempt = _Attempt()
        # With a fallback: the settings of each side, and what the side whose turn it is not has got so far.
        self._sides = [spec, spec.falling_back()] if spec.fallback else [spec]
        self._turns = Turns(spec.fallback) if spec.fallback else None
        self.waiting: Members = np.empty(0, MEMBER)
        self._waiting_attempt = _Attempt()
        self._is_new_side = False
        if spec.fallback and self.evaluator.progress(self.output) is not None:
            raise InputError(
                f"{name}: a search whose answer is not one of its trees has no fallback; remove it"
            )
        super().__init__(name, spec, front.problem.language, front.store, stream, ids)
        # A misspelt setting is refused here, even if no primitive reads it.
        _ = self.target.tuning
        self.evaluator.tune(spec.tuning or {})

    def _make_grammar(self) -> Grammar:
        depth = max(max(side.depth_range[1], side.fresh_depth) for side in self._sides)
        if self.spec.bias is None:
            return Grammar(self.language, self.store, depth)
        return Grammar(biased(self.language, self.spec.bias), self.store, depth)

    def share_of(self, operators: str, share: float) -> float:
        if self._turns and self._turns.side == FALLBACK:
            return self._turns.fallback.shares.get(operators, share)
        return share

    def parse(self, seed: Any) -> Term:
        term: Term = self.problem.parse(seed)
        return term

    def score(self, members: Members) -> None:
        evaluator, calls, done = self.evaluator, self.evaluator.calls, 0
        while done < len(members):
            if done:
                self.check_in()
            if evaluator.counts_calls:
                batch = self._score_counted(members[done : done + evaluator.batch])
            else:
                batch = self._score_and_count(members[done : done + min(evaluator.batch, calls.left)])
            done += len(batch)

    def _score_counted(self, batch: Members) -> Members:
        """An evaluator that counts its own calls also fills in what it scored before it had to stop."""
        try:
            self.evaluator.score(batch, self.output)
        except (FitnessError, Interrupted):
            self._consider(batch)
            raise
        self._consider(batch)
        return batch

    def _score_and_count(self, batch: Members) -> Members:
        if not len(batch):
            raise Interrupted
        evaluator = self.evaluator
        was_solved = self.front.solved_at >= 0 or self.front.holds_solution
        evaluator.score(batch, self.output)
        self._consider(batch)
        if not was_solved and self.front.holds_solution:
            position = int(np.argmax(batch["error"] <= evaluator.tolerance)) + 1
            evaluator.calls.to_solution = evaluator.calls.count + position
        evaluator.calls.count += len(batch)
        return batch

    def _consider(self, scored: Members) -> None:
        self.penalise(scored)
        self.front.consider(scored)
        if self.island_front:
            self.island_front.consider(scored)

    def score_again(self) -> bool:
        """Give the members and the fronts the scores that the problem gives now. Return whether any changed."""
        fronts = [front for front in (self.front, self.island_front) if front]
        stale = [*(front.take_members() for front in fronts), self.members, self.waiting]
        errors, island = np.concatenate([members["error"] for members in stale]), self.island_front
        for members in stale:
            # The shared front's trees may come from another island.
            self.island_front = None if members is stale[0] else island
            self.score(members)
            put_invalid_last(members)
        if changed := not np.array_equal(errors, np.concatenate([members["error"] for members in stale])):
            self._attempt.best = self._waiting_attempt.best = -np.inf
            if self._turns:
                self._turns.forget_scores()
        return changed

    def take_turns(self, generation: int) -> None:
        """Change between its own settings and its fallback, if that is due."""
        turns = self._turns
        if not turns or self.front.solved_at >= 0:
            return
        if not turns.is_over(float(self.members["fitness"].max()), self.evaluator.calls.count):
            return
        self._is_new_side = not len(self.waiting)
        if self._is_new_side:
            # These only stand in until the restart has made members.
            self.waiting = self.members.copy()
            self._waiting_attempt = _Attempt(restarts=-1)
        self.members, self.waiting = self.waiting, self.members
        self._attempt, self._waiting_attempt = self._waiting_attempt, self._attempt
        self._attempt.shift(generation)
        self._waiting_attempt.shift(-generation)
        turns.side = 1 - turns.side
        self._use_side(turns.side)

    def _use_side(self, side: int) -> None:
        self.spec = self._sides[side]
        self.grammar.use_bias(side != FALLBACK)

    def is_stuck(self, generation: int) -> bool:
        """Whether to restart: the attempt has gone long without progress, also for the time that it has had."""
        spec, attempt = self.spec, self._attempt
        if self._is_new_side:
            return True
        if (
            spec.restart_after is None
            or self.front.solved_at >= 0
            or self.objectives(self.members[:1]) is not None
        ):
            return False
        best = float(self.members["fitness"].max())
        if best > attempt.best:
            attempt.best = best
            attempt.improved_at = generation
        idle = generation - attempt.improved_at
        busy = attempt.improved_at - attempt.started_at
        patience = spec.restart_after * spec.restart_growth**attempt.restarts
        return idle >= busy and idle * spec.admission.births(self) >= patience

    def restart(self, generation: int) -> None:
        """Drop every member, and begin a new attempt."""
        self.members = self.members[:0]
        self._attempt = _Attempt(-np.inf, generation, generation, self._attempt.restarts + 1)
        self._is_new_side = False

    def roots(self) -> list[Ints]:
        island = self.island_front.roots() if self.island_front else []
        return [*super().roots(), self.waiting["root"], *island]

    def snapshot(self) -> Arrays:
        arrays = super().snapshot() | {"attempt": np.array(astuple(self._attempt))}
        if self.island_front:
            arrays["island"] = self.island_front.members
        if self._turns:
            arrays["turns"] = self._turns.snapshot()
            arrays["waiting"] = self.waiting
            arrays["waiting_attempt"] = np.array(astuple(self._waiting_attempt))
        return arrays

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._attempt = _Attempt.restored(arrays["attempt"])
        if self.island_front:
            self.island_front.consider(arrays.get("island", self.members))
        if self._turns and "turns" in arrays:
            self._turns.restore(arrays["turns"])
            self._use_side(self._turns.side)
            self.waiting = arrays["waiting"]
            self._waiting_attempt = _Attempt.restored(arrays["waiting_attempt"])
