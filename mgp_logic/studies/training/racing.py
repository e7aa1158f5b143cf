"""One generation of training by racing: many portfolios get a short run, and only the better ones get longer runs."""

from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.ladder import MAX_LADDER, Rung, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.standing import TEST_SEEDS, Entrant, Standing
from mgp_logic.studies.training.trials import SOLVED, Runner, Trial
from mgp_logic.terms.term import Term

EXPLORERS_PER_PORTFOLIO = 10
# The caps of a heat's stages, as parts of a whole run's.
EXPLORER_STAGES, CHILD_STAGES = (1 / 16, 1 / 4, 1), (1 / 2, 1)
FINALISTS = 2  # from each heat
# A run is cut off at this many times the best portfolio's usual cost.
ADAPTIVE_CAP = 3
CALIBRATION_RUNS = 3
NEW_SOLUTIONS, SOLUTIONS_PER_RUNG = 3, 8
# How many whole runs long the search for a solution may be, on the two lowest rungs.
SOLUTION_LENGTHS = (12, 4)
SLACK = 4  # the nodes by which a tree may grow on its way to a smaller one
# A challenger's loss must be this much less than the best's: about a tenth of the cost, or 1% of the size.
MARGINS = {"speed": 0.1, "size": 0.01}
# In margins: what an operator and each of its nodes add to the loss, so that those which do nothing are dropped,
OPERATOR_LOSS, NODE_LOSS = 0.3, 0.04
# and how far behind a finalist may fall before it is given up.
HOPELESS = 15


