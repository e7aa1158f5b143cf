"""Regression problems: rows of numbers, and the value that a formula should have on each."""

import contextlib
import copy as copying
import math
import numbers
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.domains.regression import DOMAIN
from mgp_logic.domains.regression.checking import checked_rows, numbers_of, row_count
from mgp_logic.domains.regression.data import Data
from mgp_logic.domains.regression.evaluator import RegressionEvaluator
from mgp_logic.domains.regression.formulas import is_nonnegative, with_absolute_values, written_with
from mgp_logic.domains.regression.functions import BY_NAME, Function, Functions, resolve
from mgp_logic.domains.regression.numerics.own_loss import LossFunction
from mgp_logic.domains.regression.predicting import Predictor
from mgp_logic.domains.regression.rows import Rows, merge_rows
from mgp_logic.domains.regression.text import format_arithmetic, parse_arithmetic
from mgp_logic.domains.regression.units import GivenUnits, Units, find_units
from mgp_logic.domains.regression.verdict import Verdict
from mgp_logic.errors import InputError, unknown
from mgp_logic.files import SHIPPED, AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Answer, Arrays, Champion, Limits, Problem
from mgp_logic.problems.protocols import Reopens
from mgp_logic.tables.columns import (
    Categories,
    Marks,
    encoded_inputs,
    find_categories,
    named_columns,
    split_unit,
)
from mgp_logic.tables.gaps import complete_rows
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "pow", "square", "sqrt", "exp", "log", "sin", "cos", "asin")
MAX_INPUTS = 1000
# Where classes come as counts of a few kinds of row, to hold a kind out would bias the rest.
MAX_MEAN_COUNT = 3
LossName = Literal["auto", "squared", "relative", "poisson", "absolute", "huber", "logistic"]
Loss = LossName | LossFunction
# Of what a checkpoint holds of the table. Version 2 added units, the count of dropped rows and the weighted losses.
VERSION = 2
_SHIPPED = "arithmetic"
_ANY_NUMBERS = (0.1234, -5678.9)


