"""Whether a formula solves a table. The search, the final choice and a reopened run all ask here."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.data import Data, root_mean_square
from mgp_logic.domains.regression.formulas import inputs_of, terms_of
from mgp_logic.domains.regression.precision import PRECISION, SHORT_DIGITS, precision_of
from mgp_logic.domains.regression.rows import Rows
from mgp_logic.problems.problem import Answer, Champion
from mgp_logic.terms.term import Term

# A row is right if the formula misses by at most this share of its value.
ROW_TOLERANCE = 1e-6
# Where a formula crosses zero, the last digits of its constants shift it along an input by up to this share.
INPUT_TOLERANCE = 1e-12
# Past this size, each few nodes ask for a tenfold better fit from a solution: large formulas can mimic any curve.
PLAIN_SIZE = 25
NODES_PER_DIGIT = 3.0
MAX_DIGITS = 4.0
# A constant with more digits than this may be fitted. The last one of a look-alike needs only five or six.
FITTED_DIGITS = 4
# One such constant per input is free, and so are a few more. Each further one asks for more digits of fit.
FREE_CONSTANTS = 1
DIGITS_PER_CONSTANT = 2
# Where the cells' rounding hides those digits, it excuses this many constants.
EXCUSED_CONSTANTS = 3
# No formula solves fewer distinct rows, and no row counts more often.
MIN_ROWS = 3
# A few constants are confirmed by a few spare values, unless all values are short enough to match by chance.
FEW_CONSTANTS = 3
SPARE_VALUES = 2
CHANCE_DIGITS = 2
MAX_NOISE_ROWS = 2000
_SAMPLED = 100


def _constants_of(term: Term) -> set[float]:
    return {abs(part.value) for part in term.subterms() if part.value is not None} - {0, 1, math.pi}


def _count_long(numbers: Iterable[float], digits: int = SHORT_DIGITS) -> int:
    return sum(value != float(f"{value:.{digits}g}") for value in numbers)


class Verdict:
    def __init__(self, data: Data):
        self.data = data
        self.sample = data.split.rows
        self._input_precision = functools.cache(lambda place: precision_of(data.rows.columns[place]))
        self._target_precision = precision_of(data.rows.target)
        # A little over half of the last decimal place, since the constants were fitted to rounded values too.
        self._target_rounding = 0.6 * self._target_precision.step
        sizes = np.abs(self.sample.target[self.sample.target != 0])
        if not len(sizes):
            sizes = np.array([data.floor / ROW_TOLERANCE])
        # A value of zero has no size of its own, so its residual is judged by the smallest other value.
        self._least_size = float(sizes.min())
        # No rounding excuses a larger residual on a small row.
        self.most_rounding = ROW_TOLERANCE * float(np.median(sizes)) + self._target_rounding

    def is_exact(self, term: Term, rows: Rows) -> bool:
        """Whether it fits these rows up to rounding, as a whole and one by one."""
        values = self.data.values(term, rows)
        is_close = self.data.miss(values, rows) <= self._allowed_by_size(term)
        return is_close and self._wrong_row(term, values, rows) is None

    def is_solution(self, term: Term) -> bool:
        """Whether it is exact on every row, and better than so many constants could make any formula."""
        return self._has_rows(self._rows_needed(term)) and self._fault(term) is None

    def ends_search(self, term: Term) -> bool:
        """Whether it is a solution, or lacks only more rows, which no search can supply.

        A formula with a constant for each row would fit any rows, so the search goes on past it.
        """
        has_spare_row = self._has_rows(len(_constants_of(term)) + 1)
        return (has_spare_row or not self._has_rows(MIN_ROWS)) and self._fault(term) is None

    def answer(self, best: Term, error: float, front: Sequence[Champion], details: dict[str, Any]) -> Answer:
        """Where the error looks like that of a solution and the verdict differs, the details say why."""
        objection = self._objection(best)
        details = {key: value for key, value in details.items() if key != "why_not_solved"}
        if objection and self._miss(best, error) <= self.data.tolerance:
            details["why_not_solved"] = objection
        return Answer(best, error, objection is None, front, details)

    def _miss(self, term: Term, error: float) -> float:
        data = self.data
        if data.named_loss in ("relative", "poisson", "own"):
            return data.miss(data.values(term, data.rows), data.rows)
        return error

    def _objection(self, term: Term) -> str | None:
        needed = self._rows_needed(term)
        fault = self._fault(term)
        if fault or self._has_rows(needed):
            return fault
        return (
            f"the formula fits every row, but it takes {needed} distinct rows to rule out chance, "
            f"and the table has {self._counted_rows}; add rows with other inputs"
        )

    def _rows_needed(self, term: Term) -> int:
        """Two for each constant and three for a long one, unless a few values with more digits confirm them."""
        constants = _constants_of(term)
        needed = 2 * len(constants) + _count_long(constants)
        values = set(self.sample.target[:_SAMPLED].tolist())
        has_spare_values = len(constants) <= min(FEW_CONSTANTS, len(values) - SPARE_VALUES)
        if has_spare_values and _count_long(values, CHANCE_DIGITS):
            needed = len(constants) + SPARE_VALUES
        return max(needed, MIN_ROWS)

    def _has_rows(self, count: int) -> bool:
        return len(np.unique(self.sample.target[: 10 * count])) >= count or self._counted_rows >= count

    @functools.cached_property
    def _counted_rows(self) -> int:
        """The distinct ones. Categories have no values between them to be wrong on, so there copies count too."""
        rows = self.sample
        table = np.vstack([rows.columns, rows.target]).T
        _, groups = np.unique(table, axis=0, return_inverse=True)
        copies = np.bincount(groups.ravel(), rows.weights)
        if np.isin(rows.columns, (0, 1)).all():
            return int(copies.clip(1, MIN_ROWS).sum())
        return len(copies)

    def _fault(self, term: Term) -> str | None:
        """Why the formula is not exact, or None if it is."""
        rows = self.data.rows
        values = self.data.values(term, rows)
        error = self.data.miss(values, rows)
        if not error <= self.data.tolerance:
            return "its error is more than rounding"
        wrong = self._wrong_row(term, values, rows)
        if wrong is not None:
            return f"the formula gives {values[wrong]:.9g} where the table has {rows.target[wrong]:.9g}"
        if error > min(self._allowed_by_size(term), self._allowed_by_constants(term)):
            return "a formula of this size, with these constants, could fit any smooth curve as closely"
        return None

    def _allowed_by_size(self, term: Term) -> float:
        size = sum(each.size for each in terms_of(term))
        digits = min(max(size - PLAIN_SIZE, 0) / NODES_PER_DIGIT, MAX_DIGITS)
        return float(max(self.data.tolerance * 0.1**digits, self.data.floor))

    def _allowed_by_constants(self, term: Term) -> float:
        data = self.data
        extra = _count_long(_constants_of(term), FITTED_DIGITS) - len(inputs_of(term))
        if extra <= FREE_CONSTANTS:
            return data.tolerance
        # The last digits of the cells keep even the true law from fitting.
        rows = self.sample.part(slice(MAX_NOISE_ROWS))
        noise = self._input_uncertainty(term, rows, PRECISION) + self._target_precision.rounding(rows.target)
        most_excused = data.tolerance * 0.1 ** (extra - EXCUSED_CONSTANTS)
        excused = min(root_mean_square(noise, rows.weights), most_excused)
        digits = DIGITS_PER_CONSTANT * (extra - FREE_CONSTANTS)
        return max(data.tolerance * 0.1**digits, data.floor, excused)

    def _wrong_row(self, term: Term, values: Floats, rows: Rows) -> int | None:
        """One that the formula misses by more than rounding explains."""
        sizes = np.maximum(np.abs(rows.target), self._least_size * (rows.target == 0))
        excess = np.abs(values - rows.target) - ROW_TOLERANCE * sizes
        if excess.max() > self.most_rounding:
            return int(excess.argmax())
        doubtful = np.flatnonzero(excess > self._target_rounding)
        if not len(doubtful):
            return None
        excess = excess[doubtful] - self._input_uncertainty(term, rows.part(doubtful), INPUT_TOLERANCE)
        if excess.max() > self._target_rounding:
            return int(doubtful[excess.argmax()])
        return None

    def _input_uncertainty(self, term: Term, rows: Rows, share: float) -> Floats:
        """How far each value moves if the inputs are rounded, and off by a share besides.

        Only the inputs move, so that a formula gains nothing from large parts that cancel.
        """
        values = self.data.values(term, rows)
        uncertainty = np.zeros(len(values))
        moved = rows._replace(columns=rows.columns.copy())
        for place in map(self.data.inputs.index, inputs_of(term)):
            cells = rows.columns[place]
            step = share * np.abs(cells) + self._input_precision(place).rounding(cells)
            changes = []
            for sign in 1, -1:
                moved.columns[place] = cells + sign * step
                changes.append(np.abs(self.data.values(term, moved) - values))
            moved.columns[place] = cells
            # A jump lies on one side only, and excuses nothing.
            uncertainty += np.nan_to_num(np.fmin(*changes), posinf=0)
        return uncertainty
