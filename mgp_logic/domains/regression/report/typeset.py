"""Arithmetic formulas in MathML, which browsers typeset by themselves."""

import html
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from mgp_logic.domains.regression.formulas import PI
from mgp_logic.domains.regression.text import format_number, with_minus_signs
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

_SUM, _PRODUCT, _FRACTION, _POWER, _ATOM = range(5)
_MINUS = "<mo>\N{MINUS SIGN}</mo>"
_SIGNS = {"add": "<mo>+</mo>", "sub": _MINUS}
_GAP = '<mspace width="0.2em"/>'
_NAMES = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "log": "ln"}
_ENDS_WITH_WORD = re.compile(r"</mtext>(</mrow><mrow><mn>[^<]*</mn></mrow></msup>)?$")
# A larger argument would be too small to read as an exponent.
_LARGEST_EXPONENT = 5


class _Piece(NamedTuple):
    text: str
    binding: int
    is_negative: bool = False
    starts_with_digit: bool = False


def typeset(output: str, term: Term, labels: Mapping[str, str]) -> list[str]:
    """The equation as `math` elements, between which a line may break. `labels` has what to call each column."""
    terms = []
    term = with_minus_signs(term)
    while term.name in _SIGNS and term.children:
        terms.append(
            f'<mo form="infix">{_SIGNS[term.name][4:]}{_at_least(_PRODUCT, _piece(term.children[1], labels))}'
        )
        term = term.children[0]
    terms.append(f"{_symbol(labels.get(output, output))}<mo>=</mo><mrow>{_piece(term, labels).text}</mrow>")
    return [f'<math displaystyle="true">{each}</math>' for each in reversed(terms)]


def _piece(term: Term, labels: Mapping[str, str]) -> _Piece:
    def combine(part: Term, children: list[_Piece]) -> _Piece:
        if children:
            return _operation(part, children)
        if part == PI:
            return _Piece("<mi>\N{GREEK SMALL LETTER PI}</mi>", _ATOM)
        if part.value is not None:
            return _number(part.value)
        name = input_name(part.name)
        return _Piece(_symbol(labels.get(name, name)), _ATOM)

    return term.fold(combine)


def _number(value: float) -> _Piece:
    digits, _, exponent = format_number(abs(value)).partition("e")
    text = f"{_MINUS * (value < 0)}<mn>{digits}</mn>"
    if exponent:
        power = _number(float(exponent)).text
        text += f"<mo>\N{MULTIPLICATION SIGN}</mo><msup><mn>10</mn><mrow>{power}</mrow></msup>"
    binding = _PRODUCT if exponent or value < 0 else _ATOM
    return _Piece(text, binding, value < 0, True)


def _symbol(name: str) -> str:
    """A letter, Greek or not, may have a subscript. Other names stay text."""
    parts = re.fullmatch(r"([A-Za-z]+?)(?:_(\w+)|(\d+))?", name)
    letter = parts and _letter(parts[1])
    if not parts or not letter:
        return f"<mtext>{html.escape(name)}</mtext>"
    subscript = parts[2] or parts[3]
    if subscript:
        return f"<msub><mi>{letter}</mi><mtext>{html.escape(subscript)}</mtext></msub>"
    return f"<mi>{letter}</mi>"


def _letter(word: str) -> str | None:
    if len(word) == 1:
        return word
    case = "CAPITAL" if word[0].isupper() else "SMALL"
    try:
        return unicodedata.lookup(f"GREEK {case} LETTER {word.upper().replace('LAMBDA', 'LAMDA')}")
    except KeyError:
        return None


def _bracketed(text: str, left: str = "(", right: str = ")") -> str:
    return f"<mrow><mo>{left}</mo><mrow>{text}</mrow><mo>{right}</mo></mrow>"


def _at_least(binding: int, piece: _Piece) -> str:
    if piece.binding < binding or piece.is_negative:
        return _bracketed(piece.text)
    return piece.text


def _operation(part: Term, children: list[_Piece]) -> _Piece:
    name = part.name
    first = children[0]
    last = children[-1]
    if name in _SIGNS:
        return first._replace(text=f"{first.text}{_SIGNS[name]}{_at_least(_PRODUCT, last)}", binding=_SUM)
    if name == "mul":
        if first.binding == _SUM:
            first = _Piece(_bracketed(first.text), _ATOM)
        right = _at_least(_PRODUCT, last)
        is_ambiguous = (last.starts_with_digit and right == last.text) or bool(
            _ENDS_WITH_WORD.search(first.text)
        )
        sign = "<mo>\N{DOT OPERATOR}</mo>" if is_ambiguous else _GAP
        return first._replace(text=f"{first.text}{sign}{right}", binding=_PRODUCT)
    if name == "div":
        return _Piece(
            f"<mfrac><mrow>{first.text}</mrow><mrow>{last.text}</mrow></mfrac>", _FRACTION, False, True
        )
    if name == "neg":
        return _Piece(f"{_MINUS}{_at_least(_PRODUCT, first)}", _PRODUCT, True)
    if name in ("square", "pow"):
        exponent = last.text if name == "pow" else "<mn>2</mn>"
        text = f"<msup><mrow>{_at_least(_ATOM, first)}</mrow><mrow>{exponent}</mrow></msup>"
        return _Piece(text, _POWER, False, first.starts_with_digit)
    if name == "sqrt":
        return _Piece(f"<msqrt>{first.text}</msqrt>", _POWER)
    if name == "abs":
        return _Piece(_bracketed(first.text, "|", "|"), _ATOM)
    if name == "exp" and part.children[0].size <= _LARGEST_EXPONENT and "<mfrac>" not in first.text:
        return _Piece(f'<msup><mi mathvariant="normal">e</mi><mrow>{first.text}</mrow></msup>', _POWER)
    arguments = [each.text for each in children]
    if name == "where":
        arguments[0] += "<mo>&gt;</mo><mn>0</mn>"
    return _Piece(
        f"<mi>{html.escape(_NAMES.get(name, name))}</mi>{_bracketed('<mo>,</mo>'.join(arguments))}", _POWER
    )
