"""One generation of training by screening: a dozen changes to one portfolio are tested by the same runs.

On a collection, runs vary so much that a gain of a tenth takes a thousand of them to show. A race spends those
on one entrant. Here each problem is run twice, and each change goes into one of the two runs at random. So every
pair of runs says something about every change, as in a factorial experiment.
"""

import difflib
import math
import statistics
from collections.abc import Iterable, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.random import Stream
from mgp_logic.evolution.evolve import prepare
from mgp_logic.evolution.run import Run
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.contest import bred, paid, ranked
from mgp_logic.studies.training.ladder import Rung, cap_for
from mgp_logic.studies.training.plan import Goal
from mgp_logic.studies.training.portfolios import Portfolio, Start
from mgp_logic.studies.training.standing import TEST_SEEDS, Candidate, Change, Contestant, Standing
from mgp_logic.studies.training.trials import SOLVED, Outcome, Runner, Trial
from mgp_logic.studies.training.trimming import Trimmer
from mgp_logic.terms.term import Term

# For each of the plan's `portfolios`: the new contestants, and the pairs of runs for each of its `runs`.
NEW_CONTESTANTS, PAIRS = 3, 5
CONTEST_START = 0.2  # the part of the cap after which a run is handed to the contestants
NEW_SHARE = 0.25  # the weight of an added operator, as a part of all the others'
LIKENESS = 0.75  # of two operators' texts, from which one is a version of the other
HEAVY = 0.15  # the share from which a better version of an operator can show in whole runs
# A contestant is ranked this many standard errors lower for a place among the changes.
CAUTION = 1.0
CALIBRATED_PROBLEMS, SAMPLED_PROBLEMS = 8, 3
# A run's loss is the logarithm of its cost plus this part of the cap. An unsolved one costs this many caps.
NEGLIGIBLE, UNSOLVED = 0.05, 2.5
# Errors of unsolved runs mostly tell of dead ends, so they only count if under this part of the runs is solved.
FEW_SOLVED = 0.2
# What an operator and each of its nodes add to the loss, so that those which do nothing are dropped.
OPERATOR_LOSS, NODE_LOSS = 0.004, 0.0005
# In standard errors of its gain: where a change is adopted, where it is at the very end, and where it is given up.
SURE, LIKELY, HOPELESS = 2.5, 1.3, -0.3
# A change that leaves less to read has this head start.
SIMPLER = 1.0


def obstacle_to_screening(start: Start, problem: Problem, goal: Goal) -> str | None:
    if goal != "speed":
        return "it needs the goal speed"
    if not start.has_own_language:
        return "it needs a set-up whose operators evolve, and are not templates"
    fronts = Run(prepare(problem, start.graph), 0).parts.fronts
    if any(front.evaluator.progress(front.output) for front in fronts):
        return "the answer to such a problem is not a single child of an operator"
    return None


