"""Arithmetic formulas as infix text, which Python can evaluate with numpy's functions."""

import functools
import json
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from lark import Lark, Token, Transformer, UnexpectedInput

from mgp_logic.domains.regression.formulas import is_nonnegative, number
from mgp_logic.domains.regression.functions import ALIASES
from mgp_logic.errors import InputError
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Symbol, Term

_SUM, _PRODUCT, _NEGATION, _POWER, _ATOM = range(5)
_SIGNS = {"add": (" + ", _SUM), "sub": (" - ", _SUM), "mul": ("*", _PRODUCT), "div": ("/", _PRODUCT)}
_OPPOSITES = {"add": "sub", "sub": "add"}
_GRAMMAR = r"""
?guarded: sum | sum "or" "1"
?sum: product | sum "+" product -> add | sum "-" product -> sub
?product: signed | product "*" signed -> mul | product "/" signed -> div
?signed: power | "-" signed -> neg | "+" signed
?power: atom | atom ("**" | "^") signed -> raised
?atom: NUMBER -> number | NAME -> name | QUOTED -> name | "(" guarded ")"
    | NAME "(" guarded ("," guarded)* ")" -> call
    | NAME "(" test "," guarded "," guarded ")" -> call
test: sum ">" sum -> above | sum "<" sum -> below
NAME: /[^\W\d]\w*/
QUOTED: /"([^"\\]|\\["\\\/bfnrt]|\\u[0-9a-fA-F]{4})*"/
%import common.NUMBER
%ignore /\s+/
"""
Pieces = list[str | Term]


def format_arithmetic(
    term: Term,
    protected: bool = False,
    has_pi_column: bool = False,
    nonnegative: Callable[[Term], bool] = is_nonnegative,
) -> str:
    """Infix text with every digit. With `protected`, it also says what stands in for a zero.

    A root or a logarithm shows that it takes the absolute value, unless its argument is `nonnegative`.

    >>> term = parse_arithmetic('-1 * x / (1 - "a b"^2)')
    >>> format_arithmetic(term), format_arithmetic(term, protected=True)
    ('-x/(1 - "a b"**2)', '-x/(1 - "a b"**2 or 1)')
    """
    return with_minus_signs(term).write(functools.partial(_spell, protected, has_pi_column, nonnegative))


def with_minus_signs(term: Term) -> Term:
    """An equal formula that adds no negative terms, and has no factor of -1."""
    return term.fold(_with_minus_sign)


def _with_minus_sign(term: Term, children: list[Term]) -> Term:
    if term.name == "mul" and children and children[0].value == -1 and children[1].value is None:
        return Term("neg", children[1:])
    if term.name in _OPPOSITES and children:
        positive = _without_minus(children[1])
        if positive:
            return Term(_OPPOSITES[term.name], [children[0], positive])
    return Term(term.name, children, term.value)


def _without_minus(term: Term) -> Term | None:
    """The negative of a product that starts with a minus sign."""
    path = [term]
    while path[-1].children and path[-1].name in ("mul", "div"):
        path.append(path[-1].children[0])
    first = path.pop()
    if first.symbol == Symbol("neg", 1):
        positive = first.children[0]
    elif first.value is not None and first.value < 0:
        positive = number(-first.value)
    else:
        return None
    for product in reversed(path):
        positive = Term(product.name, [positive, product.children[1]])
    return positive


def _binding(term: Term) -> int:
    if not term.children:
        return _NEGATION if (term.value or 0) < 0 else _ATOM
    if term.name == "neg":
        return _PRODUCT if term.children[0].name in ("mul", "div") else _NEGATION
    if term.name in _SIGNS:
        _, binding = _SIGNS[term.name]
        return binding
    return _POWER if term.name in ("square", "pow") else _ATOM


def _at_least(binding: int, term: Term) -> Pieces:
    if _binding(term) >= binding:
        return [term]
    return ["(", term, ")"]


def format_number(value: float) -> str:
    """With every digit.

    >>> format_number(2460000.0), format_number(6.9e13), format_number(0.25)
    ('2460000', '6.9e+13', '0.25')
    """
    text = repr(value).removesuffix(".0")
    if text.endswith("00000") and abs(value) > 1e6:
        return np.format_float_scientific(value, trim="-")
    return text


