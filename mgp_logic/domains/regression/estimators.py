"""Symbolic regression and classification as estimators of scikit-learn."""

import dataclasses
import functools
import math
import numbers
import operator
from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from scipy.special import log_expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_array, check_random_state, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from mgp_logic.domains.regression.formulas import written_with
from mgp_logic.domains.regression.functions import Functions
from mgp_logic.domains.regression.problem import Loss, Regression
from mgp_logic.domains.regression.units import GivenUnits
from mgp_logic.errors import InputError, MgpError
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.strategies.admissions.pareto import Pareto
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.tables.columns import Column, Marks, column_of_numbers, named_columns, plain_cells
from mgp_logic.terms.term import Term
from mgp_logic.workers.jobs import Jobs, checked_jobs
from mgp_logic.workers.pool import LOST, open_pool

_ARGUMENTS = """
        functions: What formulas are made of: names, or functions that take and return arrays.
        max_size: The most nodes in a formula.
        generations: How long a search may go on; with no limit given, as long as its set-up says.
        time_limit: The same in seconds. A search that this ends cannot be repeated exactly.
        cpu_limit: The same in CPU seconds, for each search.
        population: How many formulas evolve.
        categorical: Columns that hold categories, though they look like numbers: names, positions or a mask.
        units: The units of columns, such as `{"mass": "kg", "y": "N"}`. See `Regression`.
        drop_incomplete: Whether `fit` leaves out the rows that have a missing cell.
        language: A grammar of your own for the formulas.
        setup: A set-up's name, file or graph.
        settings: Changes to the set-up, as in `evolve`.
        held_out: The share of the search's rows that it does not fit.
        max_rows: How many rows the search sees, or None for all.
        warm_start: Whether `fit` starts from the formulas of the last fit, on the same columns and any rows.
        n_searches: How many independent searches each formula is chosen from.
        n_jobs: The processes that share the searches, as `jobs` in `evolve`. It never changes a result.
        random_state: The same number gives the same formulas.

    Attributes:
        formula_: The chosen formula as text; a list, where there are several.
        front_: A DataFrame of the best formula of each size, with its error and its held-out error.
        results_: For each formula, the `Result` of the search that found it. It holds none of the rows.
"""


