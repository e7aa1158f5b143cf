"""A user's loss function, as the weighted squares that the kernels minimise."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.python_calls import PythonEntry, floats_at
from mgp_logic.errors import FitnessError, InputError

LossFunction = Callable[[Floats, Floats], Any]
FAILED = 1
# The share of a miss by which it is stretched, to find the slope of the loss.
_STRETCH = 1e-3
# In mean misses. A loss with a corner at zero would give smaller misses endless weight.
_LEAST_MISS = 0.02
# In units of the target. A smaller miss counts by its square, since the function's own rounding may hide it.
_EXACT = 1e-6


class OwnLoss:
    """It is shifted to be 0 for a perfect fit, and scaled to be about 1 for the mean."""

    def __init__(self, function: LossFunction, target: Floats, unit: float):
        self.function = function
        self._target = target
        self._unit = unit
        self._entry = PythonEntry(self._reweigh, 5, FAILED)
        self.address = self._entry.address
        try:
            perfect = self.losses(target, target)
            excess = self.losses(np.full(len(target), target.mean()), target) - perfect
        except Exception as error:
            raise InputError(
                "a loss takes the predicted and the observed values as arrays, and returns a loss for each row; "
                f"this one raised {error!r}"
            ) from error
        is_least_when_right = (
            excess.min() >= -1e-9 * np.abs(excess).max() and excess.any() == target.std().any()
        )
        if not (np.isfinite(excess).all() and is_least_when_right):
            raise InputError(
                "a loss must be finite on the table's values, and least where the prediction is right"
            )
        self._scale = float(excess.mean()) or 1.0

    def __reduce__(self) -> Any:
        return OwnLoss, (self.function, self._target, self._unit)

    def losses(self, predicted: Floats, observed: Floats) -> Floats:
        with np.errstate(all="ignore"):
            losses = np.asarray(self.function(predicted.copy(), observed.copy()), float)
        if losses.shape != observed.shape:
            raise ValueError(f"it returned {losses.size} values for {observed.size} rows")
        return losses

    def _reweigh(self, count: int, *addresses: int) -> int:
        """The predictions come in `response`. Each row's loss goes to `sizes`, and the next step's aim to the rest."""
        target, response, working, sizes = (floats_at(each, count) for each in addresses)
        observed = target * self._unit
        perfect = self.losses(observed, observed)

        def excess(misses: Floats) -> Floats:
            return (
                np.maximum(self.losses(observed + misses * self._unit, observed) - perfect, 0) / self._scale
            )

        with np.errstate(all="ignore"):
            misses = response - target
            lengths = np.abs(misses)
            sizes[:] = np.where(lengths < _EXACT, misses**2, excess(misses))
            probes = np.copysign(np.maximum(lengths, max(_LEAST_MISS * lengths.mean(), _EXACT)), misses)
            here = excess(probes)
            rise = (excess(probes * (1 + _STRETCH)) - here) / math.log1p(_STRETCH)
            # Where the loss is steeper than a square, a full step would overshoot.
            steepness = np.fmax(np.fmin(rise / here - 1, 10), 1)
            working[:] = np.fmax(rise * steepness / (2 * probes**2), 1e-12)
            response -= misses / steepness
        return 0

    def raise_failure(self) -> None:
        error = self._entry.take_exception()
        if error:
            raise FitnessError(f"the loss raised {error!r}; return NaN where it is undefined") from error
