"""The sorts, literals and basic operations of the SMT-LIB theories that programs may use."""

import enum
import re
from typing import NamedTuple

from mgp_logic.domains.programs.sygus.forms import Atom, Form, Group, shown
from mgp_logic.errors import LineError

MAX_WIDTH = 64
MAX_INTEGER = 2**63 - 1
MAX_TEXT = 100_000
MAX_CHARACTER = 0x2FFFF
Value = bool | int | str
_ESCAPE = re.compile(r"\\u(?:([0-9a-fA-F]{4})|\{([0-2]?[0-9a-fA-F]{1,4})\})")


class Sort(NamedTuple):
    """`width` is the number of bits in a value, or 0 for a string."""

    kind: str
    width: int

    def __str__(self) -> str:
        if self.kind == "BitVec":
            return f"(_ BitVec {self.width})"
        return self.kind


BOOL = Sort("Bool", 1)
INT = Sort("Int", 64)
STRING = Sort("String", 0)


class Literal(NamedTuple):
    """The value of a bit vector is not negative."""

    sort: Sort
    value: Value

    def __str__(self) -> str:
        sort, value = self
        if isinstance(value, str):
            return '"' + re.sub(r'[^ -~]|\\(?=u)|"', _escaped, value) + '"'
        if sort == BOOL:
            return str(value).lower()
        if sort == INT:
            if value >= 0:
                return str(value)
            return f"(- {-value})"
        if sort.width % 4:
            return f"#b{value:0{sort.width}b}"
        return f"#x{value:0{sort.width // 4}x}"


def _escaped(found: re.Match[str]) -> str:
    if found[0] == '"':
        return '""'
    # SMT-LIB has no escape for the few characters past its own.
    if ord(found[0]) > MAX_CHARACTER:
        return found[0]
    return f"\\u{{{ord(found[0]):x}}}"


class Operation(enum.IntEnum):
    """What the kernels compute. Every other function is made of these. A Boolean is a vector of one bit."""

    COPY = 0
    ITE = enum.auto()
    EQUAL = enum.auto()
    NOT = enum.auto()
    AND = enum.auto()
    OR = enum.auto()
    XOR = enum.auto()
    BVADD = enum.auto()
    BVSUB = enum.auto()
    BVSHL = enum.auto()
    BVLSHR = enum.auto()
    BVASHR = enum.auto()
    BVMUL = enum.auto()
    BVUDIV = enum.auto()
    BVUREM = enum.auto()
    BVSDIV = enum.auto()
    BVSREM = enum.auto()
    BVULT = enum.auto()
    BVSLT = enum.auto()
    RESIZE = enum.auto()
    LESS = enum.auto()
    PLUS = enum.auto()
    MINUS = enum.auto()
    TIMES = enum.auto()
    DIV = enum.auto()
    MOD = enum.auto()
    # From here on, they work on strings.
    SAME_TEXT = enum.auto()
    CONCAT = enum.auto()
    LENGTH = enum.auto()
    SUBSTR = enum.auto()
    INDEXOF = enum.auto()
    LAST_INDEXOF = enum.auto()
    REPLACE = enum.auto()
    REPLACE_ALL = enum.auto()
    PREFIXOF = enum.auto()
    SUFFIXOF = enum.auto()
    TEXT_LESS = enum.auto()
    TO_INT = enum.auto()
    FROM_INT = enum.auto()
    TO_CODE = enum.auto()
    FROM_CODE = enum.auto()
    TRIM = enum.auto()
    DIGITS = enum.auto()
    UPPER = enum.auto()
    LOWER = enum.auto()
    # These three stand for values that come from outside a circuit, and the last for a call of the program.
    LITERAL = enum.auto()
    PARAMETER = enum.auto()
    VARIABLE = enum.auto()
    CALL = enum.auto()


def bits(width: int, line: int) -> Sort:
    if not 1 <= width <= MAX_WIDTH:
        raise LineError(
            f"bit vectors of {width} bits are not supported; they may have 1 to {MAX_WIDTH}", line
        )
    return Sort("BitVec", width)


def is_numeral(form: Form) -> bool:
    return isinstance(form, Atom) and form.isascii() and form.isdigit()


def _whole(text: str, line: int, most: int = MAX_INTEGER) -> int:
    if len(text) > 25 or abs(int(text)) > most:
        raise LineError(f"the number {text[:25]} is past the limit of 64 bits", line)
    return int(text)


def read_index(form: Form) -> int:
    """A width, or a place in a bit vector."""
    if not is_numeral(form):
        raise LineError(f"a whole number belongs where {shown(form)} stands", form.line)
    return _whole(str(form), form.line)


def read_literal(form: Form) -> Literal | None:
    if isinstance(form, Group):
        if len(form) == 2 and form.head == "-" and is_numeral(form[1]) and form[1] != "0":
            return Literal(INT, -_whole(str(form[1]), form.line))
        if len(form) == 3 and form.head == "_" and re.fullmatch(r"bv[0-9]+", shown(form[1])):
            sort = bits(read_index(form[2]), form.line)
            return Literal(sort, _whole(str(form[1])[2:], form.line, 2**MAX_WIDTH) % 2**sort.width)
        return None
    if form[0] == '"':
        return Literal(STRING, _read_text(form))
    if form in ("true", "false"):
        return Literal(BOOL, form == "true")
    if re.fullmatch(r"-?[0-9]+", form):
        return Literal(INT, _whole(form, form.line))
    if re.fullmatch(r"#x[0-9a-fA-F]+", form):
        return Literal(bits(4 * len(form) - 8, form.line), int(form[2:], 16))
    if re.fullmatch(r"#b[01]+", form):
        return Literal(bits(len(form) - 2, form.line), int(form[2:], 2))
    if re.fullmatch(r"-?[0-9]+\.[0-9]+", form):
        raise LineError(f"real numbers such as {form} are not supported", form.line)
    return None


def _read_text(atom: Atom) -> str:
    text = _ESCAPE.sub(lambda found: chr(int(found[1] or found[2], 16)), atom[1:-1].replace('""', '"'))
    if len(text) > MAX_TEXT:
        raise LineError(f"a string is longer than the limit of {MAX_TEXT:,} characters", atom.line)
    return text
