"""What a run on a table reports: the chosen formula, the front, and what is known about both."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.data import Data, root_mean_square
from mgp_logic.domains.regression.finishing.choice import Chooser, ModelChoice
from mgp_logic.domains.regression.finishing.stepwise import stepwise
from mgp_logic.domains.regression.noise import Noise
from mgp_logic.domains.regression.numerics.losses import LINE, fit_line
from mgp_logic.domains.regression.text import format_arithmetic
from mgp_logic.problems.problem import Answer, Champion
from mgp_logic.terms.term import Term

# More inputs than this make a linear model too slow to be worth a comparison.
MAX_LINEAR_INPUTS = 300
_LINEAR_ROUNDS = 12
# A wild row misses by this many times as much as four rows in five do.
WILD_MISS = 6


class _Entry(NamedTuple):
    term: Term
    error: float  # as it is reported
    weighted: float  # as it was fitted
    held_out_error: float | None


def answer_of(
    chooser: Chooser,
    choice: ModelChoice,
    noise: Noise | None,
    write: Callable[[Term], str],
    fitness_of: Callable[[float], float],
) -> Answer:
    data = chooser.verdict.data
    front, best = _written_front(chooser, choice)
    details: dict[str, Any] = {}
    if data.loss != "logistic":
        details["r_squared"] = data.r_squared(best.term)
    if choice.held_out_error is not None:
        details["held_out_error"] = choice.held_out_error
    entries = [
        {
            "size": each.term.size,
            "error": each.error,
            "held_out_error": each.held_out_error,
            "formula": write(each.term),
        }
        for each in front
    ]
    linear, linear_values = _linear_model(chooser)
    details |= {
        "loss": data.named_loss.replace("auto", "squared"),
        "constants": chooser.writer.constants(choice.best),
        "linear_model": linear,
        "choice": {"entry": front.index(best), "cost": choice.cost},
        "protected_formula": format_arithmetic(best.term, True, "pi" in data.inputs),
        "front": entries,
    }
    if noise and noise.power and best.weighted > chooser.data.tolerance:
        sample = data.split.rows
        scales = noise.scales(data.values(best.term, sample))

        def weighted_error(values: Floats) -> float:
            return root_mean_square((values - sample.target) / scales, sample.weights)

        for entry, each in zip(entries, front, strict=True):
            entry["weighted_error"] = weighted_error(data.values(each.term, sample))
        if linear:
            linear["weighted_error"] = weighted_error(linear_values)
        scale = entries[front.index(best)]["weighted_error"]
        details["loss"] = noise.loss
        details["noise"] = {"scale": scale, **noise._asdict(), "was_noticed": data.named_loss == "auto"}
    if data.loss == "squared":
        details["rows"] = {"wild": _count_wild_rows(chooser.data, best.term)}
    champions = [Champion(each.term, each.error, fitness_of(each.weighted)) for each in front]
    return chooser.verdict.answer(best.term, best.error, champions, details)


def _written_front(chooser: Chooser, choice: ModelChoice) -> tuple[list[_Entry], _Entry]:
    """The front, and the chosen entry of it."""
    write = chooser.writer.written
    others = [_entry(chooser, *each) for each in dict(choice.others).items() if each[0] != choice.best]
    plain = _entry(chooser, choice.best, choice.held_out_error)
    others = [each for each in _front_of(plain, others, chooser) if each is not plain]
    term = write(choice.best)
    best = plain._replace(term=term, error=chooser.whole_error(term))
    # Names and units add nodes, so an entry may then be no smaller than the next.
    return _front_of(best, [each._replace(term=write(each.term)) for each in others], chooser), best


def _entry(chooser: Chooser, term: Term, held_out_error: float | None) -> _Entry:
    data = chooser.verdict.data
    values = data.values(term, data.split.rows)
    error = data.error(values, data.split.rows)
    return _Entry(term, error, chooser.data.miss(values, chooser.data.split.rows), held_out_error)


def _front_of(best: _Entry, others: list[_Entry], chooser: Chooser) -> list[_Entry]:
    """The chosen formula, and each other one that fits better than all smaller ones, with weights and without."""
    tolerance = chooser.data.tolerance
    has_own_loss = chooser.data.loss == "own"
    front: list[_Entry] = []
    for each in sorted([best, *others], key=lambda each: (each.term.size, each is not best, each.error)):
        # Between solutions, a smaller error is only rounding.
        is_better = each.weighted > tolerance or best.weighted > tolerance
        is_better &= each.term.size <= chooser.limits.max_size and each.error < math.inf
        if front:
            last = front[-1]
            is_better &= each.term.size > last.term.size and last.weighted > tolerance
            is_better &= each.error < last.error - 1e-6 * abs(last.error)
            is_better &= each.weighted < last.weighted or has_own_loss
        if each is best or is_better:
            front.append(each)
    return front


def _count_wild_rows(data: Data, term: Term) -> int:
    rows = data.split.rows
    misses = np.abs(data.values(term, rows) - rows.target)
    if rows.weights is not None:
        misses *= np.sqrt(rows.weights / rows.weights.mean())
    usual = max(float(np.quantile(misses, 0.8)), 1e-4 * data.spread)
    return int(np.count_nonzero(misses > WILD_MISS * usual))


def _linear_model(chooser: Chooser) -> tuple[dict[str, float | None] | None, Floats]:
    """The errors of a linear model of all inputs that is fitted to the training rows, and its values."""
    plain = chooser.verdict.data
    sample = plain.split.rows
    # Weights that were only noticed would handicap it, since its errors are reported without them.
    data = plain if plain.named_loss == "auto" else chooser.data
    training = data.split.rows.part(slice(chooser.training))
    if len(sample.columns) > MAX_LINEAR_INPUTS:
        return None, sample.target
    fit = data.fit_of(training)
    free = np.zeros(len(sample.columns))
    target = training.target
    weights = training.weights
    for _ in range(1 if data.loss == "squared" else _LINEAR_ROUNDS):
        coefficients, _ = stepwise(training.columns, target, weights, free, free, 1)
        if not fit_line(fit, coefficients @ training.columns, LINE) < math.inf:
            return None, sample.target
        if not fit.is_plain:
            target = fit.response.copy()
            weights = fit.working.copy()
    values, judged = (
        (fit.slope * coefficients @ rows.columns + fit.intercept) * data.unit
        for rows in (sample, chooser.rows)
    )
    return {"error": plain.error(values, sample), "held_out_error": chooser.held_out_error(judged)}, values
