"""How well the rows determine a formula's constants, and the shortest constants that they cannot tell from those."""

import math
from collections.abc import Iterator

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.domains.regression.data import TOLERANCE, root_mean_square
from mgp_logic.domains.regression.finishing.fitting import Fitter
from mgp_logic.domains.regression.finishing.naming import names_near
from mgp_logic.domains.regression.functions import NUMBER
from mgp_logic.domains.regression.numerics.dimensions import count_clashes
from mgp_logic.domains.regression.numerics.tape import BLOCK, backward, forward, loss_of, rebuild
from mgp_logic.domains.regression.numerics.tuning import PIN_ROUND_NUMBERS, is_pinned
from mgp_logic.domains.regression.precision import PRECISION

# In standard errors: how far a constant may move to a round number or a name, and how far by dropping digits.
ROUND_REACH = 2.5
NAME_REACH = 2.0
DIGIT_REACH = 0.2
# A round number or a name is taken only if one as simple would seldom lie as near by chance.
MOST_ROUND_CHANCE = 0.1
MOST_NAME_CHANCE = 0.03
# Short constants are evidence that an exact formula is no look-alike, so there chance must hardly ever make them.
MOST_EXACT_CHANCE = 1e-4
# Only a law has pi in it, and a law leaves less than this share of the spread unexplained, with so few constants.
LAW_ERROR = 0.15
LAW_CONSTANTS = 2
# A normal deviation is this many median misses. A robust loss then needs more rows than squares for the same precision.
_DEVIATION_PER_MEDIAN = 1.4826
_INEFFICIENCIES = {"absolute": 1.2533, "huber": 1.026, "own": 1.2533}
_CLEAN = 1e-6
# Constants that the rows cannot tell apart get errors that are this many times larger than those of any other.
_MOST_INFLATION = 1e11


