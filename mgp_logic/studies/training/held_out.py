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
from mgp_logic.studies.training.trials import Trial, TrialOutcome

OutcomeByEntrant = dict[Entrant, TrialOutcome]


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
        self._test_problems = places[state.trained_count :] or places
        self._caps: dict[int, float] = {}
        self._outcomes: dict[tuple[Entrant, int, int, float], TrialOutcome] = {}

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
            length = max(self.plan.longest / math.sqrt(len(self._test_problems)), 1)
        (paired,) = self._rounds([None], challenger, dict.fromkeys(self._test_problems, length), runs)
        return self._compared(paired)

    def trained_on(self, challenger: Entrant, deciding: Sequence[PairedComparison]) -> list[PairedComparison]:
        """These runs are only made if the report will list them, or if the test has seen no solutions."""
        is_needed = len(self.state.problems) <= MAX_LISTED or pooled(deciding).target is not None
        if not (is_needed and self.has_time):
            return []
        lengths = dict.fromkeys(range(self._test_problems[0]), 1.0)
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
            search.instances = [Instance(problem, self._cap(problem)) for problem in self._test_problems]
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
        """A problem that was trained on has its cap already. That of another is measured when it is first needed."""
        trained_on = self.state.search.instances
        if problem < len(trained_on):
            return trained_on[problem].cap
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
        deadline = self._deadline()
        outcomes: dict[int, list[OutcomeByEntrant]] = {}
        for problem, seed in self._schedule(list(lengths), runs, outcomes):
            # If Ctrl-C comes while the cap is measured, the second call measures it again.
            with self._until_ctrl_c():
                self._cap(problem)
            cap = lengths[problem] * self._cap(problem)
            is_known = all((each, problem, seed, cap) in self._outcomes for each in (*rivals, entrant))
            is_late = self.pool.cpu_seconds >= deadline or not self.has_time
            if outcomes and is_late and not is_known:
                break
            trial = Trial(entrant, problem, seed, cap, self.lessons, traces=rivals == [None])
            by_entrant = None
            with self._until_ctrl_c():
                by_entrant = self._run_all(rivals, trial)
            if by_entrant is None:
                if outcomes:
                    break
                by_entrant = self._run_all(rivals, trial)
            outcomes.setdefault(problem, []).append(by_entrant)
        by_rival: list[list[PairedRuns]] = [[] for _ in rivals]
        for problem, rounds in sorted(outcomes.items()):
            cap = lengths[problem] * self._cap(problem)
            after = [each[entrant] for each in rounds]
            for rival, paired in zip(rivals, by_rival, strict=True):
                before = [each[rival] for each in rounds]
                paired.append(PairedRuns(problem, cap, before, after))
        return by_rival

    def _schedule(
        self, problems: Sequence[int], runs: int, outcomes: Mapping[int, Sequence[OutcomeByEntrant]]
    ) -> Iterator[tuple[int, int]]:
        """Problems and seeds. A round gives every problem one more seed, from the last problem to the first.

        Where solutions are what counts, a problem that nobody solves only gives draws, so it sits out most rounds.
        """
        for run in range(runs):
            shares = {problem: _most_solved(rounds) for problem, rounds in outcomes.items()}
            some_are_solvable = any(share >= 0.5 for share in shares.values())
            skips_unsolved = some_are_solvable and run % self.plan.halving != 0
            for problem in reversed(problems):
                if not skips_unsolved or shares[problem]:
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

    def _run_all(self, rivals: Sequence[Entrant], trial: Trial) -> OutcomeByEntrant:
        """The trial of the entrant, and the same for each rival."""
        pool = self.pool
        pool.deadline = math.inf
        keys = {each: (each, trial.problem, trial.seed, trial.cap) for each in (*rivals, trial.portfolio)}
        missing = [each for each in keys if keys[each] not in self._outcomes]
        made = pool.run([trial._replace(portfolio=each) for each in missing])
        for each, outcome in zip(missing, made, strict=True):
            self._outcomes[keys[each]] = outcome
        own = self._outcomes[keys[trial.portfolio]]
        # A run ends with a generation, so a solution may come past the cap. The rivals then get as far.
        for rival in rivals:
            other = self._outcomes[keys[rival]]
            was_cut_off_sooner = not other.is_solved and trial.cap <= other.cost < own.cost
            if own.is_solved and was_cut_off_sooner:
                (self._outcomes[keys[rival]],) = pool.run([trial._replace(portfolio=rival, cap=own.cost)])
        return {each: self._outcomes[key] for each, key in keys.items()}

    def _compared(self, paired: Sequence[PairedRuns]) -> list[PairedComparison]:
        return compare_all(paired, self.plan, self.state.problem_set.names, self.state.trained_count)


def _most_solved(rounds: Sequence[OutcomeByEntrant]) -> float:
    """The share of its runs that the best entrant has solved."""
    return max(statistics.mean(each[entrant].is_solved for each in rounds) for entrant in rounds[0])
