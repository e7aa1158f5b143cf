"""Rows of a table as kernels see them, with every function's values and gradients on such rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import call, kernel
from mgp_logic.compiled.python_calls import PythonEntry, floats_at
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    ATAN,
    COS,
    DIV,
    EXP,
    FIRST_COLUMN,
    FIRST_OWN,
    FUNCTIONS,
    IF,
    LOG,
    MAX,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQRT,
    SQUARE,
    SUB,
    TAN,
    TANH,
    Function,
)
from mgp_logic.domains.regression.numerics.elementary import exponential, logarithm, raised, sine
from mgp_logic.domains.regression.numerics.losses import Fit
from mgp_logic.errors import FitnessError
from mgp_logic.terms.store import NONE, Store, make_leaf, make_node, symbol_of
from mgp_logic.terms.term import Symbol

_VALUE = -1
_FAILED = 1


class OwnFunctions:
    """Lets kernels call users' Python functions, on the addresses of rows. Gradients are central differences."""

    def __init__(self, functions: Sequence[Function]):
        self.functions = functions
        self._called = ""
        self._entry = PythonEntry(self._call, 7, _FAILED)
        self.address = self._entry.address

    def _call(self, index: int, side: int, count: int, *addresses: int) -> int:
        self._called, arity, compute = self.functions[index]
        *rows, out = (floats_at(each, count) for each in addresses)

        def moved(step: Any) -> Any:
            return np.asarray(
                compute(*(row + step * (at == side) for at, row in enumerate(rows[:arity]))), float
            )

        with np.errstate(all="ignore"):
            if side == _VALUE:
                out[:] = moved(0.0) + 0 * sum(rows[:arity])
            else:
                step = 1e-6 * np.abs(rows[side]) + 1e-9 * np.abs(rows[side]).mean()
                out[:] = np.nan_to_num((moved(step) - moved(-step)) / (2 * step))
        return 0

    def raise_failure(self) -> None:
        error = self._entry.take_exception()
        if error:
            raise FitnessError(
                f"the function {self._called} raised {error!r}; return NaN where it is undefined"
            ) from error


class Table(Struct):
    store: Store
    code_of: Ints  # per symbol
    symbol_of_code: Ints  # -1 where formulas may not be built with it
    columns: FloatTable  # a row per input
    origins: Floats  # per input, the round number from which it is best counted, or NaN
    dimensions: Floats  # of the inputs and the output, as `Units.codes`; empty without units
    fit: Fit
    own_address: int
    children: Ints  # of the node that is being made

    def __init__(
        self, store: Store, leaves: Sequence[Symbol | None], own: OwnFunctions, columns: FloatTable, fit: Fit
    ):
        self.store = store
        self.columns = columns
        self.fit = fit
        self.own = own
        self.own_address = own.address
        codes = {each.symbol: code for code, each in enumerate((*FUNCTIONS, *own.functions))}
        codes |= {leaf: code for code, leaf in enumerate(leaves, FIRST_COLUMN) if leaf}
        self.code_of = np.array([NUMBER if each.valued else codes[each] for each in store.symbols], np.int32)
        self.symbol_of_code = np.full(FIRST_COLUMN + len(leaves), -1, np.int32)
        self.symbol_of_code[self.code_of] = np.arange(len(self.code_of))
        self.children = np.zeros(3, np.int32)


@kernel
def has(table: Table, code: int) -> bool:
    return bool(table.symbol_of_code[code] >= 0)


@kernel
def leaf_of(table: Table, code: int, number: float) -> int:
    """An input or a finite number, or `NONE` if that cannot be made."""
    if not has(table, code) or not abs(number) < math.inf:
        return NONE
    return make_leaf(table.store, table.symbol_of_code[code], number + 0.0)


@kernel
def triple_of(table: Table, code: int, first: int, second: int, third: int) -> int:
    """A function of as many of these as it takes. `NONE` if the language lacks it, or an argument is `NONE`."""
    if not has(table, code):
        return NONE
    table.children[0] = first
    table.children[1] = second
    table.children[2] = third
    for place in range(table.store.arities[table.symbol_of_code[code]]):
        if table.children[place] == NONE:
            return NONE
    return make_node(table.store, table.symbol_of_code[code], table.children)


@kernel
def node_of(table: Table, code: int, first: int, second: int) -> int:
    return triple_of(table, code, first, second, NONE)


@kernel
def from_origin(table: Table, leaf: int) -> int:
    """An input less its origin, or `NONE` if it has none."""
    origin = table.origins[table.code_of[symbol_of(table.store, leaf)] - FIRST_COLUMN]
    return node_of(table, SUB, leaf, leaf_of(table, NUMBER, origin))


