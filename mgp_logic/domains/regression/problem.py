"""Regression problems: rows of numbers, and the value that a formula should have on each."""

import copy
import functools
import numbers
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression import DOMAIN
from mgp_logic.domains.regression.evaluator import RegressionEvaluator
from mgp_logic.domains.regression.formulas import evaluate, format_arithmetic, number, parse_arithmetic
from mgp_logic.domains.regression.functions import FUNCTIONS
from mgp_logic.domains.regression.rows import Split, split_rows
from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Arrays, Limits, Problem
from mgp_logic.tables.columns import (
    column_of_numbers,
    encode,
    encoded_inputs,
    find_categories,
    find_columns,
    named_columns,
)
from mgp_logic.terms.names import input_name
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term

DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")
MAX_INPUTS = 1000
_SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}


class Regression(Problem):
    """`rows` has a column per input, and `values` the number to predict for each row.

    The error is the root of the mean squared error. Formulas are made of `functions`, or drawn from a
    `language` of your own. With `scaling`, each is judged after the best `a * formula + b`. The search sees
    at most `max_rows` rows, of which the share `held_out` only serves to choose the final model.

    >>> from mgp_logic import evolve
    >>> evolve(Regression([1, 2, 3, 5], [2.5, 4.5, 6.5, 10.5], inputs=["x"]), "gp", seed=1).formulas
    {'y': '2*x + 0.5'}
    """

    domain = DOMAIN
    scaling: bool
    held_out: float
    max_rows: int | None
    spread: float  # the values' standard deviation
    tolerance: float  # an error below this is rounding, and counts as a solution
    functions: tuple[str, ...]
    _whole_language: Language

    def __init__(
        self,
        rows: Any,
        values: ArrayLike,
        *,
        inputs: Sequence[str] | None = None,
        output: str | None = None,
        categorical: Sequence[str] = (),
        functions: Sequence[str] | None = None,
        language: AnyPath | Language | None = None,
        scaling: bool = True,
        held_out: float = 0.2,
        max_rows: int | None = 2000,
        name: str = "table",
    ):
        columns, targets = (
            named_columns(rows, inputs),
            named_columns(values, [output] if output else None, "y"),
        )
        if len(targets) != 1:
            raise InputError(f"there are {len(targets)} columns of values; predict one at a time")
        if not 1 <= len(columns) <= MAX_INPUTS:
            raise InputError(f"a numeric table has 1 to {MAX_INPUTS:,} inputs, not {len(columns):,}")
        categories = find_categories(columns, categorical)
        self.name, self.inputs, self.outputs = (
            name,
            tuple(encoded_inputs(columns, categories)),
            tuple(targets),
        )
        self.rows = encode(columns, categories).T
        (self.values,) = (column_of_numbers(*each) for each in targets.items())
        if len(self.rows) != len(self.values) or len(self.values) < 2:
            raise InputError(
                f"there are {len(self.rows):,} rows and {len(self.values):,} values; "
                "give a value per row, for at least two rows"
            )
        if not isinstance(held_out, numbers.Real) or not 0 <= held_out <= 0.5:
            raise InputError(f"held_out is a share of the rows from 0 to 0.5, not {held_out!r}")
        if max_rows is not None and (not isinstance(max_rows, numbers.Integral) or max_rows < 2):
            raise InputError(f"max_rows is a whole number from 2 up, or None for all, not {max_rows!r}")
        self.scaling, self.held_out, self.max_rows = (
            bool(scaling),
            float(held_out),
            max_rows and int(max_rows),
        )
        largest = float(np.abs(self.values).max()) or 1.0
        self.spread = float(self.values.std()) if np.ptp(self.values) else largest
        self.tolerance = 1e-9 * self.spread + 1e-14 * largest
        self._whole_language = Language.load(language or "arithmetic").with_inputs(self.inputs)
        # A column called `exp` would make the function ambiguous in a formula's text.
        default = [
            *DEFAULT_FUNCTIONS[:4],
            *(name for name in DEFAULT_FUNCTIONS[4:] if name not in self.inputs),
        ]
        self._use_functions(default if functions is None and language is None else functions)

    def _use_functions(self, functions: Sequence[str] | None) -> None:
        language = self._whole_language
        if functions is not None:
            listed = functions.split(",") if isinstance(functions, str) else functions
            names = [_SIGNS.get(name.strip(), name.strip().lower()) for name in listed] or [""]
            offered = [symbol.name for symbol in language.symbols if symbol.arity]
            for name in names:
                if name not in offered:
                    raise InputError(unknown("function", name, offered))
            language = language.only(*names)
        known = {*FUNCTIONS, number(0).symbol, *language.inputs.values()}
        for symbol in language.symbols:
            if symbol not in known:
                raise InputError(_complaint(symbol, self.inputs), language.name)
        self.language = language
        self.functions = tuple(symbol.name for symbol in language.symbols if symbol.arity)

    def with_functions(self, functions: Sequence[str]) -> Self:
        changed = copy.copy(self)
        changed._use_functions(functions)
        return changed

    @functools.cached_property
    def split(self) -> Split:
        return split_rows(self.rows, self.values, self.held_out, self.max_rows)

    @property
    def leaves(self) -> list[Symbol | None]:
        """Each input's leaf, where the language has one."""
        return [self.language.inputs.get(name) for name in self.inputs]

    def evaluator(self, store: Store, limits: Limits) -> RegressionEvaluator:
        return RegressionEvaluator(self, store, limits)

    def parse(self, formula: Any) -> Term:
        """The tree of a term, or of text such as `2*x + 1` or `add(mul(2, x), 1)`."""
        term = formula if isinstance(formula, Term) else parse_arithmetic(str(formula))
        has_squares = Symbol("square", 1) in self.language.symbols

        def checked(part: Term, children: list[Term]) -> Term:
            is_input = not children and input_name(part.name) in self.inputs
            if part.value is None and not is_input and part.symbol not in FUNCTIONS:
                raise InputError(_complaint(part.symbol, self.inputs))
            if part.symbol == Symbol("square", 1) and not has_squares:
                return Term("mul", children * 2)
            return Term(part.name, children, part.value)

        return term.fold(checked)

    def format(self, term: Term) -> str:
        return format_arithmetic(term)

    def predict(self, formula: Any, rows: Any) -> Floats:
        """The formula's values on new rows: columns by name, or an array with the inputs in their order.

        A denominator or a logarithm's argument of zero counts as 1, and every value is finite.
        """
        term = self.parse(formula)
        by_name = isinstance(rows, Mapping) or any(isinstance(n, str) for n in getattr(rows, "columns", ()))
        columns = named_columns(rows, None if by_name else self.inputs)
        leaves = (part for part in term.subterms() if not part.children and part.value is None)
        needed = list(dict.fromkeys(input_name(leaf.name) for leaf in leaves))
        find_columns(needed, columns)
        count = len(next(iter(columns.values()), ()))
        values = evaluate(
            term, {name: column_of_numbers(name, columns[name]) for name in needed}, count, True
        )
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise InputError(f"the formula overflows on row {row}; it cannot predict that far from its data")
        return values

    def error_of(self, formula: Any, output: str | None = None) -> float:
        """The error of the formula as it is written, on every row."""
        if output not in (None, *self.outputs):
            raise InputError(unknown("output", str(output), self.outputs))
        return float(np.sqrt(np.mean((self.predict(formula, self.rows) - self.values) ** 2)))

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        settings = {key: getattr(self, key) for key in ("inputs", "scaling", "held_out", "max_rows", "name")}
        language = {"text": self.language.to_lark(), "name": self.language.name}
        return settings | {"output": self.outputs[0], "language": language}, {
            "rows": self.rows,
            "values": self.values,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        settings: dict[str, Any] = data | {"language": Language.from_text(**data["language"])}
        return cls(arrays["rows"], arrays["values"], **settings)

    def __repr__(self) -> str:
        return f"<Regression {self.name}: {len(self.values):,} rows, {len(self.inputs)} inputs>"


def _complaint(symbol: Symbol, inputs: Sequence[str]) -> str:
    arities = {each.name: each.arity for each in FUNCTIONS}
    if not symbol.arity:
        return unknown("column", input_name(symbol.name), inputs)
    if symbol.name in arities:
        return f"{symbol.name} takes {arities[symbol.name]} arguments, not {symbol.arity}"
    return unknown("function", symbol.name, arities)


def sample_problem(_: Collection[str]) -> Regression:
    x = np.linspace(-1, 1, 20)
    return Regression(x, x**4 + x**3 + x**2 + x, inputs=["x"], name="the quartic polynomial")
