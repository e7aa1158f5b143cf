"""The runs that end a training: which problems the best portfolio is tested on, and for how long."""

import math
from collections.abc import Iterator, Sequence

from mgp_logic.studies.training.assessment import Arms, Comparison, Gain, compare, paired_runs, pooled
from mgp_logic.studies.training.ladder import MAX_LADDER, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.standing import TEST_SEEDS
from mgp_logic.studies.training.storage import TrainingState
from mgp_logic.studies.training.trials import Runner, Trial

# The shares of the time that is left: for the held-out problems, removing each operator, and the other problems.
# Some is spare, since a pair of runs that has begun is finished.
HELD_OUT, ABLATION, TRAINED_ON = 0.6, 0.2, 0.08
# How many times as long as those of training the runs on a held-out problem may be.
TEST_LENGTH = 10
# Removing each operator in turn takes many runs, so it is done on this many problems, or on this part of them.
ABLATION_PROBLEMS, ABLATION_PART = 5, 0.1
# A portfolio that lacks a part is cut off at this many times the cost of the whole.
ABLATION_CAP = 10


class Examination:
    def __init__(self, runner: Runner, state: TrainingState):
        self.runner, self.state, self.plan = runner, state, state.plan
        limit = self.plan.cpu_limit or math.inf
        self._seconds = min(limit - runner.cpu_seconds, limit / 2)
        places = range(len(state.problems))
        self._deciding = places[state.rung_count :] or places
        self._caps = {place: self._cap(place, True) for place in self._deciding}

    def deciding(self, best: Portfolio | None) -> list[Comparison]:
        """On the held-out problems, or on all if none is."""
        runs = self.plan.test_runs if best else min(self.plan.test_runs, 2)
        return self._gains(best, self._caps, HELD_OUT, runs)

    def trained_on(self, best: Portfolio | None) -> list[Comparison]:
        caps = {place: self._cap(place, False) for place in range(self._deciding[0])[-MAX_LADDER:]}
        return self._gains(best, caps, TRAINED_ON, math.ceil(self.plan.test_runs / 4))

    def ablations(self, kept: Portfolio, deciding: Sequence[Comparison]) -> list[Gain]:
        """For each operator, the whole portfolio compared with the portfolio without it."""
        count = max(ABLATION_PROBLEMS, int(ABLATION_PART * len(deciding)))
        caps = {
            problem: cap if gain.measure == "size" else min(cap, ABLATION_CAP * gain.after)
            for (problem, cap), (gain, _) in list(zip(self._caps.items(), deciding, strict=False))[-count:]
        }
        lesser = [kept.without(operator) for operator, _ in kept.operators]
        can_run = [
            each if each.operators or self.runner.bench.start.has_standard else None for each in lesser
        ]
        runs, by_problem = math.ceil(self.plan.test_runs / 2 / len(caps)), []
        for problem, cap in self._in_turn(caps, ABLATION) if lesser else ():
            trials = [Trial(each, problem, 0, cap) for each in (kept, *can_run)]
            whole, *others = paired_runs(self.runner, trials, runs)
            by_problem.append([Arms(problem, cap, each, whole) for each in others])
        return [pooled(self._compared(arms)) for arms in zip(*by_problem, strict=True)]

    def _cap(self, problem: int, is_deciding: bool) -> float:
        """Runs that decide are longer than training's, unless sizes are compared or the plan gives the length."""
        rungs, self.runner.deadline = self.state.standing.rungs, math.inf
        place = 0 if self.plan.method == "screening" else problem
        cap = rungs[place].cap if place < len(rungs) else cap_for(self.runner, problem, TEST_SEEDS)
        is_long = is_deciding and self.plan.goal == "speed" and not self.plan.offspring
        return cap * max(TEST_LENGTH / math.sqrt(len(self._deciding)), 1) if is_long else cap

    def _in_turn(self, caps: dict[int, float], share: float) -> Iterator[tuple[int, float]]:
        """Each problem with its part of the time. Of many, those are left out that there is no time for."""
        runner, seconds = self.runner, share * self._seconds
        end = runner.cpu_seconds + seconds
        for done, each in enumerate(caps.items()):
            if done >= MAX_LADDER and runner.cpu_seconds > end:
                return
            runner.deadline = runner.cpu_seconds + seconds / len(caps)
            yield each

    def _gains(
        self, best: Portfolio | None, caps: dict[int, float], share: float, runs: int
    ) -> list[Comparison]:
        arms = []
        for problem, cap in self._in_turn(caps, share):
            trials = [Trial(each, problem, 0, cap) for each in dict.fromkeys([None, best])]
            outcomes = paired_runs(self.runner, trials, runs)
            arms.append(Arms(problem, cap, outcomes[0], outcomes[-1]))
        return self._compared(arms)

    def _compared(self, arms: Sequence[Arms]) -> list[Comparison]:
        """Where most of many problems are solved, the rest are draws, and are not judged by their errors."""
        asks_solutions = len(arms) > MAX_LADDER and 2 * sum(each.is_solvable for each in arms) >= len(arms)
        bench, first_held_out = self.runner.bench, self.state.rung_count
        return [
            compare(bench, each, each.problem >= first_held_out, asks_solutions or each.is_solvable)
            for each in arms
        ]
