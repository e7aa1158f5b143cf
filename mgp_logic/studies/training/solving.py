"""Finding solutions to learn from: each pass tries the unsolved problems with what the earlier ones have taught."""

import itertools

import numpy as np

from mgp_logic.studies.training.labels import Solution
from mgp_logic.studies.training.lessons import Lessons
from mgp_logic.studies.training.losses import Yardstick, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.standing import TEST_SEEDS, Standing
from mgp_logic.studies.training.trials import SOLVED, Outcome, OutOfTime, Runner, Trial


class Solver:
    def __init__(self, runner: Runner, standing: Standing, generator: np.random.Generator):
        """It works on the problems that have a yardstick."""
        self.runner = runner
        self.standing = standing
        self.generator = generator
        self.plan = runner.bench.plan

    def run(self, portfolio: Portfolio) -> None:
        """Passes go on while they find something, and get longer. Then solutions are made smaller.

        Every other pass is held to small trees, since a search that bloats can miss a small solution.
        """
        standing = self.standing
        spent = 0.0
        while spent < self.plan.solving and self._unsolved():
            solved = len(standing.solutions)
            length = min(2 ** (standing.passes // 2), self.plan.longest / 2)
            spent += self._make_pass(portfolio, length, None)
            if self.runner.bench.start.answers_with_trees:
                spent += self._make_pass(portfolio, length, self.plan.small)
            if len(standing.solutions) == solved:
                break
        if self.runner.bench.start.answers_with_trees:
            self._look_for_smaller(portfolio)

    def _unsolved(self) -> list[Yardstick]:
        return [each for each in self.standing.yardsticks if each.problem not in self.standing.solutions]

    def measure(self, count: int) -> None:
        for problem in range(len(self.standing.yardsticks), count):
            self.standing.yardsticks.append(Yardstick(problem, cap_for(self.runner, problem, self._seed())))

    def _seed(self) -> int:
        return int(self.generator.integers(TEST_SEEDS))

    def _lessons(self) -> Lessons:
        return self.runner.bench.learner(self.standing.examples()).lessons

    def _make_pass(self, portfolio: Portfolio, length: float, max_size: int | None) -> float:
        """Return what it cost, in runs of a race."""
        standing = self.standing
        # Trees that solve nothing can teach a race, but they mislead a search.
        if standing.solutions:
            lessons = self._lessons()
        else:
            lessons = Lessons()
        entrant = portfolio if standing.examples() else None
        unsolved = self._unsolved()
        trials = [
            Trial(
                entrant,
                each.problem,
                self._seed(),
                length * each.cap,
                lessons,
                shrinking=self.plan.shrinking * each.cap,
                max_size=max_size,
                traces=True,
            )
            for each in unsolved
        ]
        standing.passes += 1
        outcomes = self.runner.run_while_in_time(trials)
        for yardstick, outcome in zip(unsolved, outcomes, strict=False):
            problem = yardstick.problem
            yardstick.effort += outcome.cost_to(SOLVED) or outcome.cost
            if outcome.error == SOLVED:
                self._keep(problem, outcome)
                for template in outcome.ancestors:
                    standing.led_to.setdefault(template, set()).add(problem)
            elif max_size is None:
                standing.best_trees[problem] = _solutions_of(problem, outcome)
        if len(outcomes) < len(trials):
            raise OutOfTime
        return sum(outcome.cost / each.cap for each, outcome in zip(unsolved, outcomes, strict=True))

    def _look_for_smaller(self, portfolio: Portfolio) -> None:
        """Shrinking gets stuck, so new searches follow that may not grow past the smallest solution so far.

        Where there are few problems, each gets several, and the starting set-up makes every other one.
        """
        solutions = self.standing.solutions
        caps = {each.problem: each.cap for each in self.standing.yardsticks if each.problem in solutions}
        sizes = {problem: max(each.tree.size for each in solutions[problem]) for problem in caps}
        lessons = self._lessons()
        trials: list[Trial] = []
        entrants = itertools.cycle([portfolio, None])
        while caps and len(trials) < self.plan.portfolios:
            entrant = next(entrants)
            for problem, cap in caps.items():
                trials.append(
                    Trial(
                        entrant,
                        problem,
                        self._seed(),
                        cap,
                        lessons,
                        self.plan.shrinking * cap,
                        max_size=sizes[problem],
                    )
                )
        outcomes = self.runner.run_while_in_time(trials)
        for trial, outcome in zip(trials, outcomes, strict=False):
            if outcome.error == SOLVED:
                self._keep(trial.problem, outcome)
        if len(outcomes) < len(trials):
            raise OutOfTime

    def _keep(self, problem: int, outcome: Outcome) -> None:
        for solution in _solutions_of(problem, outcome):
            self.standing.add(solution)


def _solutions_of(problem: int, outcome: Outcome) -> list[Solution]:
    return [Solution(problem, tree, output) for output, tree in enumerate(outcome.trees)]
