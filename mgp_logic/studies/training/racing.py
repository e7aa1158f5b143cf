"""A race: many portfolios get a short run, and only the better ones get longer runs."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.losses import Yardstick, losses_of, nodes_of, unseats
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.standing import TEST_SEEDS, Entrant, Standing
from mgp_logic.studies.training.trials import SOLVED, Runner, Trial

FINALISTS = 2  # from each heat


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
        self._cutoffs: dict[int, float] = {}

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
        founder = breeder.founder()
        parents = [each or founder for each in standing.leaders]
        explorers = self._heat(breeder.explorers(parents[0], self.plan.explorers * self.plan.portfolios))
        children = breeder.children(parents + explorers, self.plan.portfolios)
        if not standing.generation:
            children.append(founder)
        children = self._heat(children)
        leader = standing.leaders[0]
        finalists = [*standing.leaders[1:FINALISTS], *explorers, *children, *breeder.simpler(parents[0])]
        ranking = self._final([each for each in dict.fromkeys(finalists) if each != leader])
        ranking.insert(int(bool(ranking) and self._wins_duel(ranking[0], leader)), leader)
        standing.leaders = ranking[: FINALISTS + 1]

    def _heat(self, portfolios: Sequence[Portfolio]) -> list[Portfolio]:
        """Successive halving: each stage keeps a part of its entrants, for runs that are as many times as long."""
        left = [each for each in dict.fromkeys(portfolios) if each not in self.standing.leaders[:FINALISTS]]
        halving = self.plan.halving
        stages = math.ceil(math.log(max(len(left) / FINALISTS, 1), halving))
        for stages_left in reversed(range(stages)):
            course = self._some_of_course(1 if stages_left else self.plan.runs)
            losses = self._losses(left, course, halving**-stages_left)
            kept = _ranking(losses)[: FINALISTS * halving**stages_left]
            left = [left[place] for place in kept]
        return left

    def _final(self, finalists: list[Entrant]) -> list[Entrant]:
        """The finalists from best to worst. Each lap drops the worse half."""
        dropped: list[Entrant] = []
        losses = np.empty((len(finalists), 0))
        while len(finalists) > 1:
            # What only suits the course does not win.
            lap = self._losses(finalists, self._some_of_course(self.plan.runs) + self.others)
            losses = np.hstack([losses, lap])
            ranking = _ranking(losses)
            half = len(ranking) // 2
            dropped = [finalists[place] for place in ranking[half:]] + dropped
            finalists = [finalists[place] for place in ranking[:half]]
            losses = losses[ranking[:half]]
        return finalists + dropped

    def _wins_duel(self, rival: Entrant, leader: Entrant) -> bool:
        """The runs are new, since the rival has had luck in the old. One with less to read need only draw."""
        count = max(len(self.course), self.plan.runs * self.plan.halving)
        losses, leaders_losses = self._losses([rival, leader], self._some_of_course(count) + self.others)
        if nodes_of(rival) < nodes_of(leader):
            return bool(losses.mean() <= leaders_losses.mean())
        wins = unseats(losses, leaders_losses)
        if wins:
            self.standing.improved_at = self.standing.generation + 1
        return wins

    def _some_of_course(self, count: int) -> list[Yardstick]:
        places = np.resize(self.generator.permutation(len(self.course)), count)
        return [self.course[place] for place in places]

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self.generator.integers(TEST_SEEDS, size=count).tolist()
        return seeds

    def _negligible(self, yardstick: Yardstick) -> float:
        """Savings far below the cost of its first solution come from fitting one instance."""
        return self.plan.negligible * min(yardstick.effort, yardstick.cap)

    def _cutoff(self, yardstick: Yardstick) -> float:
        """A few times the usual cost of the leader's solutions, past which a run has lost anyway."""
        if self.plan.goal != "speed":
            return math.inf
        if yardstick.problem not in self._cutoffs:
            leader = self.standing.leaders[0]
            seeds = self._seeds(math.ceil((self.plan.runs + 1) / len(self.course)))
            trials = [Trial(leader, yardstick.problem, seed, yardstick.cap, self.lessons) for seed in seeds]
            costs = [each.cost_to(SOLVED) or math.inf for each in self.runner.run(trials)]
            usual = statistics.median_high(costs) + self._negligible(yardstick)
            self._cutoffs[yardstick.problem] = self.plan.cutoff * usual
        return self._cutoffs[yardstick.problem]

    def _losses(
        self, entrants: Sequence[Entrant], course: Sequence[Yardstick], length: float = 1
    ) -> FloatTable:
        """A row for each entrant, and a column for each run. The runs are the same for all."""
        caps = [min(each.cap * length, self._cutoff(each)) for each in course]
        runs = list(zip(course, self._seeds(len(course)), caps, strict=True))
        trials = [
            Trial(entrant, yardstick.problem, seed, cap, self.lessons)
            for entrant in entrants
            for yardstick, seed, cap in runs
        ]
        outcomes = self.runner.run(trials)
        columns = [
            losses_of(outcomes[place :: len(runs)], self.plan.goal, cap, self._negligible(yardstick))
            for place, (yardstick, _, cap) in enumerate(runs)
        ]
        losses: FloatTable = np.transpose(columns)
        # The price of a node follows the spread of the losses, since sizes differ far less than costs do.
        price = self.plan.parsimony * (np.std(losses - losses.mean(axis=0)) or 1)
        losses += price * np.array([[nodes_of(each)] for each in entrants])
        return losses


def _ranking(losses: FloatTable) -> list[int]:
    places: list[int] = np.argsort(losses.mean(axis=1), kind="stable").tolist()
    return places
