"""Applying a formula to new rows, which needs none of the rows that it was found on."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.formulas import PI, evaluate, inputs_of, probabilities, replaced
from mgp_logic.domains.regression.functions import BY_NAME, Function
from mgp_logic.domains.regression.text import parse_arithmetic
from mgp_logic.errors import InputError, unknown
from mgp_logic.tables.columns import (
    Categories,
    encode,
    encoded_inputs,
    find_column,
    named_columns,
    plain_cells,
)
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Symbol, Term


class Predictor(NamedTuple):
    columns: Sequence[str]
    categories: Categories
    loss: str
    functions: Mapping[str, Function] = BY_NAME

    def complaint(self, symbol: Symbol) -> str | None:
        """Why a formula cannot have this symbol, if it cannot."""
        if not symbol.arity:
            name = input_name(symbol.name)
            if symbol.valued or (name in self.columns and name not in self.categories):
                return None
            inputs = encoded_inputs(self.columns, self.categories)
            if name in inputs:
                return None
            return unknown("column", name, inputs)
        if symbol.name not in self.functions:
            return unknown("function", symbol.name, self.functions)
        arity = self.functions[symbol.name].arity
        if arity == symbol.arity:
            return None
        return f"{symbol.name} takes {arity} arguments, not {symbol.arity}"

    def parse(self, formula: Any) -> Term:
        if isinstance(formula, Term):
            term = formula
        else:
            term = parse_arithmetic(str(formula))
            if "pi" not in self.columns:
                term = replaced(term, {Term("pi"): PI})
        for symbol in dict.fromkeys(part.symbol for part in term.subterms()):
            complaint = self.complaint(symbol)
            if complaint:
                raise InputError(complaint)
        return term

    def columns_of(self, term: Term) -> list[str]:
        inputs = encoded_inputs(self.columns, self.categories)
        return list(dict.fromkeys(inputs[name][0] for name in inputs_of(term)))

    def values(self, term: Term, inputs: Mapping[str, Floats], count: int) -> Floats:
        values = evaluate(term, self.functions, inputs, count, protected=True)
        if not np.isfinite(values).all():
            row = int(np.argmin(np.isfinite(values)))
            raise InputError(f"the formula overflows on row {row}; it cannot predict that far from its data")
        return values

    def values_on(self, formula: Any, rows: Any) -> Floats:
        term = self.parse(formula)
        rows = plain_cells(rows)
        by_name = isinstance(rows, Mapping) or any(isinstance(n, str) for n in getattr(rows, "columns", ()))
        given = named_columns(rows, None if by_name else self.columns)
        needed = {name: given[find_column(name, given)] for name in self.columns_of(term)}
        inputs = zip(encoded_inputs(needed, self.categories), encode(needed, self.categories), strict=True)
        return self.values(term, dict(inputs), len(next(iter(given.values()), ())))

    def predict(self, formula: Any, rows: Any) -> Floats:
        values = self.values_on(formula, rows)
        if self.loss == "logistic":
            return probabilities(values)
        return values
