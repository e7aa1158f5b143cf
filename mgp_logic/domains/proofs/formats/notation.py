"""Formulas, rules and definitions as text: in infix and in Polish notation."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, UnexpectedInput

from mgp_logic.domains.proofs.checking.syntax import atom
from mgp_logic.domains.proofs.checking.theory import Definition
from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import CONNECTIVES, FORMULA_GRAMMAR, FormulaBuilder, fault_in
from mgp_logic.logic.polish import Words
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Term

Line = Term | Inference | Definition
_POLISH_LIST = re.compile(r"\s*[A-Z][\w\s.<>]*(,[\w\s.<>]+)+")


def grammar(name: str) -> str:
    return Path(__file__).with_name(f"{name}.lark").read_text(encoding="utf-8")


class _LineBuilder(FormulaBuilder):
    def call(self, parts: list[Any]) -> Term:
        """A function that is no classical connective is a connective of the user's own."""
        if parts[0].lower() in CONNECTIVES:
            return super().call(parts)
        return Term(str(parts[0]), parts[1:])

    def quoted(self, parts: list[Token]) -> Term:
        return atom(json.loads(parts[0]))

    def constant(self, parts: list[Token]) -> Term:
        return Term(f"{parts[0]}()")

    def box(self, parts: list[Term]) -> Term:
        return Term("box", parts)

    def diamond(self, parts: list[Term]) -> Term:
        return Term("diamond", parts)

    def false(self, _: list[Term]) -> Term:
        return Term("false")

    def true(self, _: list[Term]) -> Term:
        return Term("true")

    def rule(self, parts: list[Term]) -> Inference:
        return Inference("", tuple(parts[:-1]), parts[-1])

    def definition(self, parts: list[Term]) -> Definition:
        return Definition(*parts)


@cache
def _infix_parser() -> Lark:
    return Lark(FORMULA_GRAMMAR + grammar("logic"), start="line", parser="lalr", transformer=_LineBuilder())


def parse_line(text: str, words: Words) -> list[Line]:
    """What a line states. Commas may separate several formulas in Polish notation."""
    if _POLISH_LIST.fullmatch(text):
        return [line for formula in text.split(",") for line in parse_line(formula, words)]
    return [parse_infix(words.to_infix(text))]


def parse_infix(text: str) -> Line:
    try:
        line: Any = _infix_parser().parse(text)
    except UnexpectedInput as error:
        at = error.pos_in_stream or 0
        raise InputError(
            f"cannot read the formula {text[max(0, at - 60) : at + 20].strip()!r}: {fault_in(text, error)}; "
            "join names with ~ & | ^ -> <-> and matching brackets"
        ) from None
    return line  # type: ignore[no-any-return]
