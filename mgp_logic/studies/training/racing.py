"""A race: many portfolios get a short run, and only the better ones get longer runs."""

import math
import statistics
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.losses import Instance, beats, losses_of, nodes_of
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.search_state import TEST_SEEDS, Entrant, SearchState
from mgp_logic.studies.training.trial_pool import TrialPool
from mgp_logic.studies.training.trials import SOLVED, Trial

FINALISTS = 2  # from each heat


class Race:
    """It is held on some of the harder problems, and learns only from the others.

    On a problem that a template came from, holding its solution would look like a discovery.
    """

    def __init__(self, pool: TrialPool, search: SearchState, stream: Stream):
        self.pool = pool
        self.search = search
        self.plan = pool.runner.plan
        self.generator = stream.generator()
        self.instances, self.others = self._draw_instances()
        raced_on = {each.problem for each in self.instances}
        examples = search.examples()
        from_others = [each for each in examples if each.problem not in raced_on]
        learner = pool.runner.learner(from_others or examples)
        self.lessons = learner.lessons
        self.breeder = Breeder(pool.runner.start, learner, stream)
        self._cutoffs: dict[int, float] = {}

    def _draw_instances(self) -> tuple[list[Instance], list[Instance]]:
        """A third of the problems within reach, from their harder half; and some others, to check on."""
        search = self.search
        solved = [each for each in search.instances if each.problem in search.solutions]
        unsolved = [each for each in search.instances if each.problem not in search.solutions]
        solved.sort(key=lambda each: min(each.effort / each.cap, 1))
        if solved:
            within_reach = solved + unsolved[:1]
            next_unsolved = unsolved[1:2]
        else:
            within_reach = unsolved
            next_unsolved = []
        harder = within_reach[-(len(within_reach) // 2) :]
        places = self.generator.choice(len(harder), math.ceil(len(within_reach) / 3), replace=False)
        drawn = [harder[place] for place in places]
        other_solved = [each for each in solved if each not in drawn]
        return drawn, next_unsolved + other_solved[-1:]

    def run(self) -> None:
        """New operators race in one heat, and children of the leaders in another. The winners meet the leaders."""
        search = self.search
        breeder = self.breeder
        founder = breeder.founder()
        parents = [each or founder for each in search.leaders]
        explorers = self._heat(breeder.explorers(parents[0], self.plan.explorers * self.plan.portfolios))
        children = breeder.children(parents + explorers, self.plan.portfolios)
        if not search.generation:
            children.append(founder)
        children = self._heat(children)
        leader = search.leaders[0]
        finalists = [*search.leaders[1:FINALISTS], *explorers, *children, *breeder.simpler(parents[0])]
        ranking = self._final([each for each in dict.fromkeys(finalists) if each != leader])
        if ranking and self._wins_duel(ranking[0], leader):
            ranking.insert(1, leader)
        else:
            ranking.insert(0, leader)
        search.leaders = ranking[: FINALISTS + 1]

    def _heat(self, portfolios: Sequence[Portfolio]) -> list[Portfolio]:
        """Successive halving: each stage keeps a part of its entrants, for runs that are as many times as long."""
        left = [each for each in dict.fromkeys(portfolios) if each not in self.search.leaders[:FINALISTS]]
        halving = self.plan.halving
        stages = math.ceil(math.log(max(len(left) / FINALISTS, 1), halving))
        for stages_left in reversed(range(stages)):
            runs = 1 if stages_left else self.plan.runs
            instances = self._sample_instances(runs)
            losses = self._losses(left, instances, halving**-stages_left)
            kept = _ranking(losses)[: FINALISTS * halving**stages_left]
            left = [left[place] for place in kept]
        return left

    def _final(self, finalists: list[Entrant]) -> list[Entrant]:
        """The finalists from best to worst. Each stage drops the worse half."""
        dropped: list[Entrant] = []
        losses = np.empty((len(finalists), 0))
        while len(finalists) > 1:
            # The other problems keep a portfolio from winning if it only suits those of the race.
            new_losses = self._losses(finalists, self._sample_instances(self.plan.runs) + self.others)
            losses = np.hstack([losses, new_losses])
            ranking = _ranking(losses)
            half = len(ranking) // 2
            better = ranking[:half]
            worse = ranking[half:]
            dropped = [finalists[place] for place in worse] + dropped
            finalists = [finalists[place] for place in better]
            losses = losses[better]
        return finalists + dropped

    def _wins_duel(self, rival: Entrant, leader: Entrant) -> bool:
        """The runs are new, since the rival has had luck in the old. A smaller rival need only draw."""
        count = max(len(self.instances), self.plan.runs * self.plan.halving)
        losses, leaders_losses = self._losses([rival, leader], self._sample_instances(count) + self.others)
        if nodes_of(rival) < nodes_of(leader):
            return bool(losses.mean() <= leaders_losses.mean())
        wins = beats(losses, leaders_losses)
        if wins:
            self.search.improved_at = self.search.generation + 1
        return wins

    def _sample_instances(self, count: int) -> list[Instance]:
        places = np.resize(self.generator.permutation(len(self.instances)), count)
        return [self.instances[place] for place in places]

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self.generator.integers(TEST_SEEDS, size=count).tolist()
        return seeds

    def _negligible(self, instance: Instance) -> float:
        """Savings far below the cost of its first solution come from fitting one instance."""
        return self.plan.negligible * min(instance.effort, instance.cap)

    def _cutoff(self, instance: Instance) -> float:
        """A few times the usual cost of the leader's solutions, past which a run has lost anyway."""
        if self.plan.goal != "speed":
            return math.inf
        if instance.problem not in self._cutoffs:
            leader = self.search.leaders[0]
            seeds = self._seeds(math.ceil((self.plan.runs + 1) / len(self.instances)))
            trials = [Trial(leader, instance.problem, seed, instance.cap, self.lessons) for seed in seeds]
            costs = [each.cost_to(SOLVED) or math.inf for each in self.pool.run(trials)]
            usual = statistics.median_high(costs) + self._negligible(instance)
            self._cutoffs[instance.problem] = self.plan.cutoff * usual
        return self._cutoffs[instance.problem]

    def _losses(
        self, entrants: Sequence[Entrant], instances: Sequence[Instance], length: float = 1
    ) -> FloatTable:
        """A row for each entrant, and a column for each run. The runs are the same for all."""
        caps = [min(each.cap * length, self._cutoff(each)) for each in instances]
        seeds = self._seeds(len(instances))
        trials = []
        for entrant in entrants:
            for instance, seed, cap in zip(instances, seeds, caps, strict=True):
                trials.append(Trial(entrant, instance.problem, seed, cap, self.lessons))
        outcomes = self.pool.run(trials)
        columns = []
        for place, instance in enumerate(instances):
            on_instance = outcomes[place :: len(instances)]
            columns.append(losses_of(on_instance, self.plan.goal, caps[place], self._negligible(instance)))
        losses: FloatTable = np.transpose(columns)
        # The price of a node follows the spread of the losses, since sizes differ far less than costs do.
        price = self.plan.parsimony * (np.std(losses - losses.mean(axis=0)) or 1)
        losses += price * np.array([[nodes_of(each)] for each in entrants])
        return losses


def _ranking(losses: FloatTable) -> list[int]:
    places: list[int] = np.argsort(losses.mean(axis=1), kind="stable").tolist()
    return places
