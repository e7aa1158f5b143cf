"""One generation of training: many portfolios get a short run, and only the better ones get longer runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.ladder import Rung, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.trials import SOLVED, Runner, Trial
from mgp_logic.terms.term import Term

Entrant = Portfolio | None  # None is the starting set-up
# Training draws its seeds below this, and the assessment from here up.
TEST_SEEDS = 2**30
EXPLORERS_PER_PORTFOLIO = 5
# The caps of a heat's stages, as parts of a whole run's.
EXPLORER_STAGES, CHILD_STAGES = (1 / 16, 1 / 4, 1), (1 / 2, 1)
FINALISTS = 2  # from each heat
# A run is cut off at this many times the best portfolio's usual cost.
ADAPTIVE_CAP = 3
CALIBRATION_RUNS = 3
SOLUTIONS_PER_RUNG = 6
# How many whole runs long the search for a solution may be, on the two lowest rungs.
SOLUTION_LENGTHS = (12, 4)
SHRINKING_CHILDREN_PER_NODE = 60
# A challenger's loss must be this much less than the best's: about a tenth of the cost, or 1% of the size.
MARGINS = {"speed": 0.1, "size": 0.01}
# In margins: what an operator and each of its nodes add to the loss, so that those which do nothing are dropped,
OPERATOR_LOSS, NODE_LOSS = 0.3, 0.04
# and how far behind a finalist may fall before it is given up.
HOPELESS = 15


@dataclass
class Standing:
    """All that passes from one generation to the next. The portfolios are ranked on new runs each time."""

    generation: int = 0
    improved_at: int = 0
    leaders: list[Entrant] = field(default_factory=lambda: [None])  # the best first
    rungs: list[Rung] = field(default_factory=list)
    solutions: dict[int, list[Term]] = field(default_factory=dict)  # by rung, the newest last


class Race:
    def __init__(self, runner: Runner, standing: Standing, rung_count: int):
        self.runner, self.standing, self.rung_count, self.plan = (
            runner,
            standing,
            rung_count,
            runner.bench.plan,
        )
        stream = Stream(self.plan.seed, f"generation {standing.generation}")
        self.breeder = Breeder(runner.bench.start, runner.bench.problems, stream)
        self.generator, self.margin = stream.generator(), MARGINS[self.plan.goal]

    def run(self) -> None:
        """New templates race in one heat, and children of the leaders in another. The winners meet the leaders."""
        standing, breeder, count = self.standing, self.breeder, self.plan.portfolios
        self._climb()
        self._gather_solutions()
        top, parents = self._top_rung(), [each or breeder.founder() for each in standing.leaders]
        solutions = [tree for trees in standing.solutions.values() for tree in trees]
        explorers = breeder.explorers(solutions, parents[0], EXPLORERS_PER_PORTFOLIO * count)
        # On a rung that a template's solution came from, holding all of it would look like a discovery.
        unseen = min(
            max(rung for rung, trees in standing.solutions.items() if trees or not rung) + 1,
            self.rung_count - 1,
        )
        explorers = self._heat(explorers, standing.rungs[max(unseen, top.problem)], EXPLORER_STAGES)
        children = breeder.children(parents + explorers, count)
        if standing.leaders[0] is None and parents[0].operators:
            children.append(parents[0])
        children = self._heat(children, top, CHILD_STAGES)
        self._final([*standing.leaders[:2], *explorers, *children, *breeder.simpler(parents[0])], top)
        standing.generation += 1

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self.generator.integers(TEST_SEEDS, size=count).tolist()
        return seeds

    def _climb(self) -> None:
        """Find what a run may cost on each rung that is new."""
        for problem in range(len(self.standing.rungs), self.rung_count):
            rung = Rung(problem, cap_for(self.runner, problem, *self._seeds(1)))
            self._calibrate(rung)
            self.standing.rungs.append(rung)

    def _calibrate(self, rung: Rung) -> None:
        best = self.standing.leaders[0]
        rung.review(
            self.runner.run(
                [Trial(best, rung.problem, seed, rung.cap) for seed in self._seeds(CALIBRATION_RUNS)]
            )
        )

    def _gather_solutions(self) -> None:
        """The lowest rungs give the plainest. The very lowest gives its best trees even if they solve nothing."""
        for rung, length in zip(
            self.standing.rungs[: max(self.rung_count - 1, 1)], SOLUTION_LENGTHS, strict=False
        ):
            kept = self.standing.solutions.setdefault(rung.problem, [])
            if self.standing.generation and self.standing.generation % 2 != rung.problem:
                continue
            # Runs that go on to shrink their solutions use their whole cap.
            cap = rung.cap * (
                length if self.plan.goal == "speed" and not (kept and rung.typical > rung.cap) else 1
            )
            trials = [
                Trial(None, rung.problem, seed, cap)
                for seed in self._seeds(1 if self.standing.generation else 2)
            ]
            found = [each for each in self.runner.run(trials) if each.error == SOLVED or not rung.problem]
            kept += self._shrunk([tree for each in found for tree in each.trees], rung)
            del kept[:-SOLUTIONS_PER_RUNG]

    def _shrunk(self, trees: list[Term], rung: Rung) -> list[Term]:
        """Only where fitness is a black box, since other domains shrink their own solutions."""
        if self.runner.bench.problems[rung.problem].domain.training_cost != "fitness_calls":
            return trees
        trials = []
        for tree, seed in zip(trees, self._seeds(len(trees)), strict=True):
            limits = {"offspring": SHRINKING_CHILDREN_PER_NODE * min(tree.size, 40)}
            trials.append(Trial(None, rung.problem, seed, limits=limits, shrinks=tree))
        return [tree for each in self.runner.run(trials) for tree in each.trees]

    def _top_rung(self) -> Rung:
        """The lowest rung that the best portfolio does not solve with ease, or else the highest."""
        rungs = self.standing.rungs
        return next((rung for rung in rungs if rung.typical > rung.cap / 4), rungs[-1])

    def _losses(self, entrants: Sequence[Entrant], rung: Rung, runs: int, length: float = 1.0) -> Floats:
        """Each entrant's mean loss, on seeds that are the same for all."""
        cap = min(rung.cap * length, ADAPTIVE_CAP * rung.typical if self.plan.goal == "speed" else np.inf)
        seeds = self._seeds(runs)
        outcomes = self.runner.run(
            [Trial(each, rung.problem, seed, cap) for each in entrants for seed in seeds]
        )
        losses: Floats = np.reshape(
            [rung.loss(each, self.plan.goal, cap) for each in outcomes], (-1, runs)
        ).mean(axis=1)
        losses += self.margin * np.array([_complexity(each) for each in entrants])
        return losses

    def _heat(self, portfolios: Sequence[Portfolio], rung: Rung, stages: Sequence[float]) -> list[Portfolio]:
        """Successive halving: each stage keeps the same part of its entrants, until the finalists are left."""
        left = [each for each in dict.fromkeys(portfolios) if each not in self.standing.leaders[:2]]
        kept_part = (FINALISTS / max(len(left), FINALISTS)) ** (1 / len(stages))
        for length in stages:
            if len(left) > FINALISTS:
                order = np.argsort(
                    self._losses(left, rung, self.plan.runs if length == 1 else 1, length), kind="stable"
                )
                left = [left[place] for place in order[: max(round(len(left) * kept_part), FINALISTS)]]
        return left

    def _final(self, finalists: Sequence[Entrant], top: Rung) -> None:
        """Rank on several rungs, so that what only suits one instance does not win."""
        standing, entrants = self.standing, list(dict.fromkeys(finalists))
        best = entrants[0]
        above, below = standing.rungs[top.problem + 1 :][:1], standing.rungs[: top.problem][-1:]
        # One that is no simpler must win by a margin, so that luck seldom unseats the best.
        handicaps = {
            each: self.margin * (each != best and _complexity(each) >= _complexity(best)) for each in entrants
        }
        totals = np.zeros(len(entrants))
        for done, rung in enumerate([top, *(above or below), top, *(below or above), *(above or [top])], 1):
            totals += self._losses(entrants, rung, self.plan.runs) + [handicaps[each] for each in entrants]
            order = np.argsort(totals, kind="stable")
            order = order[totals[order] <= totals[order[0]] + HOPELESS * self.margin][
                : max(len(finalists) - done, 2)
            ]
            entrants, totals = [entrants[place] for place in order], totals[order]
            if entrants == [best] or (len(entrants) == 1 and done > 1):
                break
            if best not in entrants and done == 1:
                entrants, totals = [*entrants, best], np.append(totals, totals[0] + HOPELESS * self.margin)
        standing.leaders = list(dict.fromkeys([*entrants, *finalists]))[:3]
        if entrants[0] != best:
            standing.improved_at = (
                standing.generation + 1 if handicaps[entrants[0]] or best is None else standing.improved_at
            )
            for rung in standing.rungs[top.problem :]:
                self._calibrate(rung)


def _complexity(portfolio: Entrant) -> float:
    return sum(OPERATOR_LOSS + NODE_LOSS * each.size for each, _ in portfolio.operators) if portfolio else 0.0
