"""What a finished model costs.

A model's cost is in units of deviance: twice the negative log likelihood of the rows, and a price for each
thing that the formula says. Terms that the search had to find cost more than those of a linear model.
"""

import functools
import math
import operator
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.data import Data
from mgp_logic.domains.regression.finishing.fitting import Fitter
from mgp_logic.domains.regression.finishing.interpolation import InterpolationCheck
from mgp_logic.domains.regression.numerics.table import OwnFunctions
from mgp_logic.domains.regression.verdict import Verdict
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Limits
from mgp_logic.terms.term import Term

# A node outside the linear part costs this, or this share of the squared error if that is more.
NODE_PRICE = 3.0
LEAST_NODE_SHARE = 0.002
# A coefficient has to be three standard errors from 0 or 1 where ten such, or one per input, lose at most this R².
# Elsewhere one is enough, since many weak terms add up. Other constants always need two.
LEAST_CONSTANT_PRICE = 1.0
MOST_CONSTANT_PRICE = 9.0
SPARE_R_SQUARED = 0.01
LEAST_OTHER_PRICE = 4.0
BARE_TERM_PRICE = 0.9
# A digit that cancels costs as much as so many nodes, and so does a constant that needs a dimension.
NODES_PER_DIGIT = 1.0
NODES_PER_CLASH = 1.0
EXACT_BONUS = 1e6
MAX_FITTING_ROWS = 2000
MAX_JUDGING_ROWS = 4000


class Model(NamedTuple):
    """A formula fitted to the training rows."""

    node: int
    cost: float


COST = operator.attrgetter("cost")


class Judge:
    def __init__(
        self,
        verdict: Verdict,
        data: Data,
        language: Language,
        scaling: bool,
        own: OwnFunctions,
        limits: Limits,
    ):
        """`data` is the verdict's, with the weights for fitting."""
        self.verdict = verdict
        self.data = data
        self.limits = limits
        split = data.split
        self.training = min(split.training, MAX_FITTING_ROWS)
        held_out = np.arange(split.training, min(len(split.rows.target), split.training + MAX_JUDGING_ROWS))
        self.rows = split.rows.part(np.concatenate((np.arange(self.training), held_out)))
        self._plain_rows = verdict.data.split.rows.part(np.concatenate((np.arange(self.training), held_out)))
        self.fitter = Fitter(data, self.rows, language, scaling, own, limits.max_size)
        self.interpolation = InterpolationCheck(data, self.rows)
        self.whole_error = functools.lru_cache(16)(
            functools.partial(verdict.data.error_of, rows=verdict.data.rows)
        )
        self.effective_rows = 0.0
        self.constant_price = LEAST_CONSTANT_PRICE
        # Where there are about as many inputs as rows, some of them fit by chance.
        inputs_per_row = min(len(data.inputs) / len(self.rows.target), 1)
        self.choosing_price = 4 * math.log(len(data.inputs)) * inputs_per_row**3

    def _set_prices(self, nodes: list[int]) -> None:
        data = self.data
        self.effective_rows = data.evidence_in(self.rows)
        self.constant_price = LEAST_CONSTANT_PRICE
        best = min(map(self._judged, nodes), key=COST, default=None)
        if best is None:
            return
        error = self.fitter.error(best.node)
        if not 0 < error < math.inf:
            return
        if data.loss == "squared" and error > data.tolerance and not data.expects_counts:
            # Where a few rows have most of the error, they are the evidence. Low counts only look that way.
            squares = self._weighted(self._squared_residuals(best.node, error))
            self.effective_rows *= float(np.clip(4 * squares.mean() ** 2 / np.mean(squares**2), 0.25, 1))
        r_squared_per_input = SPARE_R_SQUARED / min(len(data.inputs), 10)
        signal_to_noise = min(data.baseline / error, 1e6)
        spare = r_squared_per_input * self.effective_rows * signal_to_noise**2
        self.constant_price = min(LEAST_CONSTANT_PRICE + spare, MOST_CONSTANT_PRICE)

    def _squared_residuals(self, node: int, unit: float) -> Floats:
        return ((self.fitter.values(node) - self.rows.target) / unit) ** 2

    def _weighted(self, values: Floats) -> Floats:
        if self.rows.weights is None:
            return values
        return values * self.rows.weights

    def _deviance(self, error: float) -> float:
        if self.data.loss == "logistic":
            return self.effective_rows * error * error
        return 2 * self.effective_rows * math.log(max(error, self.data.tolerance) / self.data.baseline)

    @property
    def _node_price(self) -> float:
        return max(NODE_PRICE, LEAST_NODE_SHARE * self.effective_rows)

    def _price(self, node: int, is_exact: bool = False) -> float:
        parts = self.fitter.complexity(node)
        if is_exact:
            # An exact law is what it is, so this only settles a tie between its forms.
            parts = parts._replace(cancelled_digits=min(parts.cancelled_digits, 0.5))
        price = self.constant_price * parts.coefficients + BARE_TERM_PRICE * parts.bare_terms
        price += self.choosing_price * (parts.coefficients + parts.bare_terms)
        price += max(self.constant_price, LEAST_OTHER_PRICE) * (parts.intercepts + parts.other_constants)
        constants = parts.intercepts + parts.coefficients + parts.other_constants
        if parts.other_nodes and constants > max(len(self.rows.target) - 2, 2):
            # Some formula with that many constants fits any such rows.
            return math.inf
        nodes = (
            parts.other_nodes
            + parts.cancelled_digits * NODES_PER_DIGIT
            + parts.unit_clashes * NODES_PER_CLASH
        )
        return price + self._node_price * nodes + 0.01 * self.fitter.size(node)

    def _is_exact(self, node: int, error: float) -> bool:
        return error <= self.data.tolerance and self.verdict.is_exact(
            self.fitter.store.term(node), self._plain_rows
        )

    def _judged(self, node: int) -> Model:
        error = self.fitter.error(node)
        if self.fitter.size(node) > self.limits.max_size or error == math.inf:
            return Model(node, math.inf)
        is_exact = self._is_exact(node, error)
        return Model(node, self._deviance(error) + self._price(node, is_exact) - EXACT_BONUS * is_exact)

    def _leaders(self, models: list[Model], count: int) -> list[Model]:
        """The cheapest after the interpolation penalty. That is slow to measure, so `models` come cheapest first."""
        leaders: list[Model] = []
        for model in models:
            if model.cost == math.inf or (len(leaders) >= count and model.cost >= leaders[count - 1].cost):
                break
            term = self.fitter.store.term(model.node)
            error = self.fitter.error(model.node)
            if self.interpolation.is_stable(term) and self._can_serve(term):
                if error <= self.data.tolerance:
                    penalty = 1.0
                else:
                    penalty = self.interpolation.penalty(term)
                extra = self._deviance(error * penalty) - self._deviance(error)
                leaders.append(Model(model.node, model.cost + extra))
                leaders.sort(key=COST)
        return leaders[:count]

    def _can_serve(self, term: Term) -> bool:
        """It has to be defined on every row, and to expect no negative count."""
        if self.data.expects_counts and self.data.values(term, self.data.rows).min() < 0:
            return False
        return self.whole_error(term) < math.inf
