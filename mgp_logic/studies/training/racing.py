"""One generation of training: many portfolios get a short run, and only the better ones get longer runs."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.ladder import CALIBRATION_RUNS, Rung, calibrate, cap_for
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.trials import SOLVED, Outcome, Runner, Trial
from mgp_logic.terms.term import Term

Entrant = Portfolio | None  # None is the starting set-up
# Training draws its seeds below this, and the assessment from here up.
TEST_SEEDS = 2**30
EXPLORERS_PER_PORTFOLIO = 4
FINALISTS = 2  # from each heat
SOLUTIONS_PER_RUNG = 6
# What an operator and one of its nodes add to the loss, so that those which do nothing are dropped.
OPERATOR_LOSS, NODE_LOSS = 0.03, 0.002
# By how much a challenger's loss must be less than the best's: about a tenth of the cost, or 1% of the size.
MARGINS = {"speed": 0.1, "size": 0.01}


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
        self.runner, self.standing, self.rung_count = runner, standing, rung_count
        self.plan, stream = (
            runner.bench.plan,
            Stream(runner.bench.plan.seed, f"generation {standing.generation}"),
        )
        self.breeder = Breeder(runner.bench.start, runner.bench.problems, stream)
        self.generator = stream.generator()

    def run(self) -> None:
        standing, breeder, count = self.standing, self.breeder, self.plan.portfolios
        if len(standing.rungs) < self.rung_count:
            self._climb()
        else:
            self._gather_solution()
        top, parents = self._top_rung(), [each or breeder.founder() for each in standing.leaders]
        solutions = [tree for trees in standing.solutions.values() for tree in trees]
        templates = breeder.abstractions(solutions, EXPLORERS_PER_PORTFOLIO * count)
        explorers = self._heat(
            [breeder.explorer(each, parents[0]) for each in templates], top, (1 / 24, 1 / 6, 1)
        )
        parents += explorers[:1]
        # The best is the likeliest parent.
        firsts, seconds = self.generator.integers(-len(parents), len(parents), (2, count)).clip(0)
        children = [
            breeder.child(parents[first], parents[second])
            for first, second in zip(firsts, seconds, strict=True)
        ]
        founders = [parents[0]] if standing.generation == 0 and parents[0].operators else []
        self._final(
            [*standing.leaders[:2], *explorers, *self._heat(founders + children, top, (1 / 2, 1))], top
        )
        standing.generation += 1

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self.generator.integers(TEST_SEEDS, size=count).tolist()
        return seeds

    def _climb(self) -> None:
        """Find what a run may cost on each rung, and what the starting set-up reaches there."""
        for problem in range(len(self.standing.rungs), self.rung_count):
            rung = Rung(problem, cap_for(self.runner, problem, *self._seeds(1)))
            self._keep_solutions(
                rung, calibrate(self.runner, rung, self.standing.leaders[0], self._seeds(CALIBRATION_RUNS))
            )
            self.standing.rungs.append(rung)

    def _gather_solution(self) -> None:
        """One more from each of the two lowest rungs, where solutions are cheap and plain."""
        for rung in self.standing.rungs[:2]:
            trial = Trial(None, rung.problem, *self._seeds(1), rung.cap)
            self._keep_solutions(rung, self.runner.run([trial]))

    def _keep_solutions(self, rung: Rung, outcomes: Sequence[Outcome]) -> None:
        """On the lowest rung the best trees serve even if they solve nothing, so that there is a start."""
        trees = [tree for each in outcomes if each.error == SOLVED or not rung.problem for tree in each.trees]
        if self.runner.bench.problems[rung.problem].domain.training_cost == "fitness_calls":
            # Other domains shrink their own solutions.
            trials = [
                Trial(None, rung.problem, *self._seeds(1), min(rung.cap / 4, 60 * tree.size), shrinks=tree)
                for tree in trees
            ]
            trees = [tree for each in self.runner.run(trials) for tree in each.trees]
        kept = self.standing.solutions.get(rung.problem, []) + trees
        self.standing.solutions[rung.problem] = kept[-SOLUTIONS_PER_RUNG:]

    def _top_rung(self) -> Rung:
        """The lowest rung that the best portfolio does not solve with ease, or else the highest."""
        rungs = self.standing.rungs
        return next(
            (rung for rung in rungs if rung.target != SOLVED or rung.typical > rung.cap / 4), rungs[-1]
        )

    def _losses(self, entrants: Sequence[Entrant], rung: Rung, runs: int, cap: float) -> list[float]:
        """Each entrant's mean loss, on seeds that are the same for all."""
        target = rung.target if self.plan.goal == "speed" else SOLVED
        seeds = self._seeds(runs)
        outcomes = self.runner.run(
            [Trial(each, rung.problem, seed, cap, target) for each in entrants for seed in seeds]
        )
        losses = np.reshape([rung.loss(each, self.plan, cap) for each in outcomes], (-1, runs)).mean(axis=1)
        scale = MARGINS[self.plan.goal] / MARGINS["speed"]
        return [
            loss + scale * _complexity(each) for loss, each in zip(losses.tolist(), entrants, strict=True)
        ]

    def _heat(self, portfolios: Sequence[Portfolio], rung: Rung, lengths: Sequence[float]) -> list[Portfolio]:
        """Successive halving. `lengths` are the caps of its stages, as parts of a whole run's."""
        left = [each for each in dict.fromkeys(portfolios) if each not in self.standing.leaders[:2]]
        kept_part = (FINALISTS / max(len(left), FINALISTS)) ** (1 / len(lengths))
        for stage, length in enumerate(lengths, 1):
            cap = min(rung.cap * length, 2 * rung.typical) if self.plan.goal == "speed" else rung.cap * length
            losses = (
                self._losses(left, rung, self.plan.runs if stage == len(lengths) else 1, cap) if left else []
            )
            left = [
                left[place]
                for place in np.argsort(losses, kind="stable")[: max(round(len(left) * kept_part), FINALISTS)]
            ]
        return left

    def _final(self, finalists: Sequence[Entrant], top: Rung) -> None:
        """Rank on the top rung and its neighbour, so that what only suits one instance does not win."""
        standing, entrants = self.standing, list(dict.fromkeys(finalists))
        rungs = standing.rungs
        neighbours = rungs[top.problem + 1 : top.problem + 2] or rungs[max(top.problem - 1, 0) : top.problem]
        totals = np.zeros(len(entrants))
        totals[0] -= MARGINS[self.plan.goal]
        for rung, weight in zip([top, *neighbours], (0.65, 0.35) if neighbours else (1.0,), strict=False):
            cap = min(rung.cap, 3 * rung.typical) if self.plan.goal == "speed" else rung.cap
            totals += weight * np.array(
                self._losses(entrants, rung, self.plan.runs * (2 if rung is top else 1), cap)
            )
        ranked = [entrants[place] for place in np.argsort(totals, kind="stable")]
        standing.leaders = ranked[:3]
        if ranked[0] != entrants[0]:
            standing.improved_at = standing.generation + 1
            for rung in rungs[top.problem :]:
                calibrate(self.runner, rung, ranked[0], self._seeds(CALIBRATION_RUNS))


def _complexity(portfolio: Entrant) -> float:
    return sum(OPERATOR_LOSS + NODE_LOSS * each.size for each, _ in portfolio.operators) if portfolio else 0.0