class Race:
    """A few problems are a ladder, on whose top rung most runs are made. Of many, each race draws some."""

    def __init__(self, runner: Runner, standing: Standing, rung_count: int):
        self.runner, self.standing, self.plan = runner, standing, runner.bench.plan
        self.rung_count, self.is_ladder = rung_count, rung_count <= MAX_LADDER
        stream = Stream(self.plan.seed, f"generation {standing.generation}")
        self.breeder = Breeder(runner.bench.start, runner.bench.problems, stream)
        self.generator, self.margin = stream.generator(), MARGINS[self.plan.goal]

    def run(self) -> None:
        """New operators race in one heat, and children of the leaders in another. The winners meet the leaders."""
        standing, breeder, count = self.standing, self.breeder, self.plan.portfolios
        self._measure_new_rungs()
        self._gather_solutions()
        parents = [each or breeder.founder() for each in standing.leaders]
        solutions = [tree for trees in standing.solutions.values() for tree in trees]
        # On a rung that a template's solution came from, holding all of it would look like a discovery.
        unseen = max(rung for rung, trees in standing.solutions.items() if trees or not rung) + 1
        explorers = breeder.explorers(solutions, parents[0], EXPLORERS_PER_PORTFOLIO * count)
        explorers = self._heat(explorers, EXPLORER_STAGES, min(max(unseen, self._top()), self.rung_count - 1))
        children = breeder.children(parents + explorers, count)
        if standing.leaders[0] is None and parents[0].operators:
            children.append(parents[0])
        children = self._heat(children, CHILD_STAGES, self._top())
        self._final([*standing.leaders[:2], *explorers, *children, *breeder.simpler(parents[0])])
        standing.generation += 1

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self.generator.integers(TEST_SEEDS, size=count).tolist()
        return seeds

    def _measure_new_rungs(self) -> None:
        for problem in range(len(self.standing.rungs), self.rung_count):
            rung = Rung(problem, cap_for(self.runner, problem, *self._seeds(1)))
            self._calibrate(rung)
            self.standing.rungs.append(rung)

    def _calibrate(self, rung: Rung) -> None:
        seeds = self._seeds(CALIBRATION_RUNS if self.is_ladder else 1)
        rung.review(
            self.runner.run([Trial(self.standing.leaders[0], rung.problem, seed, rung.cap) for seed in seeds])
        )

    def _gather_solutions(self) -> None:
        """The lowest rungs give the plainest, and take turns. The very lowest gives its best trees even if unsolved."""
        standing = self.standing
        sources = standing.rungs[: max(self.rung_count - 1, 1)] if self.is_ladder else self._course(0, 2)
        for place, (rung, length) in enumerate(zip(sources, SOLUTION_LENGTHS, strict=False)):
            kept = standing.solutions.setdefault(place, [])
            if standing.generation and len(sources) > 1 and standing.generation % 2 != place:
                continue
            # Under the goal `size` a run uses its whole cap, and a hard rung is not worth a second long search.
            is_long = self.plan.goal == "speed" and not (kept and rung.typical > rung.cap)
            trials = [
                Trial(None, rung.problem, seed, rung.cap * length**is_long)
                for seed in self._seeds(NEW_SOLUTIONS)
            ]
            outcomes = self.runner.run(trials[: 1 if kept else None])
            kept += self._shrunk(
                [tree for each in outcomes if each.error == SOLVED or not place for tree in each.trees], rung
            )
            if self.is_ladder and rung.typical <= rung.cap:
                kept += self._smaller(kept, rung)
                kept.sort(key=lambda tree: -tree.size)
            kept[:] = list(dict.fromkeys(kept))[-SOLUTIONS_PER_RUNG:]

    def _is_black_box(self, rung: Rung) -> bool:
        """Other domains shrink their own solutions."""
        return self.runner.bench.problems[rung.problem].domain.training_cost == "fitness_calls"

    def _shrunk(self, trees: list[Term], rung: Rung) -> list[Term]:
        """Each after a search that starts from it, and goes on past the solution."""
        if not self._is_black_box(rung):
            return trees
        trials = [
            Trial(
                None,
                rung.problem,
                seed,
                rung.cap,
                {"stop": "budget"},
                {"seeds": [tree], "max_size": tree.size + SLACK},
            )
            for tree, seed in zip(trees, self._seeds(len(trees)), strict=True)
        ]
        return [tree for each in self.runner.run(trials) for tree in each.trees]

    def _smaller(self, known: Sequence[Term], rung: Rung) -> list[Term]:
        """Solutions from new searches that may not grow past the smallest so far. Shrinking alone gets stuck."""
        if not known or not self._is_black_box(rung):
            return []
        limit = {"max_size": min(tree.size for tree in known)}
        trials = [
            Trial(None, rung.problem, seed, 2 * rung.cap, bases=limit) for seed in self._seeds(NEW_SOLUTIONS)
        ]
        return self._shrunk(
            [tree for each in self.runner.run(trials) if each.error == SOLVED for tree in each.trees], rung
        )

    def _top(self) -> int:
        """The lowest rung that the best portfolio does not solve with ease, or else the highest."""
        return next((rung.problem for rung in self.standing.rungs if not rung.is_easy), self.rung_count - 1)

    def _course(self, place: int, runs: int) -> list[Rung]:
        """The rung of each run. Of many, those are likeliest that take some work but are within reach."""
        rungs = self.standing.rungs
        if self.is_ladder:
            return [rungs[place]] * runs
        weights = np.array(
            [
                1 / 3 if rung.typical > rung.cap else max(min(8 * rung.typical / rung.cap, 1), 0.05)
                for rung in rungs
            ]
        )
        return [rungs[place] for place in self.generator.choice(len(rungs), runs, p=weights / weights.sum())]

    def _losses(self, entrants: Sequence[Entrant], course: Sequence[Rung], length: float = 1.0) -> Floats:
        """Each entrant's mean loss, on runs that are the same for all."""
        caps = [
            min(rung.cap * length, ADAPTIVE_CAP * rung.typical if self.plan.goal == "speed" else np.inf)
            for rung in course
        ]
        runs = list(zip(course, self._seeds(len(course)), caps, strict=True))
        outcomes = iter(
            self.runner.run(
                [Trial(each, rung.problem, seed, cap) for each in entrants for rung, seed, cap in runs]
            )
        )
        losses = [
            np.mean([rung.loss(next(outcomes), self.plan.goal, cap) for rung, _, cap in runs])
            for _ in entrants
        ]
        return np.array(
            [loss + self.margin * _complexity(each) for loss, each in zip(losses, entrants, strict=True)]
        )

    def _heat(self, portfolios: Sequence[Portfolio], stages: Sequence[float], place: int) -> list[Portfolio]:
        """Successive halving: each stage keeps the same part of its entrants, until the finalists are left."""
        left = [each for each in dict.fromkeys(portfolios) if each not in self.standing.leaders[:2]]
        kept_part = (FINALISTS / max(len(left), FINALISTS)) ** (1 / len(stages))
        for length in stages:
            if len(left) > FINALISTS:
                losses = self._losses(left, self._course(place, self.plan.runs if length == 1 else 1), length)
                kept = np.argsort(losses, kind="stable")[: max(round(len(left) * kept_part), FINALISTS)]
                left = [left[place] for place in kept]
        return left

    def _final(self, finalists: Sequence[Entrant]) -> None:
        """Rank on several rungs, so that what only suits one instance does not win. Each lap drops the last."""
        standing, entrants, top = self.standing, list(dict.fromkeys(finalists)), self._top()
        best, above, below = entrants[0], min(top + 1, self.rung_count - 1), max(top - 1, 0)
        # One that is no simpler must win by a margin, so that luck seldom unseats the best.
        handicaps = {
            each: self.margin * (each != best and _complexity(each) >= _complexity(best)) for each in entrants
        }
        totals = dict.fromkeys(entrants, 0.0)
        for lap, place in enumerate((top, above, top, below, above), 1):
            for each, loss in zip(
                entrants, self._losses(entrants, self._course(place, self.plan.runs)), strict=True
            ):
                totals[each] += loss + handicaps[each]
            entrants.sort(key=totals.__getitem__)
            limit = totals[entrants[0]] + HOPELESS * self.margin
            hopeful = [each for each in entrants[: max(len(finalists) - lap, 2)] if totals[each] <= limit]
            # The best is only unseated by two laps at least.
            entrants = [
                each
                for each in entrants
                if each in hopeful or (each == best and (lap == 1 or totals[each] <= limit))
            ]
            if len(entrants) == 1:
                break
        standing.leaders = list(dict.fromkeys([*entrants, *finalists]))[:3]
        if entrants[0] != best:
            if handicaps[entrants[0]] or best is None:
                standing.improved_at = standing.generation + 1
            for rung in standing.rungs if self.is_ladder else ():
                self._calibrate(rung)


def _complexity(portfolio: Entrant) -> float:
    return sum(OPERATOR_LOSS + NODE_LOSS * each.size for each, _ in portfolio.operators) if portfolio else 0.0
