"""Formulas, rules and definitions as text: in infix and in Polish notation."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from mgp_logic.domains.proofs.checking.checker import Schema, to_formula
from mgp_logic.domains.proofs.checking.syntax import atom, variable_namer
from mgp_logic.domains.proofs.checking.theory import Definition
from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import CONNECTIVES, FORMULA_GRAMMAR, FormulaBuilder
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Term

POLISH = {
    "C": "implies",
    "N": "not",
    "K": "and",
    "A": "or",
    "E": "iff",
    "D": "nand",
    "J": "xor",
    "X": "nor",
    "L": "box",
    "M": "diamond",
    "O": "false",
    "V": "true",
}
Line = Term | Inference | Definition
# Two connectives, or one before the customary variables. No word looks like that.
_MEANT_AS_POLISH = re.compile(r"[CNKAEDJXLM]([p-z]*[CNKAEDJXLM]+[a-z][CNKAEDJXLMOVa-z]*|[p-t]+)")


def grammar(name: str) -> str:
    return Path(__file__).with_name(f"{name}.lark").read_text(encoding="utf-8")


def fault_in(text: str, error: UnexpectedInput) -> str:
    if getattr(getattr(error, "token", None), "type", None) == "$END":
        return "it ends too soon"
    at = error.pos_in_stream or 0
    return f"{text[at : at + 12].splitlines()[0]!r} is unexpected at column {error.column}"


class _LineBuilder(FormulaBuilder):
    def call(self, parts: list[Any]) -> Term:
        """A function that is no classical connective is a connective of the user's own."""
        return super().call(parts) if parts[0].lower() in CONNECTIVES else Term(str(parts[0]), parts[1:])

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


class _PolishBuilder(Transformer[Token, Any]):
    def start(self, parts: list[Term]) -> list[Term]:
        return parts

    def node(self, parts: list[Any]) -> Term:
        return Term(POLISH[parts[0]], parts[1:])

    def variable(self, parts: list[Token]) -> Term:
        return Term(f"x{parts[0].rstrip('.')}" if parts[0][0].isdigit() else str(parts[0]))


@cache
def _infix_parser() -> Lark:
    return Lark(FORMULA_GRAMMAR + grammar("logic"), start="line", parser="lalr", transformer=_LineBuilder())


@cache
def _polish_parser() -> Lark:
    return Lark(grammar("polish"), parser="lalr", transformer=_PolishBuilder())


def parse_polish(text: str) -> list[Term]:
    """The formulas that commas separate.

    >>> parse_polish("CpCNpq")
    [<Term implies(p, implies(not(p), q))>]
    """
    try:
        formulas: Any = _polish_parser().parse(text)
    except UnexpectedInput as error:
        raise InputError(
            f"cannot read {text.strip()[:80]!r} as Polish notation: {fault_in(text, error)}; count the operands, "
            "or put it in double quotes if it is an atom"
        ) from None
    return list(formulas)


def write_polish(theorem: Schema) -> str:
    letters = {name: letter for letter, name in POLISH.items()}
    formula = to_formula(theorem, variable_namer((), "pqrstuvwxyzabcdefghijklmno"))
    return formula.write(lambda term: [letters.get(term.name, term.name), *term.children])


def parse_line(text: str, atoms: set[str]) -> list[Line]:
    """What a line states. A lone word is Polish notation if it can be, unless it is one of these atoms."""
    word = text.strip()
    if word not in atoms and re.fullmatch(r"[A-Z][\w\s,.]+", word):
        try:
            return list(parse_polish(word))
        except InputError:
            if _MEANT_AS_POLISH.fullmatch(word):
                raise
    try:
        line: Any = _infix_parser().parse(text)
    except UnexpectedInput as error:
        at = error.pos_in_stream or 0
        raise InputError(
            f"cannot read the formula {text[max(0, at - 60) : at + 20].strip()!r}: {fault_in(text, error)}; "
            "join names with ~ & | ^ -> <-> and matching brackets"
        ) from None
    return [line]


def atoms_among(texts: list[str]) -> set[str]:
    """The words that stand within infix formulas, and so are atoms even where they look like Polish notation."""
    infix = (text for text in texts if re.search(r"[^\w\s,.]|\b(not|and|or|xor)\b", text))
    return {word for text in infix for word in re.findall(r"\w+", text)}