class _SymbolicModel(BaseEstimator):  # type: ignore[misc]
    results_: list[Result]
    front_: pd.DataFrame

    def __init__(
        self,
        functions: Functions | None = None,
        *,
        max_size: int | None = None,
        generations: int | None = None,
        time_limit: float | None = None,
        cpu_limit: float | None = None,
        population: int | None = None,
        categorical: Marks = (),
        units: GivenUnits = None,
        drop_incomplete: bool = False,
        language: AnyPath | Language | None = None,
        setup: Any = None,
        settings: Mapping[str, Any] | None = None,
        held_out: float = 0.2,
        max_rows: int | None = 2000,
        warm_start: bool = False,
        n_searches: int = 1,
        n_jobs: Jobs = None,
        random_state: int | np.random.RandomState | None = None,
    ):
        self.functions = functions
        self.max_size = max_size
        self.population = population
        self.generations = generations
        self.time_limit = time_limit
        self.cpu_limit = cpu_limit
        self.categorical = categorical
        self.units = units
        self.drop_incomplete = drop_incomplete
        self.warm_start = warm_start
        self.language = language
        self.setup = setup
        self.settings = settings
        self.held_out = held_out
        self.max_rows = max_rows
        self.n_searches = n_searches
        self.n_jobs = n_jobs
        self.random_state = random_state

    def _checked(self, table: Any, is_fit: bool) -> Any:
        """scikit-learn checks the shape and the names. Cells are checked later, by row and column."""
        table = plain_cells(table)
        checked = table
        if not isinstance(table, pd.DataFrame):
            if isinstance(table, list):
                cells = np.asarray(table, object)
            else:
                cells = table
            may_hold_text = isinstance(cells, np.ndarray) and cells.dtype.kind in "OU"
            has_text = may_hold_text and any(isinstance(each, str) for each in cells.flat)
            kind = object if has_text else "numeric"
            least_rows = 2 if is_fit else 1
            checked = check_array(table, dtype=kind, ensure_all_finite=False, ensure_min_samples=least_rows)
        with_names = table if hasattr(table, "columns") else checked
        validate_data(self, with_names, reset=is_fit and not self._earlier, skip_check_array=True)
        return checked

    @property
    def _names(self) -> list[str]:
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{number}" for number in range(self.n_features_in_)]

    def _search(self, table: Any, targets: Mapping[str, Column], weights: Any, loss: Loss) -> None:
        if not isinstance(self.n_searches, numbers.Integral) or self.n_searches < 1:
            raise InputError(f"n_searches is a whole number from 1 up, not {self.n_searches!r}")
        problems = [
            Regression(
                table,
                values,
                inputs=self._names,
                output=name,
                categorical=self.categorical,
                weights=weights,
                loss=loss,
                units=self._units_for(name, targets),
                drop_incomplete=self.drop_incomplete,
                functions=self.functions,
                language=self.language,
                held_out=self.held_out,
                max_rows=self.max_rows,
                # The rows are dropped before `fit` returns.
                copy=False,
            )
            for name, values in targets.items()
        ]
        seeds = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_searches).tolist()
        merged = [problem.with_rows_merged() for problem in problems]
        searches = [
            (problem, seed + self._seed_shift(), self._search_options(problem))
            for problem in merged
            for seed in seeds
        ]
        results = self._results_of(searches)
        if not all(result.answers for result in results):
            raise InputError(
                "no formula that was tried is defined on every row; raise generations or population"
            )
        self.results_ = []
        for start in range(0, len(results), len(seeds)):
            best = min(results[start : start + len(seeds)], key=_rank)
            self.results_.append(_without_rows(best))
        formulas = [result.formulas[name] for result, name in zip(self.results_, targets, strict=True)]
        self.formula_ = self._one_or_all(formulas)
        self.front_ = pd.concat([result.front for result in self.results_], ignore_index=True)

    def _units_for(self, output: str, outputs: Collection[str]) -> GivenUnits:
        if isinstance(self.units, Mapping):
            return {name: unit for name, unit in self.units.items() if name == output or name not in outputs}
        return self.units

    @property
    def _earlier(self) -> list[Result]:
        """The results that a warm start goes on from."""
        if self.warm_start:
            return list(getattr(self, "results_", ()))
        return []

    def _seed_shift(self) -> int:
        """A warm start adds it to the seeds, so that it does not repeat the last search."""
        return sum(result.seed + 1 for result in self._earlier) % 2**31

    def _warm_settings(self, problem: Regression) -> dict[str, Any]:
        """The last front, less the formulas that other settings or categories now rule out."""
        (output,) = problem.outputs
        fronts = [result.answers[output].front for result in self._earlier if output in result.answers]
        limit = self.max_size or math.inf
        terms = [written_with(each.term, problem.functions) for front in fronts for each in front]
        terms = [term for term in terms if term in problem.language and term.size <= limit]
        if not terms:
            return {}
        settings: dict[str, Any] = {"base.seeds": terms[::-1][: self.population]}
        if self.setup is None:
            # The default admits large formulas only late.
            settings["base.admission.first_size"] = max(Pareto.first_size, *(term.size for term in terms))
        return settings

    def _search_options(self, problem: Regression) -> dict[str, Any]:
        settings = dict(self.settings or {}) | self._warm_settings(problem)
        if self.max_size is not None:
            settings = {"base.max_size": self.max_size} | settings
        return {
            "generations": self.generations,
            "time_limit": self.time_limit,
            "cpu_limit": self.cpu_limit,
            "population": self.population,
            "settings": settings,
            "progress": False,
        }

    def _results_of(self, searches: list[tuple[Regression, int, dict[str, Any]]]) -> list[Result]:
        jobs = self.n_jobs
        if isinstance(jobs, int) and jobs < -1:
            # In scikit-learn, -2 is all cores but one.
            jobs = effective_n_jobs(jobs)
        jobs = checked_jobs(jobs)
        if len(searches) == 1:
            jobs = 1
        # A function of this module would make each worker import scikit-learn, which takes a second.
        calls = [
            functools.partial(evolve, problem, self.setup, seed=seed, **options)
            for problem, seed, options in searches
        ]
        with closing(open_pool(operator.call, jobs, "the search")) as pool:
            results = list(pool.map(calls))
        if any(result is LOST for result in results):
            raise MgpError(
                "a search crashed its process, or was killed, perhaps for its memory; lower n_jobs"
            )
        return results

    @staticmethod
    def _one_or_all(values: list[Any]) -> Any:
        if len(values) == 1:
            return values[0]
        return values

    def _formulas(self, entry: int | None) -> list[tuple[Regression, Term]]:
        """Each output's chosen formula, but for the output that has this entry of `front_`."""
        check_is_fitted(self)
        if entry is not None and entry not in self.front_.index:
            raise InputError(f"the front's entries are 0 to {len(self.front_) - 1}, not {entry!r}")
        formulas: list[tuple[Any, Term]] = []
        for result in self.results_:
            for problem, (name, term) in zip(result.problems.values(), result.terms.items(), strict=True):
                if entry is not None and name == self.front_["output"][entry]:
                    term = self.front_["term"][entry]
                formulas.append((problem, term))
        return formulas

    def _values(self, table: Any, entry: int | None) -> NDArray[np.float64]:
        formulas = self._formulas(entry)
        columns = named_columns(self._checked(table, False), self._names)
        first_problem, _ = formulas[0]
        for name in columns.keys() - first_problem.categories:
            column_of_numbers(name, columns[name])
        return np.column_stack([problem.predictor.values_on(term, columns) for problem, term in formulas])

    def to_sympy(self, entry: int | None = None) -> Any:
        """The formula in real symbols of sympy, or a list of them. `entry` is a row of `front_` to use instead."""
        return self._one_or_all([problem.to_sympy(term) for problem, term in self._formulas(entry)])

    def to_latex(self, entry: int | None = None, digits: int = 15) -> Any:
        """The formula in LaTeX, or a list. With fewer `digits` than its constants have, it is another model."""
        return self._one_or_all([problem.to_latex(term, digits) for problem, term in self._formulas(entry)])