class Regression(Problem, Reopens):
    """The problem of finding a formula for one column of a table.

    >>> from mgp_logic import evolve
    >>> evolve(Regression([1, 2, 3, 5], [2.5, 4.5, 6.5, 10.5], inputs=["x"]), "gp", seed=1).formulas
    {'y': '2*x + 0.5'}

    Args:
        rows: A DataFrame, a dictionary of columns, or an array with a column per input.
        values: The number to predict for each row. With the logistic loss, it lies from 0 to 1.
        inputs: Names for the columns.
        output: A name for the values.
        categorical: Columns that hold categories, though they look like numbers: names, positions or a mask.
        weights: How much each row counts.
        loss: What a fit minimises: a name, or a function from the predicted and the observed values to a loss
            for each row. `auto` is `squared`, unless the errors grow with the value. With `logistic`, a formula
            gives log odds.
        units: The units of columns and of the output, such as `{"mass": "kg"}`. Those in names such as
            `mass [kg]` are found by themselves, unless this is False.
        drop_incomplete: Whether to leave out the rows that have a missing cell.
        functions: What formulas are made of: names, or functions that take and return arrays.
        language: A grammar of your own for the formulas.
        scaling: Whether each formula is judged after the best `a * formula + b`. By default it is, unless
            your language lacks sums, products or real constants.
        held_out: The share of the search's rows that it does not fit.
        max_rows: How many rows the search sees, or None for all.
        name: What messages call the table.
        copy: If false, floats in more than 100,000 rows are used where they lie, and must not be changed.

    Attributes:
        inputs: The formulas' inputs. A categorical column has one for each category, such as `colour=red`.
        spread: The values' standard deviation.
        tolerance: An error below this is rounding.

    Raises:
        InputError: If a cell is missing or no number, or a setting cannot be used.
    """

    domain = DOMAIN
    functions: tuple[str, ...]
    columns: tuple[str, ...]
    categories: Categories
    loss: Loss
    units: dict[str, str]
    dropped_rows: int
    scaling: bool
    held_out: float
    max_rows: int | None
    spread: float
    tolerance: float
    predictor: Predictor
    _data: Data | None
    _given_language: Language | None

    def __init__(
        self,
        rows: Any,
        values: ArrayLike,
        *,
        inputs: Sequence[str] | None = None,
        output: str | None = None,
        categorical: Marks = (),
        weights: ArrayLike | None = None,
        loss: Loss = "auto",
        units: GivenUnits = None,
        drop_incomplete: bool = False,
        functions: Functions | None = None,
        language: AnyPath | Language | None = None,
        scaling: bool | None = None,
        held_out: float = 0.2,
        max_rows: int | None = 2000,
        name: str = "table",
        copy: bool = True,
    ):
        columns = named_columns(rows, inputs)
        targets = named_columns(values, [output] if output else None, "y")
        if len(targets) != 1:
            raise InputError(f"there are {len(targets)} columns of values; predict one at a time")
        _check_settings(loss, held_out, max_rows)
        weighing = {} if weights is None else named_columns(weights, ["weights"])
        count = row_count(columns, targets, weighing)
        self.columns = tuple(columns)
        self.name = name
        self.outputs = tuple(targets)
        with complete_rows(drop_incomplete, columns, targets, weighing) as (inputs_left, *others_left):
            self.dropped_rows = count - len(others_left[0][self.outputs[0]])
            self.categories = find_categories(inputs_left, categorical)
            self.inputs = tuple(encoded_inputs(columns, self.categories))
            if not 1 <= len(self.inputs) <= MAX_INPUTS:
                raise InputError(f"a numeric table has 1 to {MAX_INPUTS:,} inputs, not {len(self.inputs):,}")
            cells = numbers_of(rows, inputs_left, self.categories, copy or self.dropped_rows > 0)
            table = checked_rows(cells, others_left[0], others_left[1], loss)
        self.loss = loss
        self.held_out = float(held_out)
        self.max_rows = max_rows and int(max_rows)
        self.units = find_units([*(each for each in columns if each not in self.categories), *targets], units)
        self._data = self._data_of(table)
        self.spread = self.data.spread
        self.tolerance = self.data.tolerance
        self._given_language = None
        if language is not None:
            self._given_language = Language.load(language)
        elif functions is None:
            functions = _default_functions(self.inputs)
        self._use_functions(functions)
        if scaling is None:
            scaling = self._has_shipped_language or self._can_write_scaling
        self.scaling = bool(scaling)

    def _data_of(self, rows: Rows) -> Data:
        data = Data(self.inputs, rows, self.loss, self.held_out, self.max_rows)
        data.units = self._units_of_inputs()
        return data

    def _units_of_inputs(self) -> Units | None:
        if not self.units:
            return None
        # Log odds have no unit, whatever is counted.
        output = "" if self.loss == "logistic" else self.outputs[0]
        return Units(self.inputs, output, self.units)

    @property
    def _has_shipped_language(self) -> bool:
        return self.language.name.startswith(_SHIPPED)

    @property
    def _can_write_scaling(self) -> bool:
        """Whether the language has the sums, products and real constants of `a * formula + b`."""
        constants = self.language.constants.get("constant", ())
        has_reals = all(each in constants for each in _ANY_NUMBERS)
        return has_reals and {"add", "mul"} <= set(self.functions)

    def _use_functions(self, functions: Functions | None) -> None:
        names = None
        own: tuple[Function, ...] = ()
        if functions is not None:
            names, own = resolve(functions)
        language = (self._given_language or _arithmetic_with(own)).with_inputs(self.inputs)
        if names is not None:
            offered = [symbol.name for symbol in language.symbols if symbol.arity]
            for name in names or [""]:
                if name not in offered:
                    raise InputError(unknown("function", name, offered))
            language = language.only(*names)
        self.data.define(own)
        self.predictor = Predictor(self.columns, self.categories, self.data.loss, self.data.functions)
        self._nonnegative_inputs = self.data.nonnegative_inputs
        self._signs: dict[Term, bool] = {}
        for symbol in language.symbols:
            complaint = self.predictor.complaint(symbol)
            if complaint:
                raise InputError(complaint, language.name)
        self.language = language
        self.functions = tuple(symbol.name for symbol in language.symbols if symbol.arity)

    def with_functions(self, functions: Functions) -> Self:
        changed = copying.copy(self)
        changed._data = copying.copy(self.data)
        changed._use_functions(functions)
        return changed

    def with_rows_merged(self) -> Self:
        """The same problem whatever the order of the rows, and whether a row is repeated or has a weight."""
        rows = merge_rows(self.data.rows)
        changed = copying.copy(self)
        if self.loss == "logistic" and self.data.count > MAX_MEAN_COUNT * len(rows.target):
            changed.held_out = 0.0
        changed._data = changed._data_of(rows)
        changed.data.functions = self.data.functions
        return changed

    def without_rows(self, formulas: Iterable[Term]) -> Self:
        """A problem that can still predict, and writes these formulas as this one does."""
        for term in formulas:
            # Both ways of writing a formula ask the rows where it needs an absolute value.
            self.format(term)
            self.with_absolute_values(term)
        changed = copying.copy(self)
        changed._data = None
        return changed

    @property
    def has_rows(self) -> bool:
        return self._data is not None

    @property
    def data(self) -> Data:
        if self._data is None:
            raise InputError(
                "a fitted estimator keeps no rows; make the problem anew with mgp.Regression(X, y)"
            )
        return self._data

    @property
    def rows(self) -> FloatTable:
        """A column per input."""
        return self.data.rows.columns.T

    @property
    def values(self) -> Floats:
        return self.data.rows.target

    def evaluator(self, store: Store, limits: Limits) -> RegressionEvaluator:
        return RegressionEvaluator(self.data, self.language, self.scaling, self.format, store, limits)

    def conclude(self, answer: Answer) -> Answer:
        # With these, a saved result can be applied to a new table.
        about = {"columns": list(self.columns), "categories": self.categories, "units": self.units}
        rows = {**answer.details.get("rows", {}), "dropped": self.dropped_rows}
        return answer._replace(details={**answer.details, **about, "rows": rows})

    def reopen(self, answer: Answer, formula: str, error: float, details: Mapping[str, Any]) -> Answer:
        """The reported formula stands, as long as it still has the reported error."""
        with contextlib.suppress(InputError, LookupError, TypeError):
            is_current = formula == self.format(answer.best)
            if not is_current and abs(self.error_of(formula) - error) <= 1e-9 * error + self.tolerance:
                entries: list[Any] = [{"held_out_error": None, **each} for each in details["front"]]
                front = [Champion(self.parse(each["formula"]), each["error"], math.nan) for each in entries]
                kept = {**details, "front": entries}
                best = self.parse(formula)
                return self.conclude(Verdict(self.data).answer(best, error, front, kept))
        return answer

    def parse(self, formula: Any) -> Term:
        """The tree of a term, or of text such as `2*x + 1` or `add(mul(2, x), 1)`."""
        return written_with(self.predictor.parse(formula), self.functions)

    def format(self, term: Term) -> str:
        """Infix text. It is in the words of a grammar of your own, if those are infix text and hold it whole."""
        if not self.scaling and not self._has_shipped_language and term in self.language:
            with contextlib.suppress(InputError):
                text = self.language.format(term)
                if self.parse(parse_arithmetic(text)) == term:
                    return text
        return format_arithmetic(term, False, "pi" in self.inputs, self._is_nonnegative)

    def format_pattern(self, term: Term, holes: Collection[str]) -> str:
        """A hole has no values, so no guard against negative ones is shown."""
        return format_arithmetic(term, False, "pi" in self.inputs, lambda _: True)

    def _is_nonnegative(self, term: Term) -> bool:
        if is_nonnegative(term, self._nonnegative_inputs):
            return True
        if term not in self._signs and self._data is not None:
            self._signs[term] = bool((self.data.values(term, self.data.rows) >= 0).all())
        return self._signs.get(term, False)

    def with_absolute_values(self, term: Term) -> Term:
        """Under each root and logarithm that some row gives a negative number."""
        return with_absolute_values(term, self._is_nonnegative)

    @property
    def labels(self) -> dict[str, str]:
        """The name of each column that has a unit, without that unit unless two would then be alike."""
        stems = {name: split_unit(name)[0] for name in self.units}
        taken = Counter(stems.get(name, name) for name in (*self.inputs, *self.outputs))
        return {name: stem if taken[stem] == 1 else name for name, stem in stems.items()}

    def to_sympy(self, formula: Any) -> Any:
        """The formula as `format` writes it, without protection, in real symbols of sympy."""
        from mgp_logic.domains.regression.to_sympy import plain_expression

        return plain_expression(self.with_absolute_values(self.predictor.parse(formula)))

    def to_latex(self, formula: Any, digits: int = 15) -> str:
        """The formula in LaTeX. With fewer `digits` than its constants have, it is another model."""
        from mgp_logic.domains.regression.to_sympy import latex_of

        return latex_of(self.to_sympy(formula), digits, self.labels)

    def predict(self, formula: Any, rows: Any) -> Floats:
        """The formula's values on new rows; with the logistic loss, the probabilities that they stand for.

        A denominator or a logarithm's argument of zero counts as 1, so every value is finite.

        Args:
            formula: A tree or its text, such as any entry of a result's front.
            rows: Columns by name, or an array with the columns in their order.

        Raises:
            InputError: If a cell is missing, a category is new, or the formula overflows.
        """
        return self.predictor.predict(formula, rows)

    def error_of(self, formula: Any, output: str | None = None) -> float:
        """The error of the formula as it is written, on every row."""
        if output not in (None, *self.outputs):
            raise InputError(unknown("output", str(output), self.outputs))
        inputs = dict(zip(self.inputs, self.data.rows.columns, strict=True))
        values = self.predictor.values(self.predictor.parse(formula), inputs, len(self.values))
        return self.data.error(values, self.data.rows)

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        keys = "inputs", "scaling", "held_out", "max_rows", "name", "loss", "columns", "categories"
        data = {key: getattr(self, key) for key in keys} | {"output": self.outputs[0]}
        data |= {
            "version": VERSION,
            "loss": self.data.named_loss,
            "units": self.units,
            "dropped_rows": self.dropped_rows,
        }
        data["language"] = {"text": self.language.to_lark(), "name": self.language.name}
        arrays: Arrays = {"rows": self.rows, "values": self.values}
        if self.data.rows.weights is not None:
            arrays["weights"] = self.data.rows.weights
        return data, arrays

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        settings: dict[str, Any] = data | {"language": Language.from_text(**data["language"])}
        version = settings.pop("version", 1)
        if version > VERSION:
            raise InputError(f"the table's version is {version}, not {VERSION}; upgrade mgp-logic")
        if settings.get("loss") == "own":
            raise InputError(
                "the loss is Python code; pass the problem again, as mgp.resume(folder, problem)"
            )
        own = [each.name for each in settings["language"].symbols if each.arity and each.name not in BY_NAME]
        if own:
            raise InputError(
                f"the function {own[0]} is Python code; pass the problem again, as mgp.resume(folder, problem)"
            )
        columns = settings.pop("columns", data["inputs"])
        categories = settings.pop("categories", {})
        units = settings.pop("units", {})
        dropped_rows = settings.pop("dropped_rows", 0)
        settings = {
            "loss": "squared",
            "weights": arrays.get("weights"),
            "units": False,
            "copy": False,
        } | settings
        problem = cls(arrays["rows"], arrays["values"], **settings)
        problem.dropped_rows = dropped_rows
        problem.units = units
        problem.data.units = problem._units_of_inputs()
        problem.columns = tuple(columns)
        problem.categories = categories
        problem.predictor = problem.predictor._replace(columns=problem.columns, categories=categories)
        return problem

    def __repr__(self) -> str:
        count = 0
        if self._data is not None:
            count = len(self.values)
        return f"<Regression {self.name}: {count:,} rows, {len(self.inputs)} inputs>"


