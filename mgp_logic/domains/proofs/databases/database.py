"""A Metamath database as it was read: its statements, in order, and the files that they stand in."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath

COMMENT = re.compile(r"\$\((?=\s)(?:[^$]++|\$(?!\)))*+\$\)")
NO_GROUP = -1
PROVABLE = "|-"


class Source(NamedTuple):
    path: AnyPath
    text: str

    def line_at(self, position: int) -> int:
        return self.text.count("\n", 0, position) + 1

    def error(self, message: str, position: int) -> InputError:
        return InputError(message, self.path, self.line_at(position))


class Group(NamedTuple):
    """The variables of a `$d` statement, and the number of the one that was in force before it."""

    variables: list[int]
    previous: int


@dataclass(slots=True)
class Statement:
    """A hypothesis (`$f`, `$e`) or an assertion (`$a`, `$p`).

    Attributes:
        symbols: Its typecode and its formula. A constant is its number, and a variable the inverse `~` of its own.
        position: Where its keyword stands in the source.
        hypotheses: The numbers of an assertion's mandatory hypotheses.
        group: The number of the last `$d` statement that is in force.
        scope_end: The number of the first statement that cannot use it.
        proof: Where the text between `$=` and `$.` lies.
        mathbox: The number of the mathbox that it stands in, from 1, or else 0.
        is_fixed: Whether a mark discourages changing its proof.
        is_discouraged: Whether a mark discourages new uses of it.
    """

    label: str
    keyword: str
    symbols: list[int]
    source: Source
    position: int
    hypotheses: tuple[int, ...] = ()
    group: int = NO_GROUP
    scope_end: int = 2**31 - 1
    proof: slice | None = None
    mathbox: int = 0
    is_fixed: bool = False
    is_discouraged: bool = False

    @property
    def proof_text(self) -> str:
        assert self.proof is not None
        return COMMENT.sub(" ", self.source.text[self.proof])


@dataclass
class Database:
    """`source` is the file that was named. Any statement of another was included."""

    source: Source
    constants: list[str] = field(default_factory=list)
    variables: list[str] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    groups: list[Group] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)

    @property
    def theorems(self) -> list[int]:
        return [number for number, statement in enumerate(self.statements) if statement.keyword == "$p"]

    def is_logical(self, statement: Statement) -> bool:
        """Whether it states that a formula is provable, and does not just build one."""
        return self.constants[statement.symbols[0]] == PROVABLE

    def spell(self, symbols: list[int]) -> str:
        return " ".join(self.constants[each] if each >= 0 else self.variables[~each] for each in symbols)
