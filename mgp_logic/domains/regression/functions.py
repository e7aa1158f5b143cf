"""The functions that formulas are made of. A new one needs a line in `FUNCTIONS`, in the kernels and in the grammar."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.terms.term import Symbol

MAX_OWN = 16
# Names, numpy's functions, or functions of your own; or a dictionary that gives such functions their names.
Functions = str | Iterable[str | Callable[..., Any]] | Mapping[str, str | Callable[..., Any]]


class Function(NamedTuple):
    name: str
    arity: int
    compute: Callable[..., Any]  # on arrays

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.name, self.arity)


def _root(values: Any) -> Any:
    return np.sqrt(np.abs(values))


def _logarithm(values: Any) -> Any:
    return np.log(np.abs(values))


def _condition(test: Any, first: Any, second: Any) -> Any:
    return np.where(test > 0, first, second)


FUNCTIONS = (
    Function("add", 2, np.add),
    Function("sub", 2, np.subtract),
    Function("mul", 2, np.multiply),
    Function("div", 2, np.divide),
    Function("min", 2, np.minimum),
    Function("max", 2, np.maximum),
    Function("pow", 2, np.power),
    Function("neg", 1, np.negative),
    Function("square", 1, np.square),
    Function("sqrt", 1, _root),
    Function("exp", 1, np.exp),
    Function("log", 1, _logarithm),
    Function("sin", 1, np.sin),
    Function("cos", 1, np.cos),
    Function("tan", 1, np.tan),
    Function("tanh", 1, np.tanh),
    Function("atan", 1, np.arctan),
    Function("asin", 1, np.arcsin),
    Function("acos", 1, np.arccos),
    Function("abs", 1, np.abs),
    Function("where", 3, _condition),
)
BY_NAME = {each.name: each for each in FUNCTIONS}
# A node's code is its function's position, with users' own after ours; or NUMBER; or FIRST_COLUMN plus its input's.
ADD, SUB, MUL, DIV, MIN, MAX, POW, NEG, SQUARE, SQRT, EXP, LOG = range(12)
SIN, COS, TAN, TANH, ATAN, ASIN, ACOS, ABS, IF = range(12, len(FUNCTIONS))
FIRST_OWN = len(FUNCTIONS)
NUMBER = FIRST_OWN + MAX_OWN
FIRST_COLUMN = NUMBER + 1
ALIASES = {
    "+": "add",
    "-": "sub",
    "*": "mul",
    "/": "div",
    "^": "pow",
    "**": "pow",
    "arcsin": "asin",
    "arccos": "acos",
    "arctan": "atan",
    "if": "where",
}
_BY_CALLABLE = {each.compute: each.name for each in FUNCTIONS} | {
    np.sqrt: "sqrt",
    np.log: "log",
    np.where: "where",
}


def resolve(functions: Functions) -> tuple[list[str], tuple[Function, ...]]:
    """The names of all that are listed, and the user's own functions among them."""
    listed = functions.split(",") if isinstance(functions, str) else functions
    pairs = listed.items() if isinstance(listed, Mapping) else ((None, each) for each in listed)
    names: list[str] = []
    own: list[Function] = []
    for name, each in pairs:
        if isinstance(each, str):
            names.append(ALIASES.get(each.strip().lower(), each.strip().lower()))
        elif not callable(each):
            raise InputError(f"a function is a name or something to call, not {each!r}")
        elif known := next((ours for function, ours in _BY_CALLABLE.items() if function is each), None):
            names.append(known)
        else:
            own.append(_own_function(name, each, [other.name for other in own]))
            names.append(own[-1].name)
    if len(own) > MAX_OWN:
        raise InputError(f"there may be {MAX_OWN} functions of your own, not {len(own)}")
    return names, tuple(own)


def _own_function(given: str | None, compute: Callable[..., Any], taken: list[str]) -> Function:
    name = given or getattr(compute, "__name__", "<lambda>").replace("<lambda>", f"f{len(taken) + 1}")
    name = name.lower().lstrip("_")
    if not (name.isidentifier() and name.isascii()) or name in (
        *BY_NAME,
        *ALIASES,
        *taken,
        "constant",
        "input",
    ):
        raise InputError(
            f"a function of your own cannot be called {name!r}; list one of ours by its name in quotes, "
            "or give yours another name"
        )
    try:
        parameters = () if isinstance(compute, np.ufunc) else inspect.signature(compute).parameters.values()
    except ValueError:
        parameters = ()
    needed = [each for each in parameters if each.default is each.empty and each.kind <= each.VAR_POSITIONAL]
    arity = getattr(compute, "nin", len(needed))
    if not 1 <= arity <= 3:
        raise InputError(f"the function {name} must take one to three arrays, as numpy's functions do")
    try:
        with np.errstate(all="ignore"):
            np.empty(4)[:] = np.asarray(compute(*np.full((arity, 4), 0.5)), float).reshape(4)
    except Exception as error:
        raise InputError(
            f"the function {name} must take arrays and return one of their length, as numpy's do; "
            f"it raised {error!r}"
        ) from error
    return Function(name, arity, compute)
