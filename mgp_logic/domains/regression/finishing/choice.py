"""From the search's front to finished models, and the choice among them."""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.finishing.costs import COST, Judge, Model
from mgp_logic.domains.regression.finishing.fitting import Fitter
from mgp_logic.domains.regression.finishing.polynomials import monomial_of
from mgp_logic.domains.regression.finishing.rounding import shortened
from mgp_logic.domains.regression.finishing.stepwise import stepwise
from mgp_logic.domains.regression.finishing.writing import Writer
from mgp_logic.domains.regression.formulas import number, terms_of, written_with
from mgp_logic.domains.regression.numerics.losses import INTERCEPT, LINE, SLOPE
from mgp_logic.domains.regression.numerics.tape import BLOCK
from mgp_logic.problems.problem import Champion
from mgp_logic.terms.term import Term

FEW_ROWS = 40
WEAK_R_SQUARED = 0.001
# Unless a model has at most this share of the linear one's error, it must gain this many standard errors on it.
CLEAR_GAIN = 0.6
LEAST_STANDARD_ERRORS = 2.0
# A gain is checked without the row that has this share of it.
WILD_SHARE = 0.4
LEAST_WILD_ROWS = 12
MAX_WILD_ROWS = 3
MAX_CANDIDATES = 30
MAX_POLISHED = 3
MAX_DEGREE = 8
MAX_MONOMIALS = 130
MAX_TERM = 1e200
# A larger solution may be a polynomial in disguise.
SMALL_SOLUTION = 14
# Pruning one model may take this many fits, and this many rows times nodes in them.
MAX_PRUNING_FITS = 120
PRUNING_WORK = 6_000_000


class ModelChoice(NamedTuple):
    best: Term  # fitted to all rows
    held_out_error: float | None  # before that
    cost: float  # per row
    others: list[tuple[Term, float | None]]


