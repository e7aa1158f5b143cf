"""From the search's front to finished models, and the choice among them on held-out rows."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.formulas import evaluate, number
from mgp_logic.domains.regression.functions import FUNCTIONS, codes_of
from mgp_logic.domains.regression.least_squares import scale
from mgp_logic.domains.regression.rows import Rows, points_between
from mgp_logic.domains.regression.scoring import POLE_FACTOR
from mgp_logic.domains.regression.simplifying import simplify
from mgp_logic.domains.regression.tape import MAX_NODES, Tape, fit_constants, rebuild, record
from mgp_logic.problems.problem import Champion
from mgp_logic.terms.names import input_name
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    from mgp_logic.domains.regression.problem import Regression

# Each node must lower the squared error by the share NODE_COST / rows, and at least by LEAST_NODE_COST.
NODE_COST, LEAST_NODE_COST = 2.5, 0.002
# How far a model may leave the range of the values between rows, as a share of that range.
MAX_OVERSHOOT = 0.3
HELD_OUT_WEIGHT = 0.7
MAX_CANDIDATES = 40
MAX_FITTING_ROWS, MAX_JUDGING_ROWS = 2000, 10_000
# For the last fit and the front's errors. More would keep a run from ending soon after Ctrl-C.
MAX_FINAL_ROWS = 100_000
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
        self.final_rows = Rows(*(each[..., :MAX_FINAL_ROWS] for each in split.rows))
        self.whole_error = functools.lru_cache(16)(lambda term: self.error(term, split.rows))
        fitted = min(split.training, MAX_FITTING_ROWS)
        spared = np.arange(split.training, min(len(problem.values), split.training + MAX_JUDGING_ROWS))
        self.training = split.rows.part(slice(fitted))
        self.judged = split.rows.part(np.concatenate((np.arange(fitted), spared)))
        self.between = points_between(self.judged, 2000)
        self.store = Store({*problem.language.symbols, *FUNCTIONS, number(0).symbol})
        codes = codes_of(self.store.symbols, problem.leaves)
        self.tape = Tape(self.store, codes, *split.rows, problem.scaling)
        self.has_constants = number(0).symbol in problem.language.symbols

    def values(self, term: Term, rows: Rows) -> Floats:
        return evaluate(term, dict(zip(self.problem.inputs, rows.columns, strict=True)), len(rows.target))

    def error(self, term: Term, rows: Rows) -> float:
        return _root_mean_square(self.values(term, rows) - rows.target)

    def candidates(self, front: Sequence[Champion]) -> list[Model]:
        """A model for a constant and each tree, or for those that gain most on the one before. The choice is first."""
        errors = np.maximum([each.error for each in front], self.problem.tolerance)
        kept_shares = np.append(0, errors[1:] / errors[:-1])
        places = np.sort(np.argsort(kept_shares, kind="stable")[:MAX_CANDIDATES])
        trees = [front[place].term for place in places] + [number(1)] * self.problem.scaling
        models = [self._judged(self.fitted(tree, self.training, 30)) for tree in trees]
        models = sorted((each for each in models if each.cost < math.inf), key=lambda each: each.cost)
        while models and not self.is_sound(models[0].term):
            del models[0]
        pruned = self._pruned(models[0]) if models else None
        return [pruned, *models] if pruned and self.is_sound(pruned.term) else models

    def fitted(self, term: Term, rows: Rows, tries: int) -> Term:
        """The tree simplified, with its constants and its scaling fitted to rows from the table's start."""
        layers = self._layers(self._simplified(term))
        term = next((each for each in reversed(layers) if each in self.problem.language), layers[-1])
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
        return simpler if simpler.size <= term.size + 4 and self._is_allowed(simpler) else term

    def _layers(self, term: Term) -> list[Term]:
        """The formula, and what is left as each layer of scaling comes off."""
        layers = [term]
        while self.problem.scaling and term.name in ("add", "sub", "mul") and term.children:
            varying = [child for child in term.children if child.value is None]
            if len(varying) != 1:
                break
            layers.append(term := varying[0])
        return layers

    def _is_allowed(self, term: Term) -> bool:
        """Scaling stands outside the grammar."""
        is_mean = self.problem.scaling and term.value is not None
        return is_mean or any(each in self.problem.language for each in self._layers(term))

    def _judged(self, term: Term) -> Model:
        training = len(self.training.target)
        misses = self.values(term, self.judged) - self.judged.target
        trained = _root_mean_square(misses[:training])
        spared = len(misses) - training
        if trained <= self.problem.tolerance:
            term = self._shortened(term)
        held_out = _root_mean_square(misses[training:]) if spared else trained
        # A few held-out rows can flatter a formula, so the training rows have some say.
        error = math.sqrt(HELD_OUT_WEIGHT * held_out * held_out + (1 - HELD_OUT_WEIGHT) * trained * trained)
        if error > self.problem.tolerance:
            error *= POLE_FACTOR ** self._has_pole(term) * self._wildness(term)
        node_cost = max(NODE_COST / len(misses), LEAST_NODE_COST)
        cost = 2 * math.log(max(error, self.problem.tolerance)) + node_cost * term.size
        return Model(term, trained, held_out, cost - 1000 * (error <= self.problem.tolerance))

    def _has_pole(self, term: Term) -> bool:
        divisions = [part for part in term.subterms() if part.children and part.name == "div"]
        # One pass per division would be slow on a very large tree, which is then taken to have one.
        return len(divisions) > 30 or any(
            np.ptp(np.sign(self.values(part.children[1], self.judged))) > 0 for part in divisions
        )

    def _wildness(self, term: Term) -> float:
        """1 for a formula that stays near the range of the values between the rows, and up to 100."""
        low, high = self.judged.target.min(), self.judged.target.max()
        with np.errstate(all="ignore"):
            reach = np.abs(self.values(term, self.between) - (low + high) / 2).max() / (high - low) - 0.5
        return 1.0 if reach <= MAX_OVERSHOOT else float(np.fmin(2 + np.log1p(reach), 100))

    def is_sound(self, term: Term) -> bool:
        """Whether the formula is finite on every row, and does not rest on how its arithmetic is rounded."""
        if not math.isfinite(self.whole_error(term)):
            return False
        generator = np.random.default_rng(0)

        def nudged(part: Term, children: list[Term]) -> Term:
            same = Term(part.name, children, part.value)
            return Term("mul", [same, number(1 + generator.uniform(-1e-14, 1e-14))])

        values = self.values(term, self.judged)
        change = np.abs(self.values(term.fold(nudged), self.judged) - values)
        # A column far from zero, such as a timestamp, costs any formula some digits.
        names = {input_name(part.name) for part in term.subterms() if not part.children}
        used = self.judged.columns[[name in names for name in self.problem.inputs]]
        offsets = [np.abs(column).max() / np.ptp(column) for column in used if np.ptp(column)]
        allowed = max(1e-8, 1e-13 * max(offsets, default=0))
        return bool(np.all(change <= allowed * (np.abs(values) + self.problem.spread)))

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
                # Two functions that undo each other have to go together.
                inner = [child.children[0] for child in part.children if len(child.children) == 1]
                options += [_replaced(term, part, new) for new in (number(mean), *part.children, *inner)]
        options = list(filter(self._is_allowed, options)) if len(self.problem.language.sorts) > 1 else options
        misfits = [scale(self.values(each, rows), rows.target, self.problem.scaling)[2] for each in options]
        yield from (options[place] for place in np.argsort(misfits, kind="stable")[:12])

    def final(self, term: Term) -> Term:
        """The chosen model fitted to the held-out rows too."""
        refitted = self.fitted(term, self.final_rows, 30)
        options = [self._shortened(each) for each in (refitted, term)]
        errors = {each: self.whole_error(each) for each in (*options, term)}
        # Between solutions, a smaller error is only rounding.
        return min(errors, key=lambda each: (max(errors[each], self.problem.tolerance), each.size))

    def _shortened(self, term: Term) -> Term:
        """The formula with no more digits in its constants than the fit needs."""
        if term.size > MAX_NODES:
            return term
        allowed = max(self.error(term, self.judged) * (1 + 1e-6), self.problem.tolerance / 1000)
        for digits, drops_tiny in itertools.product(range(1, 15), (True, False)):
            short = _rounded(term, digits, drops_tiny * 10.0**-digits)
            if self.error(short, self.judged) <= allowed:
                return _rounded(self._simplified(short), 14, 0)
        return term


def _rounded(term: Term, digits: int, least: float) -> Term:
    def combine(part: Term, children: list[Term]) -> Term:
        if part.value is None:
            return Term(part.name, children)
        return number(float(f"{part.value:.{digits}g}") if abs(part.value) >= least else 0)

    return term.fold(combine)


def _replaced(term: Term, old: Term, new: Term) -> Term:
    return term.fold(lambda part, children: new if part is old else Term(part.name, children, part.value))


def _root_mean_square(misses: Floats) -> float:
    """Infinite in place of NaN."""
    with np.errstate(all="ignore"):
        return float(np.fmin(np.sqrt(np.mean(misses * misses)), np.inf))