@kernel
def _call_own(table: Table, code: int, side: int, a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    addresses = a.ctypes.data, b.ctypes.data, c.ctypes.data, out.ctypes.data
    if call(table.own_address, (code - FIRST_OWN, side, len(out), *addresses)) == _FAILED:
        out[:] = math.nan


@kernel
def fill_leaf(table: Table, code: int, number: float, start: int, out: Floats) -> None:
    if code == NUMBER:
        for i in range(len(out)):
            out[i] = number
    else:
        column = table.columns[code - FIRST_COLUMN, start:]
        for i in range(len(out)):
            out[i] = column[i]


@kernel
def apply(table: Table, code: int, a: Floats, b: Floats, c: Floats, out: Floats) -> None:
    """Where a function is undefined the value is NaN, and every function passes NaN on."""
    count = len(out)
    if code == ADD:
        for i in range(count):
            out[i] = a[i] + b[i]
    elif code == SUB:
        for i in range(count):
            out[i] = a[i] - b[i]
    elif code == MUL:
        for i in range(count):
            out[i] = a[i] * b[i]
    elif code == DIV:
        for i in range(count):
            quotient = a[i] / b[i]
            out[i] = quotient if b[i] != 0 else math.nan
    elif code <= MAX:
        sign = 1.0 if code == MAX else -1.0
        for i in range(count):
            out[i] = (a[i] if sign * a[i] > sign * b[i] else b[i]) + 0 * (a[i] + b[i])
    elif code == POW:
        for i in range(count):
            out[i] = raised(a[i], b[i])
    elif code == NEG:
        for i in range(count):
            out[i] = -a[i]
    elif code == SQUARE:
        for i in range(count):
            out[i] = a[i] * a[i]
    elif code == SQRT:
        for i in range(count):
            out[i] = math.sqrt(abs(a[i]))
    elif code == EXP:
        for i in range(count):
            out[i] = exponential(a[i])
    elif code == LOG:
        for i in range(count):
            out[i] = logarithm(a[i])
    elif code <= COS:
        half_turns = 0.5 * (code == COS)
        for i in range(count):
            out[i] = sine(a[i], half_turns)
    elif code == TAN:
        for i in range(count):
            out[i] = math.tan(a[i])
    elif code <= ACOS:
        for i in range(count):
            if code == TANH:
                out[i] = math.tanh(a[i])
            elif code == ATAN:
                out[i] = math.atan(a[i])
            elif code == ASIN:
                out[i] = math.asin(a[i])
            else:
                out[i] = math.acos(a[i])
    elif code == ABS:
        for i in range(count):
            out[i] = abs(a[i])
    elif code == IF:
        for i in range(count):
            out[i] = (b[i] if a[i] > 0 else c[i]) + 0 * (a[i] + b[i] + c[i])
    else:
        _call_own(table, code, _VALUE, a, b, c, out)


@kernel
def chain(
    table: Table,
    code: int,
    side: int,
    a: Floats,
    b: Floats,
    c: Floats,
    out: Floats,
    gradient: Floats,
    to: Floats,
) -> None:
    """Given the root's gradient in a node's value `out`, write its gradient in the argument at `side`."""
    count = len(out)
    if code <= SUB or code == NEG:
        if code == NEG or (code == SUB and side):
            sign = -1.0
        else:
            sign = 1.0
        for i in range(count):
            to[i] = sign * gradient[i]
    elif code == MUL or code == EXP or code == SQUARE:  # noqa: SIM109
        if code == EXP:
            other = out
        elif code == MUL and not side:
            other = b
        else:
            other = a
        factor = 1.0 + (code == SQUARE)
        for i in range(count):
            to[i] = factor * gradient[i] * other[i]
    elif code == LOG or (code == DIV and not side):
        other = a if code == LOG else b
        for i in range(count):
            to[i] = gradient[i] / other[i]
    elif code == DIV:
        for i in range(count):
            to[i] = -gradient[i] * out[i] / b[i]
    elif code <= MAX:
        for i in range(count):
            to[i] = gradient[i] * ((out[i] == a[i]) != side)
    elif code == POW and side:
        for i in range(count):
            part = gradient[i] * out[i] * logarithm(a[i])
            to[i] = part if a[i] != 0 else 0.0
    elif code == POW or code == SQRT or code == ABS:  # noqa: SIM109
        power = 0.5 if code == SQRT else 1.0
        for i in range(count):
            part = (b[i] if code == POW else power) * gradient[i] * out[i] / a[i]
            to[i] = part if a[i] != 0 else 0.0
    elif code <= COS:
        half_turns = 0.5 + 0.5 * (code == COS)
        for i in range(count):
            to[i] = gradient[i] * sine(a[i], half_turns)
    elif code <= TANH:
        sign = 1.0 if code == TAN else -1.0
        for i in range(count):
            to[i] = gradient[i] * (1 + sign * out[i] * out[i])
    elif code == ATAN:
        for i in range(count):
            to[i] = gradient[i] / (1 + a[i] * a[i])
    elif code <= ACOS:
        sign = 1.0 if code == ASIN else -1.0
        for i in range(count):
            to[i] = sign * gradient[i] / math.sqrt(max(1 - a[i] * a[i], 1e-12))
    elif code == IF:
        for i in range(count):
            to[i] = gradient[i] * (side == (1 if a[i] > 0 else 2))
    else:
        _call_own(table, code, side, a, b, c, to[:count])
        for i in range(count):
            to[i] *= gradient[i]