class Screening:
    def __init__(self, runner: Runner, standing: Standing, problem_count: int):
        self.runner, self.standing, self.problem_count = runner, standing, problem_count
        self.plan, self.start = runner.bench.plan, runner.bench.start
        stream = Stream(self.plan.seed, f"generation {standing.generation}")
        self.breeder, self.generator = Breeder(self.start, runner.bench.problems, stream), stream.generator()
        self.weights = dict((standing.leaders[0] or self.breeder.founder()).operators)
        self.candidates = list(standing.candidates)

    def run(self) -> None:
        """Operators compete, new changes take the free places, and those whose effect is then clear leave."""
        standing = self.standing
        if not standing.rungs:
            caps = [cap_for(self.runner, each, self._seed()) for each in self._problems(CALIBRATED_PROBLEMS)]
            standing.rungs = [Rung(0, statistics.median(caps))]
        contestants = self._contest()
        self._propose(contestants)
        self._test()
        self._adopt(SURE)
        standing.candidates = [
            each for each in self.candidates if not each.pairs or self._score(each) > HOPELESS
        ]
        standing.contestants = contestants
        standing.leaders = [Portfolio().with_operators(self.weights)]
        standing.generation = standing.improved_at = standing.generation + 1

    def best(self) -> Portfolio | None:
        """With the changes that are likely to help too. The standing stays as it is, so that training can go on."""
        self._adopt(LIKELY)
        return Portfolio().with_operators(self.weights) if self.standing.generation else None

    def _seed(self) -> int:
        return int(self.generator.integers(TEST_SEEDS))

    def _problems(self, count: int) -> list[int]:
        """Those are likeliest whose runs have differed. One that is always easy or never solved says nothing."""
        records = [self.standing.contrasts.get(problem, (0, 0.0)) for problem in range(self.problem_count)]
        chances = np.array([(1 + contrast) / (1 + pairs) for pairs, contrast in records])
        problems: list[int] = self.generator.choice(len(chances), count, p=chances / chances.sum()).tolist()
        return problems

    def _contest(self) -> list[Contestant]:
        """The portfolio's operators always take part, beside the best of the others and their children."""
        count, records = self.plan.portfolios, {each.operator: each for each in self.standing.contestants}
        staying = [*self.weights, *[each for each in records if each not in self.weights][:count]]
        old = ranked([records.get(operator, Contestant(operator)) for operator in staying])
        sampled = [self.runner.bench.problems[each] for each in self._problems(SAMPLED_PROBLEMS)]
        trimmer = Trimmer(self.start, sampled, self._seed())
        contestants = old + bred(old, NEW_CONTESTANTS * count, self.breeder, trimmer)
        trial = self._trial([], 0, 0)._replace(
            cap=CONTEST_START * self.standing.rungs[0].cap,
            contestants=[each.operator for each in contestants],
        )
        problems = self._problems(PAIRS * self.plan.runs * count)
        outcomes = self.runner.run([trial._replace(problem=each, seed=self._seed()) for each in problems])
        return ranked(paid(contestants, outcomes))

    def _propose(self, contestants: Sequence[Contestant]) -> None:
        """The best contestant that is not yet under test gets a place, and other places go to changes of weight."""
        weights, candidates, places = self.weights, self.candidates, self.plan.portfolios
        tested = {operator for each in candidates for operator, _ in each.change}
        order = [each.operator for each in ranked(contestants, CAUTION)]
        fresh = [each for each in order[: max(places // 3, 2)] if each not in {*weights, *tested}]
        if fresh and sum(self._adds(each.change) for each in candidates) < places / 2:
            candidates.append(Candidate(self._entry(fresh[0])))
        # Those that finish most are offered more weight, and the others less.
        free = [each for each in order if each in weights and each not in tested]
        while free and len(candidates) < places:
            place = int(self.generator.integers(len(free)))
            is_good, operator = self.generator.random() * len(free) > 2 * place, free.pop(place)
            weight = 2 * weights[operator] if is_good else max(weights[operator] // 4, self._least(operator))
            if weight != weights[operator]:
                candidates.append(Candidate(((operator, weight),)))

    def _least(self, operator: Term) -> int:
        """A seed always keeps a little weight, since the collection may lack the problems that need it."""
        return int(operator in self.start.seeds)

    def _entry(self, new: Term) -> Change:
        """A new operator takes the place of a heavy one that is much like it, or else is added."""
        weights, total = self.weights, sum(self.weights.values())
        texts = {str(each): each for each in weights if weights[each] >= HEAVY * total}
        alike = difflib.get_close_matches(str(new), texts, 1, LIKENESS)
        if not alike:
            return ((new, math.ceil(NEW_SHARE * total)),)
        old = texts[alike[0]]
        return (new, weights[old]), (old, self._least(old))

    def _adds(self, change: Change) -> bool:
        return any(operator not in self.weights for operator, _ in change)

    def _changed(self, changes: Iterable[Change]) -> dict[Term, int]:
        weights = self.weights | {operator: weight for change in changes for operator, weight in change}
        return {operator: weight for operator, weight in weights.items() if weight} or self.weights

    def _trial(self, changes: Iterable[Change], problem: int, seed: int) -> Trial:
        portfolio = Portfolio().with_operators(self._changed(changes))
        return Trial(portfolio, problem, seed, self.standing.rungs[0].cap, needs_result=False)

    def _test(self) -> None:
        """A sign of 1 puts a change into the first run of a pair, and -1 into the second."""
        candidates, cap = self.candidates, self.standing.rungs[0].cap
        problems = self._problems(PAIRS * self.plan.runs * self.plan.portfolios)
        signs = self.generator.choice([-1, 1], (len(problems), len(candidates)))
        trials = []
        for problem, row in zip(problems, signs, strict=True):
            seed = self._seed()
            for sign in 1, -1:
                changes = [candidates[place].change for place in np.flatnonzero(row == sign)]
                trials.append(self._trial(changes, problem, seed))
        leads = _leads(self.runner.run(trials), cap)
        for problem, lead in zip(problems, leads.tolist(), strict=True):
            pairs, contrast = self.standing.contrasts.get(problem, (0, 0.0))
            self.standing.contrasts[problem] = pairs + 1, contrast + abs(lead)
        # What the other changes are already known to do is no noise.
        gains = np.array([each.gain for each in candidates])
        misses = leads - signs @ gains
        totals, squares = signs.T @ misses + len(problems) * gains, float(misses @ misses)
        self.candidates = [
            each.after(len(problems), total, squares)
            for each, total in zip(candidates, totals.tolist(), strict=True)
        ]

    def _score(self, candidate: Candidate) -> float:
        """Its gain, less the price of what it adds, in standard errors."""
        price = _price(self._changed([candidate.change])) - _price(self.weights)
        return (candidate.gain - price) / candidate.doubt + SIMPLER * (price < 0 < candidate.gain)

    def _adopt(self, least: float) -> None:
        """The surest first. A new operator may make other new ones needless, so their tests start again."""
        while self.candidates and self._score(surest := max(self.candidates, key=self._score)) >= least:
            touched, adds = dict(surest.change).keys(), self._adds(surest.change)
            self.weights = self._changed([surest.change])
            self.candidates = [
                Candidate(each.change) if adds and self._adds(each.change) else each
                for each in self.candidates
                if touched.isdisjoint(dict(each.change))
            ]


def _price(weights: Iterable[Term]) -> float:
    return float(sum(OPERATOR_LOSS + NODE_LOSS * operator.size for operator in weights))


def _leads(outcomes: Sequence[Outcome], cap: float) -> Floats:
    """By how much the first run of each pair has the lesser loss."""
    is_solved = np.array([each.error == SOLVED for each in outcomes])
    costs = np.where(is_solved, [each.cost for each in outcomes], UNSOLVED * cap)
    losses = np.log(costs + NEGLIGIBLE * cap)
    leads: Floats = losses[1::2] - losses[::2]
    if is_solved.mean() < FEW_SOLVED:
        errors = np.array([each.error for each in outcomes])
        leads += math.log(UNSOLVED) * ((errors[::2] < errors[1::2]) * 1.0 - (errors[::2] > errors[1::2]))
    return leads
