"""A population of formulas at work: how it is scored, and when it restarts, changes sides or makes a detour."""

import contextlib
from dataclasses import astuple, dataclass
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import FitnessError, InputError, Interrupted
from mgp_logic.evolution.members import Ids, join, put_invalid_last
from mgp_logic.evolution.populations.front import Front
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.evolution.setups.detours import Detour
from mgp_logic.evolution.setups.fallback import FALLBACK, Turns
from mgp_logic.evolution.setups.nodes import Population
from mgp_logic.evolution.strategies.objectives import best_for_their_size
from mgp_logic.languages.bias import biased
from mgp_logic.languages.compiled import Grammar
from mgp_logic.problems.problem import MEMBER, Arrays, Evaluator, Members
from mgp_logic.problems.protocols import CountsCalls, MultiObjective, Noisy, Tunable
from mgp_logic.terms.term import Term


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
        self.problem = front.problem
        self.front = front
        self.evaluator = front.evaluator
        self.counts_calls = isinstance(self.evaluator, CountsCalls) and self.evaluator.counts_calls
        self._noisy = self.evaluator if isinstance(self.evaluator, Noisy) else None
        self._multi_objective = self.evaluator if isinstance(self.evaluator, MultiObjective) else None
        self.output = front.output
        self.domain = front.problem.domain
        self.island_front: Front | None = None  # its own best, where other populations share `front`
        self._attempt = _Attempt()
        # With a fallback: the settings of each side, and what the side whose turn it is not has got so far.
        self._sides = [spec]
        self._turns = None
        if spec.fallback:
            self._sides.append(spec.falling_back())
            self._turns = Turns(spec.fallback)
        self.waiting: Members = np.empty(0, MEMBER)
        self._waiting_attempt = _Attempt()
        self._is_new_side = False
        self._detour = Detour()
        self.resting: Members = np.empty(0, MEMBER)  # its members, during a detour
        self._is_new_detour = False
        for setting in ("fallback", "detours"):
            if getattr(spec, setting) and not front.answer_is_member:
                raise InputError(
                    f"{name}: a search whose answer is not one of its trees has no {setting}; remove it"
                )
        super().__init__(name, spec, front.problem.language, front.store, stream, ids)
        # A misspelt setting is refused here, even if no primitive reads it.
        _ = self.target.tuning
        if isinstance(self.evaluator, Tunable):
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

    @property
    def size_limit(self) -> int:
        limit = min(self.spec.max_size, self.front.size_limit)
        return min(limit, self._detour.limit or limit)

    @property
    def immigrants(self) -> float:
        if self.spec.detours and self._detour.limit:
            return self.spec.detours.immigrants
        return self.spec.immigrants

    @property
    def recorded(self) -> Members:
        if len(self.resting):
            return join([self.resting, self.members])
        return self.members

    def _draw_roots(self, count: int, max_size: int) -> Ints:
        if self.size_limit < max_size:
            # A grammar may make its small trees too seldom, and that must not end the run.
            with contextlib.suppress(InputError):
                return super()._draw_roots(count, self.size_limit)
        return super()._draw_roots(count, max_size)

    def parse(self, seed: Any) -> Term:
        term: Term = self.problem.parse(seed)
        return term

    def score(self, members: Members) -> None:
        evaluator = self.evaluator
        calls = self.evaluator.calls
        done = 0
        while done < len(members):
            if done:
                self.check_in()
            if self.counts_calls:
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
        stale = [*(front.take_members() for front in fronts), self.members, self.waiting, self.resting]
        errors = np.concatenate([members["error"] for members in stale])
        island = self.island_front
        for members in stale:
            # The shared front's trees may come from another island.
            self.island_front = None if members is stale[0] else island
            self.score(members)
            put_invalid_last(members)
        changed = not np.array_equal(errors, np.concatenate([members["error"] for members in stale]))
        if changed:
            self._attempt.best = self._waiting_attempt.best = self._detour.best = -np.inf
            if self._turns:
                self._turns.forget_scores()
        return changed

    def begin_generation(self, generation: int) -> None:
        """Settle which members breed in it, and under which settings."""
        if self._detour.limit:
            self._continue_detour()
        elif self._is_detour_due():
            self._begin_detour()
        else:
            self._take_turns(generation)

    @property
    def is_noisy(self) -> bool:
        return self._noisy is not None and self._noisy.is_noisy

    def objectives(self, members: Members) -> FloatTable | None:
        if self._multi_objective is None:
            return None
        return self._multi_objective.objectives(members, self.output)

    @property
    def has_objectives(self) -> bool:
        return self.objectives(self.members[:1]) is not None

    def _is_detour_due(self) -> bool:
        if not self.spec.detours:
            return False
        self._detour.between += self.spec.admission.births(self)
        return self._detour.is_due(self.spec.detours) and self.front.count > 0 and not self.has_objectives

    def _begin_detour(self) -> None:
        assert self.spec.detours is not None
        smallest = self.front.members["size"].item(0)
        self._detour.begin(self.spec.detours.draw_limit(self.stream, smallest))
        self.resting = self.members.copy()
        self._is_new_detour = True

    def _continue_detour(self) -> None:
        assert self.spec.detours is not None
        self._attempt.shift(1)
        self._detour.note(float(self.members["fitness"].max()), self.spec.admission.births(self))
        if self._detour.is_over(self.spec.detours) or self.members["error"].min() <= self.evaluator.tolerance:
            self._end_detour()

    def _end_detour(self) -> None:
        """Its best trees take the places of the worst members."""
        found = self.members[best_for_their_size(self.members)[::-1][: len(self.resting) // 2]]
        self.members = self.resting
        self.resting = self.resting[:0]
        self._detour.limit = 0
        self.members[np.argsort(self.members["fitness"], kind="stable")[: len(found)]] = found
        # The evaluator may have forgotten the trees that rested.
        self.score(self.members)
        put_invalid_last(self.members)

    def _take_turns(self, generation: int) -> None:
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
        spec = self.spec
        attempt = self._attempt
        if self._is_new_side or self._is_new_detour:
            return True
        if (
            spec.restart_after is None
            or self.front.solved_at >= 0
            or self._detour.limit
            or self.has_objectives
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
        """Drop every member, and begin a new attempt or a detour."""
        self.members = self.members[:0]
        if not self._is_new_detour:
            self._attempt = _Attempt(-np.inf, generation, generation, self._attempt.restarts + 1)
        self._is_new_side = False
        self._is_new_detour = False

    def roots(self) -> list[Ints]:
        if self.island_front:
            island = self.island_front.roots()
        else:
            island = []
        return [*super().roots(), self.waiting["root"], self.resting["root"], *island]

    def snapshot(self) -> Arrays:
        arrays = super().snapshot() | {"attempt": np.array(astuple(self._attempt))}
        if self.island_front:
            arrays["island"] = self.island_front.members
        if self.spec.detours:
            arrays["detour"] = self._detour.snapshot()
            arrays["resting"] = self.resting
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
        if self.spec.detours and "detour" in arrays:
            self._detour = Detour.restored(arrays["detour"])
            self.resting = arrays["resting"]
        if self._turns and "turns" in arrays:
            self._turns.restore(arrays["turns"])
            self._use_side(self._turns.side)
            self.waiting = arrays["waiting"]
            self._waiting_attempt = _Attempt.restored(arrays["waiting_attempt"])
