"""Finding solutions to learn from: each pass tries the unsolved problems with what the earlier ones have taught."""

import itertools

import numpy as np

from mgp_logic.studies.training.labels import Solution
from mgp_logic.studies.training.lessons import Lessons
from mgp_logic.studies.training.losses import Instance, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.search_state import TEST_SEEDS, SearchState
from mgp_logic.studies.training.trial_pool import OutOfTime, TrialPool
from mgp_logic.studies.training.trials import SOLVED, Trial, TrialOutcome


class SolutionFinder:
    def __init__(self, pool: TrialPool, search: SearchState, generator: np.random.Generator):
        """It works on the problems that are among the instances of the search."""
        self.pool = pool
        self.search = search
        self.generator = generator
        self.plan = pool.runner.plan

    def run(self, portfolio: Portfolio) -> None:
        """Passes go on while they find something, and get longer. Then solutions are made smaller.

        Every other pass is held to small trees, since a search that bloats can miss a small solution.
        """
        search = self.search
        spent = 0.0
        while spent < self.plan.solving and self._unsolved():
            solved = len(search.solutions)
            length = min(2 ** (search.passes // 2), self.plan.longest / 2)
            spent += self._make_pass(portfolio, length, None)
            if self.pool.runner.start.answers_with_trees:
                spent += self._make_pass(portfolio, length, self.plan.small)
            if len(search.solutions) == solved:
                break
        if self.pool.runner.start.answers_with_trees:
            self._look_for_smaller(portfolio)

    def _unsolved(self) -> list[Instance]:
        return [each for each in self.search.instances if each.problem not in self.search.solutions]

    def measure(self, count: int) -> None:
        for problem in range(len(self.search.instances), count):
            self.search.instances.append(Instance(problem, cap_for(self.pool, problem, self._seed())))

    def _seed(self) -> int:
        return int(self.generator.integers(TEST_SEEDS))

    def _lessons(self) -> Lessons:
        return self.pool.runner.learner(self.search.examples()).lessons

    def _make_pass(self, portfolio: Portfolio, length: float, max_size: int | None) -> float:
        """Return what it cost, in runs of a race."""
        search = self.search
        # Trees that solve nothing can teach a race, but they mislead a search.
        if search.solutions:
            lessons = self._lessons()
        else:
            lessons = Lessons()
        entrant = portfolio if search.examples() else None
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
        search.passes += 1
        outcomes = self.pool.run_while_in_time(trials)
        for instance, outcome in zip(unsolved, outcomes, strict=False):
            problem = instance.problem
            instance.effort += outcome.cost_to(SOLVED) or outcome.cost
            if outcome.is_solved:
                self._keep(problem, outcome)
                for template in outcome.ancestors:
                    search.led_to.setdefault(template, set()).add(problem)
            elif max_size is None:
                search.best_trees[problem] = _solutions_of(problem, outcome)
        if len(outcomes) < len(trials):
            raise OutOfTime
        return sum(outcome.cost / each.cap for each, outcome in zip(unsolved, outcomes, strict=True))

    def _look_for_smaller(self, portfolio: Portfolio) -> None:
        """Shrinking gets stuck, so new searches follow that may not grow past the smallest solution so far.

        Where there are few problems, each gets several, and the starting set-up makes every other one.
        """
        solutions = self.search.solutions
        caps = {each.problem: each.cap for each in self.search.instances if each.problem in solutions}
        sizes = {problem: max(each.tree.size for each in solutions[problem]) for problem in caps}
        lessons = self._lessons()
        trials: list[Trial] = []
        entrants = itertools.cycle([portfolio, None])
        while caps and len(trials) < self.plan.portfolios:
            entrant = next(entrants)
            for problem, cap in caps.items():
                shrinking = self.plan.shrinking * cap
                trials.append(Trial(entrant, problem, self._seed(), cap, lessons, shrinking, sizes[problem]))
        outcomes = self.pool.run_while_in_time(trials)
        for trial, outcome in zip(trials, outcomes, strict=False):
            if outcome.is_solved:
                self._keep(trial.problem, outcome)
        if len(outcomes) < len(trials):
            raise OutOfTime

    def _keep(self, problem: int, outcome: TrialOutcome) -> None:
        for solution in _solutions_of(problem, outcome):
            self.search.add(solution)


def _solutions_of(problem: int, outcome: TrialOutcome) -> list[Solution]:
    return [Solution(problem, tree, output) for output, tree in enumerate(outcome.trees)]
