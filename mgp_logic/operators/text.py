"""Operators as text, where no grammar gives them a syntax of its own."""

import functools
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from mgp_logic.errors import InputError
from mgp_logic.languages.language import Language
from mgp_logic.terms.term import Term

_PREFIX_FORM = r"""
call: NAME ("(" call ("," call)* ")")?
NAME: /[^\s(),]+/
%ignore /\s+/
"""


class _Calls(Transformer[Token, Term]):
    def call(self, parts: list[Any]) -> Term:
        return Term(str(parts[0]), parts[1:])


@functools.cache
def _parser() -> Lark:
    return Lark(_PREFIX_FORM, start="call", parser="lalr", transformer=_Calls())


@functools.lru_cache(256)
def parse_operator(operator: str | Term, language: Language | None = None) -> Term:
    """Read `subs(top(rand1), rand2)`, or text in the syntax of a language."""
    if isinstance(operator, Term):
        return operator
    if language is not None:
        return language.parse(operator)
    try:
        term: Any = _parser().parse(operator)
    except UnexpectedInput as error:
        raise InputError(
            f"cannot read the operator {operator[:200]!r} near column {max(error.column, 1)}; "
            "write it like subs(top(rand1), rand2)"
        ) from None
    assert isinstance(term, Term)
    return term
