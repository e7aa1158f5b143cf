"""The runs that end a training: which problems the challenger is tested on, and for how long."""

import copy
import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.assessment import Gain, PairedComparison, PairedRuns, compare_all, pooled
from mgp_logic.studies.training.lessons import Lessons
from mgp_logic.studies.training.losses import Instance, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.results import MAX_LISTED
from mgp_logic.studies.training.search_state import TEST_SEEDS, Entrant
from mgp_logic.studies.training.solving import SolutionFinder
from mgp_logic.studies.training.storage import TrainingState
from mgp_logic.studies.training.trial_pool import OutOfTime, TrialPool
from mgp_logic.studies.training.trials import SOLVED, Trial, TrialOutcome

Turn = dict[Entrant, TrialOutcome]


class Ablations(NamedTuple):
    """The whole portfolio, compared with the portfolio without each part."""

    operators: Sequence[Gain] = ()
    library: Gain | None = None
    bias: Gain | None = None


class HeldOutTest:
    def __init__(self, pool: TrialPool, state: TrainingState, lessons: Lessons, can_resume: bool):
        self._can_resume = can_resume
        self._is_interrupted = False
        self.pool = pool
        self.state = state
        self.plan = state.plan
        self.lessons = lessons
        places = range(len(state.problems))
        self._deciding = places[state.trained_count :] or places
        self._caps: dict[int, float] = {}
        self._made: dict[tuple[Entrant, int, int, float], TrialOutcome] = {}

    @property
    def has_time(self) -> bool:
        return not self._is_interrupted and self.pool.cpu_seconds < (self.plan.cpu_limit or math.inf)

    def deciding(self, challenger: Entrant) -> list[PairedComparison]:
        """On the held-out problems, or on all if none is. Asking again adds the runs that there was no time for."""
        if challenger:
            runs = self.plan.test_runs
        else:
            runs = min(self.plan.test_runs, 2)
        # Runs that decide are longer than those of a race, unless sizes are compared or the plan gives the length.
        length = 1.0
        if self.plan.goal == "speed" and not self.plan.offspring:
            length = max(self.plan.longest / math.sqrt(len(self._deciding)), 1)
        (paired,) = self._rounds([None], challenger, dict.fromkeys(self._deciding, length), runs)
        return self._compared(paired)

    def trained_on(self, challenger: Entrant, deciding: Sequence[PairedComparison]) -> list[PairedComparison]:
        """These runs are only made if the report will list them, or if the test has seen no solutions."""
        is_needed = len(self.state.problems) <= MAX_LISTED or pooled(deciding).target is not None
        if not (is_needed and self.has_time):
            return []
        lengths = dict.fromkeys(range(self._deciding[0]), 1.0)
        (paired,) = self._rounds([None], challenger, lengths, math.ceil(self.plan.test_runs / 2))
        return self._compared(paired)

    def ablations(self, kept: Portfolio, deciding: Sequence[PairedComparison]) -> Ablations:
        lesser = [kept.without(operator) for operator, _ in kept.operators]
        if kept.library:
            lesser.append(replace(kept, library=0))
        if kept.bias:
            lesser.append(replace(kept, bias=False))
        if not (lesser and self.has_time):
            return Ablations()
        lengths = {}
        for gain, _, paired in deciding:
            # A portfolio that lacks a part is cut off well after the whole has finished.
            if gain.measure == "size":
                cap = paired.cap
            else:
                cap = min(paired.cap, self.plan.longest * gain.after)
            lengths[paired.problem] = cap / self._cap(paired.problem)
        runs = math.ceil(self.plan.test_runs / 2 / len(lengths))
        gains = [pooled(self._compared(paired)) for paired in self._rounds(lesser, kept, lengths, runs)]
        bias = gains.pop() if kept.bias else None
        library = gains.pop() if kept.library else None
        return Ablations(gains, library, bias)

    def with_held_out(self, kept: Portfolio) -> tuple[Lessons, int]:
        """The lessons once the held-out problems have been solved too, and how many of those were.

        The search state stays as it is, so that they are still unseen if training goes on.
        """
        search = copy.deepcopy(self.state.search)
        known = len(search.solutions)
        for solution in search.withheld:
            search.add(solution)
        search.passes = 1
        with suppress(OutOfTime), self._until_ctrl_c():
            search.instances = [Instance(problem, self._cap(problem)) for problem in self._deciding]
            self.pool.deadline = self._deadline()
            SolutionFinder(self.pool, search, Stream(self.plan.seed, "held out").generator()).run(kept)
        learner = self.pool.runner.learner(search.examples())
        return learner.extended(self.lessons.library, self.plan.library), len(search.solutions) - known

    def _deadline(self) -> float:
        """Each step may take half of the time that is left."""
        limit = self.plan.cpu_limit or math.inf
        spent = self.pool.cpu_seconds
        if self.has_time:
            return spent + min(limit - spent, limit / 2) / 2
        return spent

    def _cap(self, problem: int) -> float:
        instances = self.state.search.instances
        if problem < len(instances):
            return instances[problem].cap
        if problem not in self._caps:
            self.pool.deadline = math.inf
            self._caps[problem] = cap_for(self.pool, problem, TEST_SEEDS)
        return self._caps[problem]

    def _rounds(
        self,
        rivals: Sequence[Entrant],
        entrant: Entrant,
        lengths: Mapping[int, float],
        runs: int,
    ) -> list[list[PairedRuns]]:
        """For each rival, its runs and the entrant's on each problem.

        When time is up, the rest is left out, but the very first runs never are.
        """
        pool = self.pool
        end = self._deadline()
        outcomes: dict[int, list[Turn]] = {}
        for problem, seed in self._turns(list(lengths), runs, outcomes):
            with self._until_ctrl_c():
                self._cap(problem)
            cap = lengths[problem] * self._cap(problem)
            is_made = all((each, problem, seed, cap) in self._made for each in (*rivals, entrant))
            if outcomes and not is_made and (pool.cpu_seconds >= end or not self.has_time):
                break
            trial = Trial(entrant, problem, seed, cap, self.lessons, traces=rivals == [None])
            turn = None
            with self._until_ctrl_c():
                turn = self._turn(rivals, trial)
            if outcomes and not turn:
                break
            outcomes.setdefault(problem, []).append(turn or self._turn(rivals, trial))
        return [
            [
                PairedRuns(
                    problem,
                    lengths[problem] * self._cap(problem),
                    [each[rival] for each in outcomes[problem]],
                    [each[entrant] for each in outcomes[problem]],
                )
                for problem in sorted(outcomes)
            ]
            for rival in rivals
        ]

    def _turns(
        self, problems: Sequence[int], runs: int, outcomes: Mapping[int, Sequence[Turn]]
    ) -> Iterator[tuple[int, int]]:
        """Problems and seeds. A round gives every problem one more seed, from the last problem to the first.

        Where solutions are what counts, a problem that nobody solves only gives draws, so it sits out most rounds.
        """
        for run in range(runs):
            shares = {problem: _most_solved(turns) for problem, turns in outcomes.items()}
            rests = run % self.plan.halving and any(2 * share >= 1 for share in shares.values())
            for problem in reversed(problems):
                if not rests or shares[problem]:
                    yield problem, TEST_SEEDS + run

    @contextmanager
    def _until_ctrl_c(self) -> Iterator[None]:
        """With nothing to resume from, Ctrl-C only ends the test, so that what was found is not lost."""
        try:
            yield
        except KeyboardInterrupt:
            if self._can_resume or self._is_interrupted:
                raise
            self._is_interrupted = True

    def _turn(self, rivals: Sequence[Entrant], trial: Trial) -> Turn:
        """The trial of the entrant, and the same for each rival."""
        pool = self.pool
        pool.deadline = math.inf
        keys = {each: (each, trial.problem, trial.seed, trial.cap) for each in (*rivals, trial.portfolio)}
        missing = [each for each in keys if keys[each] not in self._made]
        for each, outcome in zip(
            missing, pool.run([trial._replace(portfolio=each) for each in missing]), strict=True
        ):
            self._made[keys[each]] = outcome
        own = self._made[keys[trial.portfolio]]
        # A run ends with a generation, so a solution may come past the cap. The rivals then get as far.
        for rival in rivals:
            other = self._made[keys[rival]]
            if own.error == SOLVED != other.error and trial.cap <= other.cost < own.cost:
                (self._made[keys[rival]],) = pool.run([trial._replace(portfolio=rival, cap=own.cost)])
        return {each: self._made[key] for each, key in keys.items()}

    def _compared(self, paired: Sequence[PairedRuns]) -> list[PairedComparison]:
        return compare_all(paired, self.plan, self.state.problem_set.names, self.state.trained_count)


def _most_solved(turns: Sequence[Turn]) -> float:
    """The share of its runs that the best entrant has solved."""
    return max(statistics.mean(turn[entrant].error == SOLVED for turn in turns) for entrant in turns[0])