def _spell_leaf(term: Term) -> str:
    if term.value is not None:
        return format_number(term.value)
    name = input_name(term.name)
    plain = name.replace("_", "a").isalnum() and name.isidentifier() and name != "or"
    if plain:
        return name
    return json.dumps(name, ensure_ascii=False)


def _spell(protected: bool, has_pi_column: bool, nonnegative: Callable[[Term], bool], term: Term) -> Pieces:
    if term.value == math.pi and not has_pi_column:
        return ["pi"]
    if not term.children:
        return [_spell_leaf(term)]
    name = term.name
    first = term.children[0]
    last = term.children[-1]
    guard = ""
    if protected and name in ("div", "log") and not last.value:
        guard = " or 1"
    if name in _SIGNS:
        sign, binding = _SIGNS[name]
        if guard:
            right: Pieces = ["(", last, guard, ")"]
        elif binding == _SUM:
            right = _at_least(_PRODUCT, last)
        else:
            right = _at_least(_POWER, last)
        return [*_at_least(binding, first), sign, *right]
    if name == "neg":
        return ["-", *_at_least(_PRODUCT, first)]
    if name == "square":
        return [*_at_least(_ATOM, first), "**2"]
    if name == "pow" and protected and last.value is not None:
        needs_abs = last.value % 1 and not nonnegative(first)
        opening = "abs(" if needs_abs else "("
        closing = " or 1)**" if last.value < 0 else ")**"
        return [opening, first, closing, last]
    if name == "pow" and not protected:
        return [*_at_least(_ATOM, first), "**", *_at_least(_NEGATION, last)]
    if name in ("sqrt", "log"):
        inside: Pieces = [first] if nonnegative(first) else ["abs(", first, ")"]
        return [f"{name}(", *inside, f"{guard})"]
    if protected and name in ("asin", "acos"):
        return [f"{name}(max(-1, min(1, ", first, ")))"]
    others: Pieces = []
    for child in term.children[1:]:
        others += [", ", child]
    if name == "where":
        if first.symbol == Symbol("sub", 2):
            left, than = first.children
        else:
            left = first
            than = number(0)
        return ["where(", left, " > ", than, *others, ")"]
    return [f"{name}(", first, *others, ")"]


class _ArithmeticBuilder(Transformer[Token, Term]):
    def __default__(self, data: str, children: list[Any], meta: Any) -> Any:
        # Lark's own helper rules start with an underscore, and are spliced into their parents.
        if data.startswith("_"):
            return super().__default__(data, children, meta)  # type: ignore[no-untyped-call]
        return Term(str(data), children)

    def number(self, parts: list[Token]) -> Term:
        if not math.isfinite(float(parts[0])):
            raise InputError(f"the constant {parts[0][:40]} is too large; write a finite number")
        return number(float(parts[0]))

    def name(self, parts: list[Token]) -> Term:
        return Term(leaf_name(input_name(str(parts[0]))))

    def neg(self, parts: list[Term]) -> Term:
        if parts[0].value is None:
            return Term("neg", parts)
        return number(-parts[0].value)

    def raised(self, parts: list[Term]) -> Term:
        if parts[1].value == 2:
            return Term("square", parts[:1])
        return Term("pow", parts)

    def above(self, parts: list[Term]) -> Term:
        if parts[1].value == 0:
            return parts[0]
        return Term("sub", parts)

    def below(self, parts: list[Term]) -> Term:
        return self.above(parts[::-1])

    def call(self, parts: list[Any]) -> Term:
        name = ALIASES.get(parts[0].lower(), parts[0].lower())
        arguments = parts[1:]
        # A root and a logarithm take the absolute value themselves.
        if name in ("sqrt", "log") and [each.symbol for each in arguments] == [Symbol("abs", 1)]:
            return Term(name, arguments[0].children)
        return Term(name, arguments)


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="guarded", parser="lalr", transformer=_ArithmeticBuilder())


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
