"""What a run on a table reports: the chosen formula, the front, and what is known about both."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.domains.regression.data import root_mean_square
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
    verdict = chooser.verdict
    data = verdict.data
    entries = [_entry(chooser, *each) for each in dict(choice.others).items() if each[0] != choice.best]
    best = _entry(chooser, choice.best, choice.held_out_error)._replace(
        error=chooser.whole_error(choice.best)
    )
    is_exact = best.weighted <= chooser.data.tolerance
    kept = _front_of(best, entries, chooser)
    chosen = kept.index(best)
    front = [entry._replace(term=chooser.writer.written(entry.term)) for entry in kept]
    # Names and units add nodes, so an entry may now be no smaller than the next.
    front = _front_of(front[chosen], front[:chosen] + front[chosen + 1 :], chooser)
    best = next(entry for entry in front if entry[1:] == best[1:])
    details: dict[str, Any] = {}
    if data.loss != "logistic":
        details["r_squared"] = data.r_squared(best.term)
    if choice.held_out_error is not None:
        details["held_out_error"] = choice.held_out_error
    details["loss"] = data.named_loss
    if data.named_loss == "auto":
        details["loss"] = noise.loss if noise and not is_exact else "squared"
    if noise and noise.power and not is_exact:
        details["noise"] = _noise_of(chooser, noise, best.term)
    details |= {
        "constants": chooser.writer.constants(choice.best),
        "linear_model": _linear_model(chooser),
        "choice": {"entry": front.index(best), "cost": choice.cost},
        "protected_formula": format_arithmetic(best.term, True, data.has_pi_column),
        "front": [
            {"size": term.size, "error": error, "held_out_error": held_out, "formula": write(term)}
            for term, error, _, held_out in front
        ],
    }
    champions = [Champion(each.term, each.error, fitness_of(each.weighted)) for each in front]
    return verdict.answer(best.term, best.error, champions, details)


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


def _noise_of(chooser: Chooser, noise: Noise, term: Term) -> dict[str, Any]:
    """A miss is about `scale * hypot(value, floor) ** power`."""
    data = chooser.verdict.data
    sample = data.split.rows
    values = data.values(term, sample)
    scale = root_mean_square((values - sample.target) / noise.scales(values), sample.weights)
    return {
        "scale": scale,
        "power": noise.power,
        "floor": noise.floor,
        "was_noticed": data.named_loss == "auto",
    }


def _linear_model(chooser: Chooser) -> dict[str, float | None] | None:
    """The errors of a linear model of all inputs, which is fitted as the front's entries are."""
    rows = chooser.rows
    if len(rows.columns) > MAX_LINEAR_INPUTS:
        return None
    data = chooser.data
    training = rows.part(slice(chooser.training))
    fit = data.fit_of(training)
    free = np.zeros(len(rows.columns))
    target = training.target
    weights = training.weights
    for _ in range(1 if data.loss == "squared" else _LINEAR_ROUNDS):
        coefficients, _ = stepwise(training.columns, target, weights, free, free, 1)
        if not fit_line(fit, coefficients @ training.columns, LINE) < math.inf:
            return None
        if not fit.is_plain:
            target = fit.response.copy()
            weights = fit.working.copy()
    plain = chooser.verdict.data
    values = (fit.slope * coefficients @ plain.split.rows.columns + fit.intercept) * data.unit
    held_out = chooser.held_out_error((fit.slope * coefficients @ rows.columns + fit.intercept) * data.unit)
    return {"error": plain.error(values, plain.split.rows), "held_out_error": held_out}