class Chooser(Judge):
    _columns: dict[Term, Floats]

    @functools.cached_property
    def writer(self) -> Writer:
        """It fits the chosen formula to all the sample's rows."""
        rows = self.data.split.rows
        if len(self.rows.target) < len(rows.target):
            return Writer(self.fitter.on_rows(rows), self.verdict)
        return Writer(self.fitter, self.verdict)

    def choose(self, front: Sequence[Champion]) -> ModelChoice | None:
        """None if no formula is defined on every row. Where the search has a solution, so has the choice."""
        choice = self._cheapest(front)
        fittest = front[-1]
        if fittest.error:
            return choice
        if choice and self.verdict.is_solution(choice.best):
            return choice
        solution = self.solution_from(fittest.term)
        if solution is None:
            return choice
        # Where both lack only rows to confirm them, the cheaper one stands.
        if choice and self.verdict.ends_search(choice.best) and not self.verdict.is_solution(solution):
            return choice
        node = self.fitter.store.add(solution)
        held_out_error = self._held_out_error(node)
        cost = self._judged(node).cost / self.effective_rows
        others = choice.others if choice else []
        return ModelChoice(solution, held_out_error, cost, others)

    def solution_from(self, tree: Term) -> Term | None:
        """The search's tree as a finished formula, if that takes little work and the search may end with it."""
        fitter = self.fitter
        node = fitter.store.add(tree)
        for freedom in SLOPE, LINE, INTERCEPT, 0:
            fitted = fitter.fitted(node, None, freedom)
            if fitter.size(fitted) <= self.limits.max_size and fitter.error(fitted) <= self.data.tolerance:
                for term in fitter.store.terms([shortened(fitter, fitted, BLOCK), fitted]):
                    if self.interpolation.is_stable(term) and self.verdict.ends_search(term):
                        return term
            if not fitter.scaling:
                break
        return None

    def leader(self, front: Sequence[Champion]) -> Term | None:
        """The cheapest of the search's own formulas, without the work of polishing."""
        leaders = self._leaders(self._models(front), 1)
        if not leaders:
            return None
        return self.fitter.store.term(self.fitter.fitted(leaders[0].node))

    def _models(self, front: Sequence[Champion]) -> list[Model]:
        nodes: list[int] = []
        for tree in self._promising(front):
            node = self.fitter.store.add(tree)
            nodes += self.fitter.scalings(node, self.training)
            if self.data.expects_counts:
                # An intercept may take the smallest counts below zero.
                nodes.append(self.fitter.fitted(node, self.training, SLOPE))
        self._set_prices(nodes)
        return sorted(map(self._judged, nodes), key=COST)

    def _cheapest(self, front: Sequence[Champion]) -> ModelChoice | None:
        fitter = self.fitter
        self._columns = {}
        models = self._models(front)
        leaders, baselines = self._shortlist(models)
        polished = [self._polished(each.node) for each in leaders] + baselines
        trusted = []
        for model in polished + leaders[:1]:
            if all(self._beats_linear(model, baseline) for baseline in baselines):
                trusted.append(model)
        finalists = self._leaders(sorted(trusted, key=COST), 1) or leaders
        if not finalists:
            return None
        chosen = self._unpruned(self._without_wild_terms(finalists[0], [*baselines, *models]))
        rivals = [each for each in polished + models if each.cost < math.inf and each.node != chosen.node]
        short = [shortened(fitter, each.node, BLOCK) for each in rivals]
        others = [(fitter.store.term(each), self._held_out_error(each)) for each in short]
        best = self._final(chosen.node)
        return ModelChoice(best, self._held_out_error(chosen.node), chosen.cost / self.effective_rows, others)

    def _shortlist(self, models: list[Model]) -> tuple[list[Model], list[Model]]:
        """The models that are worth polishing, and the linear model that they must beat unless one is exact."""
        fitter = self.fitter
        leaders = self._leaders(models, MAX_POLISHED)
        is_exact = bool(leaders) and self._is_exact(leaders[0].node, fitter.error(leaders[0].node))
        baselines = []
        if not is_exact:
            baselines = [self._polished(each) for each in self._linear()]
            found: list[Term] = []
            for leader in leaders:
                found += terms_of(fitter.store.term(leader.node))
            leaders += map(self._judged, self._linear(found))
        if not leaders or baselines or fitter.size(leaders[0].node) > SMALL_SOLUTION:
            leaders += sorted(self._polynomials(), key=COST)[:1]
        return leaders, baselines

    def _promising(self, front: Sequence[Champion]) -> list[Term]:
        """A constant and the front's trees; or of a long front, those that gain most on the one before."""
        errors = np.maximum([each.error for each in front], self.data.tolerance)
        ratios = np.append(0, errors[1:] / errors[:-1])
        places = np.argsort(ratios, kind="stable")[:MAX_CANDIDATES]
        trees = [front[place].term for place in np.sort(places)]
        if self.fitter.scaling:
            trees.append(number(1))
        return trees

    def _without_wild_terms(self, model: Model, rivals: Sequence[Model]) -> Model:
        """A simpler rival, if the model beats that only by bending to one row."""
        fitter = self.fitter
        error = fitter.error(model.node)
        if (
            self.data.loss != "squared"
            or error <= self.data.tolerance
            or len(self.rows.target) < LEAST_WILD_ROWS
        ):
            return model
        own = self._weighted(self._squared_residuals(model.node, error))
        simpler = [
            each
            for each in rivals
            if each.cost < math.inf and self._price(each.node) < self._price(model.node)
        ]
        best = model
        best_saving = 0.0
        fitters: dict[int, Fitter] = {}
        for rival in simpler:
            gains = self._weighted(self._squared_residuals(rival.node, error)) - own
            row = int(gains.argmax())
            if gains[row] > WILD_SHARE * gains.sum() and (row in fitters or len(fitters) < MAX_WILD_ROWS):
                if row not in fitters:
                    fitters[row] = fitter.on_rows(self.rows.part(np.delete(np.arange(len(gains)), row)))
                saving = self._cost_on(fitters[row], model) - self._cost_on(fitters[row], rival)
                if saving > best_saving and self._leaders([rival], 1):
                    best = rival
                    best_saving = saving
        return model if best is model else self._polished(best.node)

    def _cost_on(self, other: Fitter, model: Model) -> float:
        node = other.tuned(other.store.add(self.fitter.store.term(model.node)))
        return self._deviance(other.error(node)) + self._price(model.node)

    def _unpruned(self, model: Model) -> Model:
        """A few rows cannot tell a weak term from none. There a linear model keeps all its terms, if they matter."""
        fitter = self.fitter
        count = len(self.rows.target)
        is_linear = fitter.size(model.node) > 1 and not fitter.complexity(model.node).other_nodes
        has_few_rows = 4 <= 2 * len(self.fitter.inputs) <= count < FEW_ROWS
        if is_linear and has_few_rows and self.data.loss == "squared":
            for whole in self._linear(prunes=False):
                pruned = fitter.error(fitter.fitted(model.node)) / self.data.baseline
                full = fitter.error(fitter.fitted(whole)) / self.data.baseline
                if pruned**2 - full**2 > WEAK_R_SQUARED:
                    return Model(whole, model.cost)
        return model

    def _beats_linear(self, model: Model, linear: Model) -> bool:
        """A small gain on the linear model must be spread over the rows, and not come from a few outliers."""
        fitter = self.fitter
        if self.data.loss != "squared" or self._price(model.node) <= self._price(linear.node):
            return True
        error = fitter.error(linear.node)
        if not CLEAR_GAIN * error < fitter.error(model.node) < math.inf:
            return True
        gains = self._squared_residuals(linear.node, error) - self._squared_residuals(model.node, error)
        gains = self._weighted(gains)
        return bool(gains.mean() * math.sqrt(len(gains)) > LEAST_STANDARD_ERRORS * gains.std())

    def _linear(self, others: Sequence[Term] = (), prunes: bool = True) -> Iterator[int]:
        """A stepwise linear model of the inputs, and of these other terms."""
        fitter = self.fitter
        terms = list(dict.fromkeys([*self.fitter.inputs, *others]))
        if not fitter.scaling or not terms:
            return
        for term in terms:
            if term not in self._columns:
                self._columns[term] = self.data.values(term, self.rows)
        terms = [term for term in terms if np.abs(self._columns[term]).max() < MAX_TERM]
        prices = np.array([self._node_price * (term not in self.fitter.inputs) * term.size for term in terms])
        prices = (prices + self.constant_price + self.choosing_price) * prunes
        target = self.rows.target
        sizes = np.array([term.size + 3.0 for term in terms])
        if self.data.loss in ("absolute", "huber"):
            target = np.clip(target, *np.quantile(target, [0.03, 0.97]))
        columns = np.array([self._columns[term] for term in terms])
        most = self.limits.max_size - 1
        coefficients, intercept = stepwise(
            columns, target, self.rows.weights, prices / self.effective_rows, sizes, most
        )
        total = number(intercept)
        for place in np.flatnonzero(coefficients)[::-1]:
            total = Term("add", [Term("mul", [number(coefficients[place]), terms[place]]), total])
        if not np.isfinite(coefficients).all():
            return
        node = fitter.simplified(fitter.store.add(total))
        if fitter.allows(node):
            yield fitter.fitted(node, self.training, LINE)

    def _polynomials(self) -> Iterator[Model]:
        """Stepwise ones of rising degree. The search is slow to find them, since waves and powers mimic them well."""
        functions = {symbol.name for symbol in self.fitter.language.symbols}
        if "mul" not in functions:
            return
        most_monomials = min(MAX_MONOMIALS, len(self.rows.target) // 3)
        terms = []
        for degree in range(2, MAX_DEGREE + 1):
            if math.comb(len(self.fitter.inputs) + degree, degree) > most_monomials:
                return
            for factors in itertools.combinations_with_replacement(self.fitter.inputs, degree):
                terms.append(written_with(monomial_of(factors), functions))
            yield from map(self._judged, self._linear(terms))

    def _polished(self, node: int) -> Model:
        """The model less every part that all rows cannot tell from nothing, fitted to the training rows again."""
        fitter = self.fitter
        model = self._judged(fitter.fitted(node))
        tried = set()
        fits = min(MAX_PRUNING_FITS, PRUNING_WORK // (fitter.size(node) * len(self.rows.target)))
        improved = True
        while improved and fits > 0:
            improved = False
            for smaller, freedom in fitter.reductions(model.node):
                key = (fitter.store.nodes["digest"][smaller], freedom)
                if key not in tried and fits > 0:
                    tried.add(key)
                    rival = self._judged(fitter.fitted(smaller, freedom=freedom, steps=8))
                    fits -= 1
                    improved = rival.cost < model.cost and self._price(rival.node) < self._price(model.node)
                    if improved:
                        model = rival
                        break
        trained = self._judged(fitter.fitted(model.node, self.training))
        if self._is_exact(model.node, fitter.error(model.node)):
            return Model(trained.node, model.cost)
        # The held-out rows are too few to decide alone, and show what a fit to all rows hides.
        return Model(trained.node, (model.cost + trained.cost) / 2)

    def _held_out_error(self, node: int) -> float | None:
        return self.held_out_error(self.fitter.values(node))

    def held_out_error(self, values: Floats) -> float | None:
        """Of a model that has these values on `rows`."""
        if self.training == len(self.rows.target):
            return None
        held_out = slice(self.training, None)
        return self.verdict.data.error(values[held_out], self._plain_rows.part(held_out))

    def _final(self, node: int) -> Term:
        """The model fitted to the held-out rows too, with short constants."""
        term = self.fitter.store.term(node)
        forms = self.writer.final_forms(term, self.effective_rows)
        return next((each for each in forms if self._can_serve(each)), term)
