"""How the numbers in a table's column were rounded."""

from decimal import Decimal
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats

# Arithmetic leaves errors of up to this share of the largest value.
PRECISION = 1e-14
# A number is long if it has more digits than this.
SHORT_DIGITS = 6
# Cells that all end before this decimal place, such as counts and prices, were not cut off there.
COARSEST_STEP = 1e-6
_SAMPLED = 100


class Precision(NamedTuple):
    """Short numbers and whole ones are taken to be exact."""

    digits: float  # the most that any has
    step: float  # the last decimal place, or the rounding error of a computed zero

    def rounding(self, cells: Floats) -> Floats:
        """The most that each was changed by, whether it was cut to a decimal place or to significant digits."""
        with np.errstate(divide="ignore"):
            last_places = 10 ** (np.floor(np.log10(np.abs(cells))) + 1 - self.digits)
        return np.asarray(np.maximum(last_places, self.step) / 2)


def precision_of(column: Floats) -> Precision:
    # The smallest cells show whether they were cut off at a fixed decimal place.
    sizes = np.unique(np.abs(column))
    shown = [*sizes[:_SAMPLED].tolist(), *sizes[:: 1 + len(sizes) // _SAMPLED].tolist()]
    cells = [Decimal(repr(each)).normalize().as_tuple() for each in shown]
    digits = max(len(each.digits) for each in cells)
    step = float(f"1e{min(int(each.exponent) for each in cells)}")
    # The cell nearest to zero may be what arithmetic left of one, as in sin(pi). The next shows the scale.
    zero_error = PRECISION * float(sizes[:2].max())
    if digits <= SHORT_DIGITS or step >= 1:
        return Precision(np.inf, zero_error)
    if step > COARSEST_STEP:
        return Precision(digits, zero_error)
    return Precision(digits, max(step, zero_error))
