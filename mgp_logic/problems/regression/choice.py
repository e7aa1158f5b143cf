"""From the search's front to finished models, and the choice among them on held-out rows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.problems.regression.formulas import evaluate, number
from mgp_logic.problems.regression.functions import FUNCTIONS, codes_of
from mgp_logic.problems.regression.least_squares import scale
from mgp_logic.problems.regression.rows import Rows, points_between
from mgp_logic.problems.regression.scoring import POLE_FACTOR
from mgp_logic.problems.regression.simplifying import simplify
from mgp_logic.problems.regression.tape import MAX_NODES, Tape, fit_constants, rebuild, record
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    from mgp_logic.problems.regression.problem import Regression

# Each node must lower the squared error by the share NODE_COST / rows, and at least by LEAST_NODE_COST.
NODE_COST, LEAST_NODE_COST = 2.5, 0.002
# How far a model may leave the range of the values between rows, as a share of that range.
MAX_OVERSHOOT = 0.3
MAX_CANDIDATES = 40
MAX_JUDGING_ROWS = 10_000
MAX_PRUNING_TRIES = 80
# Rows times nodes for one final fit, which takes about a third of a second.
FIT_WORK = 300_000_000


class Model(NamedTuple):
    """A formula fitted to the training rows, with its errors there and on the held-out rows."""

    term: Term
    training_error: float
    held_out_error: float
    cost: float


class Finisher:
    def __init__(self, problem: "Regression"):
        self.problem, split = problem, problem.split
        self.everything = split.rows
        self.training = split.rows.part(slice(split.training))
        self.judged = split.rows.part(slice(split.training + MAX_JUDGING_ROWS))
        self.between = points_between(self.judged, 1000)
        self.store = Store({*problem.language.symbols, *FUNCTIONS, number(0).symbol})
        codes = codes_of(self.store.symbols, problem.leaves)
        self.tape = Tape(self.store, codes, *split.rows, problem.scaling)
        self.has_constants = number(0).symbol in problem.language.symbols

    def values(self, term: Term, rows: Rows) -> Floats:
        return evaluate(term, dict(zip(self.problem.inputs, rows.columns, strict=True)), len(rows.target))

    def error(self, term: Term, rows: Rows) -> float:
        return _root_mean_square(self.values(term, rows) - rows.target)

    def candidates(self, front: Sequence[Term]) -> list[Model]:
        """A model for each tree, or for a spread of them, and for a constant. The one to choose is first."""
        places = np.unique(np.linspace(0, len(front) - 1, MAX_CANDIDATES).round().astype(int))
        trees = [front[place] for place in places] + [number(1)] * self.problem.scaling
        models = [self._judged(self.fitted(tree, self.training, 30)) for tree in trees]
        models = sorted((each for each in models if each.cost < math.inf), key=lambda each: each.cost)
        while models and not self.is_sound(models[0].term):
            del models[0]
        pruned = self._pruned(models[0]) if models else None
        return [pruned, *models] if pruned and self.is_sound(pruned.term) else models

    def fitted(self, term: Term, rows: Rows, tries: int) -> Term:
        """The tree simplified, with its constants and its scaling fitted to rows from the table's start."""
        term = self._simplified(term)
        self.tape.stop, slope, intercept = len(rows.target), 1.0, 0.0
        if term.size <= MAX_NODES and record(self.tape, self.store.add(term)):
            fit_constants(self.tape, max(2, min(tries, FIT_WORK // (3 * term.size * self.tape.stop))), 1e-6)
            self.store.reserve(MAX_NODES)
            term, slope, intercept = self.store.term(rebuild(self.tape)), self.tape.slope, self.tape.intercept
        elif self.problem.scaling:
            slope, intercept, _ = scale(self.values(term, rows), rows.target, True)
        if not self.problem.scaling or not math.isfinite(slope + intercept):
            return term
        intercept *= abs(intercept) > self.problem.tolerance / 1000
        scaled = Term("add", [Term("mul", [number(slope), term]), number(intercept)])
        return self._simplified(scaled) if slope else number(intercept)

    def _simplified(self, term: Term) -> Term:
        """Simpler, if that keeps to the user's grammar."""
        if term.size > MAX_NODES:
            return term
        simpler = simplify(term, self.problem.functions)
        # Scaling stands outside the grammar.
        inner = [simpler]
        for _ in range(2 * self.problem.scaling):
            last = inner[-1]
            if last.name in ("add", "sub", "mul") and any(each.value is not None for each in last.children):
                inner.append(min(last.children, key=lambda each: each.value is not None))
        fits = any(each in self.problem.language for each in inner) or simpler.value is not None
        return simpler if fits and simpler.size <= term.size + 4 else term

    def _judged(self, term: Term) -> Model:
        training = len(self.training.target)
        misses = self.values(term, self.judged) - self.judged.target
        trained = _root_mean_square(misses[:training])
        spared = len(misses) - training
        if trained <= self.problem.tolerance:
            term = self._shortened(term)
        held_out = _root_mean_square(misses[training:]) if spared else trained
        # A few held-out rows can flatter a formula, so the training rows have an equal say.
        error = math.hypot(trained, held_out) / math.sqrt(2)
        if error > self.problem.tolerance:
            error *= POLE_FACTOR ** (self._has_pole(term) + self._runs_wild(term))
        node_cost = max(NODE_COST / len(misses), LEAST_NODE_COST)
        cost = 2 * math.log(max(error, self.problem.tolerance)) + node_cost * term.size
        return Model(term, trained, held_out, cost - 1000 * (error <= self.problem.tolerance))

    def _has_pole(self, term: Term) -> bool:
        divisions = [part for part in term.subterms() if part.children and part.name == "div"]
        # One pass per division would be slow on a very large tree, which is then taken to have one.
        return len(divisions) > 30 or any(
            np.ptp(np.sign(self.values(part.children[1], self.judged))) > 0 for part in divisions
        )

    def _runs_wild(self, term: Term) -> bool:
        values, low, high = (
            self.values(term, self.between),
            self.judged.target.min(),
            self.judged.target.max(),
        )
        return not np.all(np.abs(values - (low + high) / 2) <= (0.5 + MAX_OVERSHOOT) * (high - low))

    def is_sound(self, term: Term) -> bool:
        """Whether the formula is finite on every row, and does not rest on how its arithmetic is rounded."""
        if not math.isfinite(self.error(term, self.everything)):
            return False
        generator = np.random.default_rng(0)

        def nudged(part: Term, children: list[Term]) -> Term:
            same = Term(part.name, children, part.value)
            return Term("mul", [same, number(1 + generator.uniform(-1e-14, 1e-14))])

        values = self.values(term, self.judged)
        change = np.abs(self.values(term.fold(nudged), self.judged) - values)
        return bool(np.all(change <= 1e-8 * (np.abs(values) + self.problem.spread)))

    def _pruned(self, model: Model) -> Model:
        """The model less every part that does not earn its nodes."""
        tried: set[Term] = set()
        while model.term.size <= MAX_NODES and len(tried) < MAX_PRUNING_TRIES:
            for smaller in self._reductions(model.term):
                if smaller not in tried and len(tried) < MAX_PRUNING_TRIES:
                    tried.add(smaller)
                    rival = self._judged(self.fitted(smaller, self.training, 6))
                    if rival.term.size < model.term.size and rival.cost < model.cost:
                        model = rival
                        break
            else:
                break
        return model

    def _reductions(self, term: Term) -> Iterator[Term]:
        """The formula with one part replaced by an argument or its mean: those that change least first."""
        if not self.has_constants:
            return
        rows, options = self.training.part(slice(64)), []
        for part in term.subterms():
            if part.children and math.isfinite(mean := self.values(part, rows).mean()):
                options += [_replaced(term, part, new) for new in (number(mean), *part.children)]
        misfits = [scale(self.values(each, rows), rows.target, self.problem.scaling)[2] for each in options]
        yield from (options[place] for place in np.argsort(misfits, kind="stable")[:12])

    def final(self, term: Term) -> Term:
        """The chosen model fitted to every row."""
        refitted = self.fitted(term, self.everything, 30)
        options = [self._shortened(each) for each in (refitted, term)]
        errors = {each: self.error(each, self.everything) for each in (*options, term)}
        # Between solutions, a smaller error is only rounding.
        return min(errors, key=lambda each: (max(errors[each], self.problem.tolerance), each.size))

    def _shortened(self, term: Term) -> Term:
        """The formula with no more digits in its constants than the fit needs."""
        if term.size > MAX_NODES:
            return term
        allowed = max(self.error(term, self.judged) * (1 + 1e-6), self.problem.tolerance / 1000)
        for digits, style in itertools.product(range(1, 15), "fg"):
            short = _rounded(term, f".{digits}{style}")
            if self.error(short, self.judged) <= allowed:
                return _rounded(self._simplified(short), ".14g")
        return term


def _rounded(term: Term, layout: str) -> Term:
    return term.fold(
        lambda part, children: (
            Term(part.name, children) if part.value is None else number(float(format(part.value, layout)))
        )
    )


def _replaced(term: Term, old: Term, new: Term) -> Term:
    return term.fold(lambda part, children: new if part is old else Term(part.name, children, part.value))


def _root_mean_square(misses: Floats) -> float:
    """Infinite in place of NaN."""
    with np.errstate(all="ignore"):
        return float(np.fmin(np.sqrt(np.mean(misses * misses)), np.inf))
