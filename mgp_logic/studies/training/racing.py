"""A race: many portfolios get a short run, and only the better ones get longer runs."""

import math
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.losses import Yardstick, complexity, is_behind, unseats
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.standing import TEST_SEEDS, Entrant, Standing
from mgp_logic.studies.training.trials import Runner, Trial

EXPLORERS_PER_PORTFOLIO = 10
# The lengths of a heat's stages, as parts of a whole run's.
EXPLORER_STAGES = (1 / 16, 1 / 4, 1)
CHILD_STAGES = (1 / 2, 1)
FINALISTS = 2  # from each heat
LAPS = 5
# A run is cut off at this many times the leader's usual cost.
ADAPTIVE_CAP = 3


class Race:
    """It is held on some of the harder problems, and learns only from the others.

    On a problem that a template came from, holding its solution would look like a discovery.
    """

    def __init__(self, runner: Runner, standing: Standing, stream: Stream):
        self.runner = runner
        self.standing = standing
        self.plan = runner.bench.plan
        self.generator = stream.generator()
        self.course, self.others = self._draw_course()
        raced_on = {each.problem for each in self.course}
        examples = standing.examples()
        learner = runner.bench.learner(
            [each for each in examples if each.problem not in raced_on] or examples
        )
        self.lessons = learner.lessons
        self.breeder = Breeder(runner.bench.start, learner, stream)

    def _draw_course(self) -> tuple[list[Yardstick], list[Yardstick]]:
        """A third of the problems within reach, from their harder half; and some others, to check on."""
        standing = self.standing
        solved = [each for each in standing.yardsticks if each.problem in standing.solutions]
        unsolved = [each for each in standing.yardsticks if each.problem not in standing.solutions]
        solved.sort(key=lambda each: min(each.effort / each.cap, 1))
        reach = 1 if solved else len(unsolved)
        within = solved + unsolved[:reach]
        harder = within[-(len(within) // 2) :]
        places = self.generator.choice(len(harder), math.ceil(len(within) / 3), replace=False)
        course = [harder[place] for place in places]
        others = [each for each in solved if each not in course]
        return course, unsolved[reach : reach + 1] + others[-1:]

    def run(self) -> None:
        """New operators race in one heat, and children of the leaders in another. The winners meet the leaders."""
        standing = self.standing
        breeder = self.breeder
        self._calibrate()
        founder = breeder.founder()
        parents = [each or founder for each in standing.leaders]
        explorers = breeder.explorers(parents[0], EXPLORERS_PER_PORTFOLIO * self.plan.portfolios)
        explorers = self._heat(explorers, EXPLORER_STAGES)
        children = breeder.children(parents + explorers, self.plan.portfolios)
        if not standing.generation:
            children.append(founder)
        children = self._heat(children, CHILD_STAGES)
        self._final([*standing.leaders[:2], *explorers, *children, *breeder.simpler(parents[0])])

    def _calibrate(self) -> None:
        yardsticks = self.course + self.others
        runs = math.ceil((self.plan.runs + 1) / len(self.course))
        for yardstick in yardsticks:
            trials = [
                Trial(self.standing.leaders[0], yardstick.problem, seed, yardstick.cap, self.lessons)
                for seed in self._seeds(runs)
            ]
            yardstick.review(self.runner.run(trials))

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self.generator.integers(TEST_SEEDS, size=count).tolist()
        return seeds

    def _losses(
        self, entrants: Sequence[Entrant], course: Sequence[Yardstick], length: float = 1
    ) -> FloatTable:
        """A row for each entrant, and a column for each run. The runs are the same for all."""
        goal = self.plan.goal
        runs = []
        for yardstick, seed in zip(course, self._seeds(len(course)), strict=True):
            cap = yardstick.cap * length
            if goal == "speed":
                cap = min(cap, ADAPTIVE_CAP * (yardstick.typical + yardstick.negligible))
            runs.append((yardstick, seed, cap))
        trials = [
            Trial(entrant, yardstick.problem, seed, cap, self.lessons)
            for entrant in entrants
            for yardstick, seed, cap in runs
        ]
        outcomes = iter(self.runner.run(trials))
        rows = []
        for entrant in entrants:
            price = complexity(entrant, goal)
            rows.append([price + yardstick.loss(next(outcomes), goal, cap) for yardstick, _, cap in runs])
        return np.array(rows)

    def _heat(self, portfolios: Sequence[Portfolio], stages: Sequence[float]) -> list[Portfolio]:
        """Successive halving: each stage keeps the same part of its entrants, until the finalists are left."""
        left = [each for each in dict.fromkeys(portfolios) if each not in self.standing.leaders[:2]]
        kept_part = (FINALISTS / max(len(left), FINALISTS)) ** (1 / len(stages))
        for length in stages:
            if len(left) <= FINALISTS:
                break
            places = self.generator.integers(len(self.course), size=self.plan.runs if length == 1 else 1)
            losses: Floats = self._losses(left, [self.course[place] for place in places], length).mean(axis=1)
            kept = np.argsort(losses, kind="stable")[: max(round(len(left) * kept_part), FINALISTS)]
            left = [left[place] for place in kept]
        return left

    def _final(self, finalists: Sequence[Entrant]) -> None:
        """Each lap drops the last, and any that is clearly behind. The leader stays in, to be compared with."""
        standing = self.standing
        goal = self.plan.goal
        leader = finalists[0]
        losses: dict[Entrant, Floats] = {each: np.empty(0) for each in finalists}
        left = list(losses)
        for lap in range(LAPS):
            course = self.course * math.ceil(self.plan.runs / len(self.course))
            if lap % 2:
                # What only suits the course does not win.
                course = course + self.others * self.plan.runs
            for entrant, row in zip(left, self._losses(left, course), strict=True):
                losses[entrant] = np.append(losses[entrant], row)
            left.sort(key=lambda each: losses[each].mean())
            hopeful = left[: max(len(losses) - lap - 1, FINALISTS)]
            hopeful = [each for each in hopeful if not is_behind(losses[each], losses[left[0]], goal)]
            left = [each for each in left if each in hopeful or each == leader]
            if len(left) == 1 or (lap and len(hopeful) == 1):
                break
        winner = left[0]
        is_simpler = complexity(winner, goal) < complexity(leader, goal)
        if not (is_simpler or unseats(losses[winner], losses[leader], goal)):
            winner = leader
        elif not is_simpler:
            standing.improved_at = standing.generation + 1
        standing.leaders = list(dict.fromkeys([winner, *left, *finalists]))[: FINALISTS + 1]
