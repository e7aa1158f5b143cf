"""Whether a formula that fits the rows can be trusted between them."""

import functools

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.regression.data import Data, root_mean_square
from mgp_logic.domains.regression.formulas import inputs_of, number
from mgp_logic.domains.regression.functions import FUNCTIONS
from mgp_logic.domains.regression.rows import Rows
from mgp_logic.domains.regression.search.scoring import ERRATIC_PENALTY, has_pole_or_oscillates
from mgp_logic.terms.term import Term

# How far a formula may leave the range of its values between rows, as a share of that range.
MAX_OVERSHOOT = 0.3
# How far it may swing beyond its values at two neighbouring rows, as a share of its spread.
MAX_SWING = 0.1
POINTS = 2000
NEIGHBOURS = 200
MAX_ROWS = 2000
MAX_CHECKED = 30
_RISKY = ("div", "pow", "log", "sin", "cos", "tan")
# These are zero where their first argument is.
_KEEP_ZEROS = ("div", "pow", "neg", "square", "sqrt", "abs")
_CODES = {each.name: code for code, each in enumerate(FUNCTIONS)}


class InterpolationCheck:
    def __init__(self, data: Data, rows: Rows):
        self.data = data
        self.rows = rows.part(slice(MAX_ROWS))

    def _values(self, term: Term, columns: FloatTable) -> Floats:
        return self.data.values(term, Rows(columns, columns[0], None))

    def penalty(self, term: Term) -> float:
        """How many times better than a smooth formula this one has to fit. It is 1 for a smooth one."""
        risky = [part for part in term.subterms() if part.children and part.name in _RISKY]
        # One pass per part would be slow on a very large tree, which is then taken to be erratic.
        is_erratic = len(risky) > MAX_CHECKED or any(map(self._is_erratic, risky))
        values = self.data.values(term, self.rows)
        levels = values
        between = self._values(term, self._between)
        with np.errstate(all="ignore"):
            if self.data.has_growing_errors:
                # A product of inputs that span decades is far larger between rows than on them.
                levels = np.arcsinh(values / self.data.spread)
                between = np.arcsinh(between / self.data.spread)
            low = levels.min()
            high = levels.max()
            reach = np.abs(between - (low + high) / 2).max() / (high - low) - 0.5
        if low == high or reach <= MAX_OVERSHOOT:
            overshoot = 1.0
        else:
            overshoot = float(np.fmin(2 + np.log1p(reach), 100))
        if is_erratic or self._swings(term, values):
            return overshoot * ERRATIC_PENALTY
        return overshoot

    def _is_erratic(self, part: Term) -> bool:
        first = self.data.values(part.children[0], self.rows)
        last = self.data.values(part.children[-1], self.rows)
        if has_pole_or_oscillates(_CODES[part.name], first, last):
            return True
        if part.name in ("div", "log"):
            return self._has_zero(part.children[-1])
        if part.name == "pow" and last[0] < 0:
            return self._has_zero(part.children[0])
        return False

    def _has_zero(self, term: Term) -> bool:
        """Whether one of its factors changes sign. A square would hide that in the values of the whole."""
        pending = [term]
        while pending:
            factor = pending.pop()
            if factor.children and factor.name == "mul":
                pending += factor.children
            elif factor.children and factor.name in _KEEP_ZEROS:
                pending.append(factor.children[0])
            elif factor.value is None and np.ptp(np.sign(self.data.values(factor, self.rows))) == 2:
                return True
        return False

    @functools.cached_property
    def _between(self) -> FloatTable:
        """Points on the lines between pairs of rows. An input with two values keeps to them."""
        generator = Stream(0, "between").generator()
        columns = self.rows.columns
        first, second = generator.integers(columns.shape[1], size=(2, POINTS))
        part = generator.random(POINTS)
        # Half of the points lie just by a zero of some input, if the line has one: that is where formulas blow up.
        chosen = generator.integers(len(columns), size=POINTS)
        start = columns[chosen, first]
        end = columns[chosen, second]
        crossing = (np.sign(start) * np.sign(end) < 0) & (np.arange(POINTS) % 2 == 0)
        part[crossing] = start[crossing] / (start - end)[crossing] * generator.normal(1, 1e-3, crossing.sum())
        return columns[:, first] + part * self._varies[:, None] * (columns[:, second] - columns[:, first])

    @functools.cached_property
    def _varies(self) -> Floats:
        return np.array([((row > row.min()) & (row < row.max())).any() for row in self.rows.columns])

    def _swings(self, term: Term, values: Floats) -> bool:
        """Whether it oscillates between rows and their nearest neighbours."""
        if not any(part.children and part.name in ("sin", "cos") for part in term.subterms()):
            return False
        columns = self.rows.columns
        used = columns[np.isin(self.data.inputs, inputs_of(term))]
        distances = np.zeros((min(NEIGHBOURS, len(values)), len(values)))
        for row in used:
            distances += ((row[:NEIGHBOURS, None] - row) / (np.ptp(row) or 1)) ** 2
        nearest = np.where(distances > 0, distances, np.inf).argmin(axis=1)
        start = columns[:, :NEIGHBOURS]
        ends = (values[:NEIGHBOURS], values[nearest])
        way = self._varies[:, None] * (columns[:, nearest] - start)
        between = np.array([self._values(term, start + part * way) for part in (0.21, 0.47, 0.76)])
        swings = np.abs(between - np.clip(between, np.minimum(*ends), np.maximum(*ends))).max(axis=0)
        spread = root_mean_square(values - values.mean())
        return bool(root_mean_square(swings) > MAX_SWING * spread or swings.max() > spread)

    def is_stable(self, term: Term) -> bool:
        """Whether its values do not rest on how its arithmetic is rounded."""
        generator = np.random.default_rng(0)

        def nudged(part: Term, children: list[Term]) -> Term:
            same = Term(part.name, children, part.value)
            is_whole = part.value is not None and part.value % 1 == 0
            if is_whole:
                return same
            return Term("mul", [same, number(1 + generator.uniform(-1e-14, 1e-14))])

        values = self.data.values(term, self.rows)
        with np.errstate(invalid="ignore"):
            change = np.abs(self.data.values(term.fold(nudged), self.rows) - values)
        # A column far from zero, such as a timestamp, costs any formula some digits.
        used = self.rows.columns[np.isin(self.data.inputs, inputs_of(term))]
        offsets = [np.abs(column).max() / np.ptp(column) for column in used if np.ptp(column)]
        allowed = max(1e-8, 1e-13 * max(offsets, default=0))
        # A row may lie exactly on a condition's threshold, or on a root's zero.
        is_sharp = any(part.name in ("where", "sqrt", "pow") for part in term.subterms())
        most_changed = 0.25 if is_sharp else 0.0
        is_changed = ~(change <= allowed * (np.abs(values) + self.data.spread))
        return bool(is_changed.mean() <= most_changed)