def _check_settings(loss: Any, held_out: float, max_rows: Any) -> None:
    if not callable(loss) and loss not in get_args(LossName):
        raise InputError(unknown("loss", str(loss), get_args(LossName)))
    if not isinstance(held_out, numbers.Real) or not 0 <= held_out <= 0.5:
        raise InputError(f"held_out is a share of the rows from 0 to 0.5, not {held_out!r}")
    if max_rows is not None and (not isinstance(max_rows, numbers.Integral) or max_rows < 2):
        raise InputError(f"max_rows is a whole number from 2 up, or None for all, not {max_rows!r}")


def _default_functions(inputs: Collection[str]) -> list[str]:
    """A column called `exp` would make that function ambiguous in a formula's text. Signs cannot be mistaken."""
    signs = ("add", "sub", "mul", "div")
    return [name for name in DEFAULT_FUNCTIONS if name in signs or name not in inputs]


def _arithmetic_with(own: Sequence[Function]) -> Language:
    if not own:
        return Language.load(_SHIPPED)
    lines = [(SHIPPED / f"{_SHIPPED}.lark").read_text()]
    for name, arity, _ in own:
        arguments = ' "," '.join(["formula"] * arity)
        lines.append(f'%extend formula: "{name}" "(" {arguments} ")" -> {name}\n')
    return Language.from_text("".join(lines), _SHIPPED)


def sample_problem(_: Collection[str]) -> Regression:
    x = np.linspace(-1, 1, 20)
    return Regression(x, x**4 + x**3 + x**2 + x, inputs=["x"], name="the quartic polynomial")