def _rank(result: Result) -> tuple[bool, float]:
    (details,) = result.details.values()
    return not result.solved, details["choice"]["cost"]


def _without_rows(result: Result) -> Result:
    """A model gets saved and passed on, and its training rows must not go with it."""
    (name,) = result.answers
    problem = result.problems[name]
    assert isinstance(problem, Regression)
    # A very fast run would keep its problem, in order to record its ancestry later.
    provenance = dataclasses.replace(result.provenance, source=result.provenance.recording)
    bare = problem.without_rows(each.term for each in result.answers[name].front)
    return dataclasses.replace(result, problems={name: bare}, provenance=provenance)


def _required(y: Any) -> None:
    if y is None:
        raise InputError("fitting requires y to be passed, but the target y is None")


class SymbolicRegressor(RegressorMixin, _SymbolicModel):  # type: ignore[misc]
    """Finds a small formula for each target.

    >>> SymbolicRegressor(random_state=0).fit([[1, 2], [2, 3], [4, 1], [7, 5]], [2, 6, 4, 35]).formula_
    'x0*x1'

    Args:
        loss: What a fit minimises, as for `Regression`. `absolute` and `huber` are not misled by outliers.
            `logistic` is for shares from 0 to 1, whose log odds the formula then gives."""

    __doc__ = f"{__doc__}{_ARGUMENTS}"

    def __init__(
        self,
        functions: Functions | None = None,
        *,
        loss: Loss = "auto",
        max_size: int | None = None,
        generations: int | None = None,
        time_limit: float | None = None,
        cpu_limit: float | None = None,
        population: int | None = None,
        categorical: Marks = (),
        units: GivenUnits = None,
        drop_incomplete: bool = False,
        language: AnyPath | Language | None = None,
        setup: Any = None,
        settings: Mapping[str, Any] | None = None,
        held_out: float = 0.2,
        max_rows: int | None = 2000,
        warm_start: bool = False,
        n_searches: int = 1,
        n_jobs: Jobs = None,
        random_state: int | np.random.RandomState | None = None,
    ):
        # scikit-learn finds an estimator's parameters in its signature, so they have to be listed again.
        self.loss = loss
        super().__init__(
            functions,
            max_size=max_size,
            generations=generations,
            time_limit=time_limit,
            cpu_limit=cpu_limit,
            units=units,
            drop_incomplete=drop_incomplete,
            warm_start=warm_start,
            population=population,
            categorical=categorical,
            language=language,
            setup=setup,
            settings=settings,
            held_out=held_out,
            max_rows=max_rows,
            n_searches=n_searches,
            n_jobs=n_jobs,
            random_state=random_state,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for a formula for each column of `y`.

        Raises:
            InputError: If a cell is missing or no number, or a parameter cannot be used.
        """
        _required(y)
        table = self._checked(X, True)
        targets = named_columns(y, stem="y")
        self._is_flat = np.asarray(y).ndim == 1
        self._search(table, targets, sample_weight, self.loss)
        return self

    def predict(self, X: Any, entry: int | None = None) -> NDArray[np.float64]:
        """The values of the chosen formulas on these rows. `entry` is a row of `front_` to use instead."""
        values = self._values(X, entry)
        if self.loss == "logistic":
            values = np.exp(log_expit(values))
        if self._is_flat:
            return values[:, 0]
        return values


class SymbolicClassifier(ClassifierMixin, _SymbolicModel):  # type: ignore[misc]
    """Finds a small formula for the log odds of the second class; with more classes, of each against the rest.

    Args:"""

    __doc__ = f"{__doc__}{_ARGUMENTS}        classes_: The classes, in order.\n"

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Search for the formulas, under the logistic loss.

        Raises:
            InputError: If a cell is missing, there is only one class, or a parameter cannot be used.
        """
        _required(y)
        table = self._checked(X, True)
        labels = column_or_1d(plain_cells(y), warn=True)
        missing = pd.isna(labels)
        known = labels[~missing]
        if missing.any():
            # A gap may have turned a column of whole numbers into one of objects.
            known = np.array(known.tolist())
        check_classification_targets(known)
        self.classes_ = np.unique(known)
        if len(self.classes_) < 2:
            raise InputError("y has only one class, so there is nothing to tell apart")
        name = getattr(y, "name", None) or "y"
        modelled = self.classes_
        if len(modelled) == 2:
            modelled = modelled[1:]
        indicators = {}
        for each in modelled:
            indicators[f"{name}={each}"] = np.full(len(labels), np.nan)
            indicators[f"{name}={each}"][~missing] = known == each
        self._search(table, indicators, sample_weight, "logistic")
        return self

    def decision_function(self, X: Any, entry: int | None = None) -> NDArray[np.float64]:
        """The formulas' values: a column per class, or with two classes the log odds of the second."""
        values = self._values(X, entry)
        if len(self.classes_) == 2:
            return values[:, 0]
        return values

    def _log_odds(self, X: Any, entry: int | None) -> NDArray[np.float64]:
        values = self._values(X, entry)
        if len(self.classes_) == 2:
            return np.hstack([-values, values])
        return values

    def predict_proba(self, X: Any, entry: int | None = None) -> NDArray[np.float64]:
        """The probability of each class on these rows. `entry` is a row of `front_` to use."""
        return np.asarray(softmax(log_expit(self._log_odds(X, entry)), axis=1))

    def predict(self, X: Any, entry: int | None = None) -> NDArray[Any]:
        """The likeliest class on these rows. `entry` is a row of `front_` to use."""
        likeliest = self._log_odds(X, entry).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])
