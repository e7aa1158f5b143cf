"""Arithmetic formulas in Python: their values on any rows, and their infix text."""

import functools
import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedInput

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.functions import FUNCTIONS
from mgp_logic.errors import InputError, unknown
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Term

_NUMPY: dict[str, Any] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "sqrt": lambda values: np.sqrt(np.abs(values)),
    "log": lambda values: np.log(np.abs(values)),
}
# In these, a last argument of zero counts as 1.
_PROTECTED = ("div", "log")
_SIGNS = {"add": (" + ", 1), "sub": (" - ", 1), "mul": ("*", 2), "div": ("/", 2)}
_NEGATION, _POWER, _ATOM = 3, 4, 5
_BLOCK = 16_384
_GRAMMAR = r"""
?guarded: sum | sum "or" "1"
?sum: product | sum "+" product -> add | sum "-" product -> sub
?product: signed | product "*" signed -> mul | product "/" signed -> div
?signed: power | "-" signed -> neg | "+" signed
?power: atom | atom ("**" | "^") NUMBER -> raised
?atom: NUMBER -> number | NAME -> name | QUOTED -> name | "(" guarded ")"
    | NAME "(" guarded ("," guarded)* ")" -> call
NAME: /[^\W\d]\w*/
QUOTED: /"([^"\\]|\\["\\\/bfnrt]|\\u[0-9a-fA-F]{4})*"/
%import common.NUMBER
%ignore /\s+/
"""


def number(value: float) -> Term:
    return Term("constant", value=float(value) + 0.0)


def evaluate(term: Term, columns: Mapping[str, Floats], count: int, protected: bool = False) -> Floats:
    """The values on `count` rows, given a column per input. Unprotected, NaN where any part is not finite."""

    def combine(rows: slice, part: Term, arguments: list[Any]) -> Any:
        if not arguments:
            return columns[input_name(part.name)][rows] if part.value is None else part.value
        if protected and part.name in _PROTECTED:
            arguments[-1] = np.where(arguments[-1] == 0, 1.0, arguments[-1])
        values = (_NUMPY.get(part.name) or getattr(np, part.name))(*arguments)
        # Only these can turn an infinite argument into a finite value.
        hides = not protected and part.name in ("div", "exp", "tanh", "min", "max")
        return values + 0 * sum(arguments) if hides else values

    values = np.empty(count)
    block = max(64, min(_BLOCK, 20_000_000 // term.size))
    with np.errstate(all="ignore"):
        for start in range(0, count, block):
            rows = slice(start, start + block)
            values[rows] = term.fold(functools.partial(combine, rows))
    return values


def format_arithmetic(term: Term, protected: bool = False) -> str:
    """Infix text with every digit. With `protected`, it also says what stands in for a zero.

    >>> term = parse_arithmetic('2.5 * x / (1 - "a b"^2)')
    >>> format_arithmetic(term), format_arithmetic(term, protected=True)
    ('2.5*x/(1 - "a b"**2)', '2.5*x/(1 - "a b"**2 or 1)')
    """
    return term.write(functools.partial(_spell, protected))


def _binding(term: Term) -> int:
    if not term.children:
        return _NEGATION if (term.value or 0) < 0 else _ATOM
    if term.name in _SIGNS:
        return _SIGNS[term.name][1]
    return {"neg": _NEGATION, "square": _POWER}.get(term.name, _ATOM)


def _at_least(binding: int, term: Term) -> list[str | Term]:
    return [term] if _binding(term) >= binding else ["(", term, ")"]


def _spell(protected: bool, term: Term) -> list[str | Term]:
    if term.value is not None:
        return [repr(term.value).removesuffix(".0")]
    if not term.children:
        name = input_name(term.name)
        plain = name.replace("_", "a").isalnum() and name.isidentifier() and name != "or"
        return [name if plain else json.dumps(name, ensure_ascii=False)]
    first, last = term.children[0], term.children[-1]
    guard = " or 1" if protected and term.name in _PROTECTED and not last.value else ""
    if term.name in _SIGNS:
        sign, binding = _SIGNS[term.name]
        tighter = _POWER if _binding(last) == _NEGATION else binding + 1
        right: list[str | Term] = ["(", last, guard, ")"] if guard else _at_least(tighter, last)
        return [*_at_least(binding, first), sign, *right]
    if term.name == "neg":
        return ["-", *_at_least(_POWER, first)]
    if term.name == "square":
        return [*_at_least(_ATOM, first), "**2"]
    if term.name in ("sqrt", "log"):
        return [f"{term.name}(abs(", first, f"){guard})"]
    return (
        [f"{term.name}(", first, ")"]
        if len(term.children) == 1
        else [f"{term.name}(", first, ", ", last, ")"]
    )


def power(base: Term, exponent: int, squares: bool) -> Term:
    """A positive whole power, written with `square` if that is allowed."""
    if exponent == 1:
        return base
    if squares and exponent % 2 == 0:
        return Term("square", [power(base, exponent // 2, squares)])
    return Term("mul", [power(base, exponent - 1, squares), base])


class _Builder(Transformer[Token, Term]):
    def __default__(self, data: str, children: list[Any], meta: Any) -> Any:
        # Lark's own helper rules start with an underscore, and are spliced into their parents.
        return super().__default__(data, children, meta) if data[0] == "_" else Term(str(data), children)  # type: ignore[no-untyped-call]

    def number(self, parts: list[Token]) -> Term:
        if not math.isfinite(float(parts[0])):
            raise InputError(f"the constant {parts[0][:40]} is too large; write a finite number")
        return number(float(parts[0]))

    def name(self, parts: list[Token]) -> Term:
        return Term(leaf_name(input_name(str(parts[0]))))

    def neg(self, parts: list[Term]) -> Term:
        return Term("neg", parts) if parts[0].value is None else number(-parts[0].value)

    def raised(self, parts: list[Any]) -> Term:
        if float(parts[1]) not in range(1, 65):
            raise InputError(f"a power is a whole number from 1 to 64, not {parts[1]}; use sqrt, exp or log")
        return power(parts[0], int(float(parts[1])), True)

    def call(self, parts: list[Any]) -> Term:
        name, arguments, arities = parts[0].lower(), parts[1:], {each.name: each.arity for each in FUNCTIONS}
        if name not in arities:
            raise InputError(unknown("function", name, arities))
        if len(arguments) != arities[name]:
            raise InputError(f"{name} takes {arities[name]} arguments, not {len(arguments)}")
        implied = name in ("sqrt", "log") and arguments[0].symbol == ("abs", 1, False)
        return Term(name, arguments[0].children if implied else arguments)


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="guarded", parser="lalr", transformer=_Builder())


def parse_arithmetic(text: str) -> Term:
    """Read infix text such as `2*x + sin(y)`, or prefix text such as `add(x, 1)`."""
    try:
        term: Any = _parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(
            f"cannot read the formula {text[:200]!r} near column {max(error.column, 1)}; join numbers and "
            'names with + - * / and matching brackets, and put odd names in "double quotes"'
        ) from None
    assert isinstance(term, Term)
    return term