class Constants:
    """A fitted formula's constants, judged on the first rows. While it is in use, the fitter's tape is its own.

    Attributes:
        places: Where on the tape the fitted ones stand. Those of 1 and round exponents are part of the form.
    """

    def __init__(self, fitter: Fitter, node: int, rows: int):
        data = fitter.data
        self._fitter = fitter
        self._node = node
        self._tape = tape = fitter.tape
        error = fitter.error(node)
        self.places: list[int] = []
        if error == math.inf or not fitter.record(node, rows):
            return
        loss_of(tape)
        self._numbers = np.flatnonzero(tape.codes[: tape.length] == NUMBER).tolist()
        self.places = [place for place in self._numbers if not is_pinned(tape, place, PIN_ROUND_NUMBERS)]
        if not self.places:
            return
        self._outputs = tape.outputs[: tape.rows].copy()
        is_close = data.loss != "logistic" and error < LAW_ERROR * data.baseline
        # A constant with a dimension depends on the choice of units.
        is_close &= not (data.units and count_clashes(tape))
        self._is_law = error <= data.tolerance or (is_close and len(self.places) <= LAW_CONSTANTS)
        self._weights = None
        if fitter.rows.weights is not None:
            self._weights = fitter.rows.weights[: tape.rows]
        # How far the values move, as a root mean square, when a constant moves by its standard error.
        count = data.evidence_in(data.split.rows)
        self._step = self._deviation(error) / math.sqrt(max(count - len(self.places), 1))
        if data.loss in _INEFFICIENCIES and self._step < _CLEAN * data.baseline:
            # All but the outliers lie on the formula, and what they miss by is the outliers' pull.
            self._step = max(self._step * math.sqrt(count), PRECISION * data.baseline)
        self._digit_reach = DIGIT_REACH
        # Wild outliers inflate the tolerance, but not a robust baseline.
        self._is_exact = error <= data.tolerance and (
            data.loss == "squared" or error <= TOLERANCE * data.baseline
        )
        if self._is_exact:
            least = max(data.floor, data.tolerance / 1e4)
            harmless = max(self._step / 10, least)
            self._step = max(error, least)
            self._digit_reach = harmless / self._step
        self._spreads = self._find_spreads()

    def _deviation(self, error: float) -> float:
        fitter = self._fitter
        loss = fitter.data.loss
        count = len(self._outputs)
        if loss == "logistic":
            variances = fitter.table.fit.working[:count].copy()
            share = variances.sum() / fitter.table.fit.weights[:count].sum()
            self._weights = variances
            return 1 / math.sqrt(share)
        if loss == "squared":
            return error
        misses = np.abs(self._outputs - fitter.rows.target[:count])
        return _DEVIATION_PER_MEDIAN * _INEFFICIENCIES[loss] * float(np.median(misses))

    def _find_spreads(self) -> FloatTable:
        """A row per constant, whose products with each other are the covariances."""
        tape = self._tape
        blocks = []
        for start in range(0, tape.rows, BLOCK):
            count = forward(tape, start)
            backward(tape, count, 1.0, False)
            blocks.append(tape.gradients[self.places, :count])
        with np.errstate(all="ignore"):
            slopes = np.hstack(blocks) / (self._step or 1e-300)
            if self._weights is not None:
                slopes *= np.sqrt(self._weights / self._weights.mean())
        slopes = np.nan_to_num(slopes).clip(-1e140, 1e140) / math.sqrt(tape.rows)
        lengths = np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-140)
        # With fewer rows than constants, these further columns keep the matrix square.
        padded = np.hstack([slopes / lengths, np.eye(len(slopes)) / _MOST_INFLATION])
        directions, sizes, _ = np.linalg.svd(padded, full_matrices=False)
        return np.asarray(directions / sizes / lengths)

    def standard_errors(self) -> list[float | None]:
        """For each constant in the formula's order, or None for one that is not fitted."""
        if not self.places:
            return []
        errors = dict(zip(self.places, np.linalg.norm(self._spreads, axis=1).tolist(), strict=True))
        return [errors.get(place) for place in self._numbers]

    def rounded(self) -> int:
        """Once a constant is rounded, the others move to make up for it, and are known better."""
        if not self.places:
            return self._node
        tape = self._tape
        spreads = self._spreads.copy()
        free = list(range(len(self.places)))
        moved = 0.0
        with np.errstate(all="ignore"):
            while free:
                numbers = tape.numbers[self.places]
                errors = np.linalg.norm(spreads, axis=1)
                # The least certain one comes first, since its rounding asks most of the others.
                index = max(free, key=lambda each: errors[each] / abs(numbers[each]))
                free.remove(index)
                along = spreads[index] / errors[index]
                follow = np.zeros(len(numbers))
                follow[free] = spreads[free] @ along / errors[index]
                moved = self._round_one(index, numbers, follow, float(errors[index]), moved)
                spreads -= np.outer(spreads @ along, along)
        short = rebuild(tape)
        return short if self._fitter.allows(short) else self._node

    def _round_one(self, index: int, numbers: Floats, follow: Floats, error: float, moved: float) -> float:
        """Returns how far the values have moved in all, in standard errors."""
        tape = self._tape
        value = float(numbers[index])
        for short, reach in self._short_forms(value, error):
            is_alone = self._is_exact and reach == self._digit_reach
            trial = numbers + follow * (short - value) * (not is_alone)
            trial[index] = short
            tape.numbers[self.places] = trial
            loss_of(tape)
            distance = root_mean_square(tape.outputs[: tape.rows] - self._outputs, self._weights) / self._step
            if distance <= math.hypot(moved, 1.05 * reach):
                return distance
        tape.numbers[self.places] = numbers
        return moved

    def _short_forms(self, value: float, error: float) -> Iterator[tuple[float, float]]:
        """The best first, each with its reach. More digits follow, for a fit that bends too much to be made up for."""
        if not 1e-300 < abs(value) < 1e300:
            return
        if self._is_exact and abs(value) <= ROUND_REACH * error:
            yield 0.0, ROUND_REACH
        decimals = [float(f"{value:.{digits}g}") for digits in range(1, 16)]
        first_place = 10.0 ** math.floor(math.log10(abs(value)))
        likely = []
        for digits, short in enumerate(decimals):
            chance = 2 * ROUND_REACH * error / first_place * 10**digits
            if chance < MOST_ROUND_CHANCE and abs(short - value) <= ROUND_REACH * error:
                likely.append((chance, short, ROUND_REACH))
        if self._is_law:
            for chance, name in names_near(abs(value), NAME_REACH * error):
                if chance < MOST_NAME_CHANCE:
                    likely.append((chance, math.copysign(name.value, value), NAME_REACH))
        for chance, short, reach in sorted(likely)[:2]:
            if chance < MOST_EXACT_CHANCE or not self._is_exact:
                yield short, reach
        for short in dict.fromkeys(decimals):
            if abs(short - value) <= self._digit_reach * error:
                yield short, self._digit_reach


def shortened(fitter: Fitter, node: int, rows: int) -> int:
    """The formula with no more digits in its constants than the first rows support."""
    return Constants(fitter, node, rows).rounded()
