"""What became of a database's theorems, and the database with its shorter proofs."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from mgp_logic.domains.proofs.databases.database import COMMENT, Database, Statement
from mgp_logic.domains.proofs.named import NamedGoals
from mgp_logic.files import AnyPath, check_output, write_export

_WIDTH = 79
_INDENT = 2


@dataclass(frozen=True)
class Theorem:
    """A theorem of a database that was tried. Each `given_` figure is that of the proof in the file.

    Attributes:
        name: Its label.
        formula: What it asserts.
        proof: Its best proof, which is compressed if it is new.
        steps: The logical steps, without those that build formulas. A line counts each time that it is used.
        lines: The distinct logical steps.
        size: The characters of the compressed proof's labels and letters.
    """

    name: str
    formula: str
    proof: str
    steps: int
    lines: int
    size: int
    given_steps: int
    given_lines: int
    given_size: int

    @property
    def is_shorter(self) -> bool:
        return self.steps < self.given_steps

    def __str__(self) -> str:
        return (
            f"{self.name}: {self.given_steps:,} -> {self.steps:,} steps, {self.given_lines:,} -> {self.lines:,} lines, "
            f"{self.given_size:,} -> {self.size:,} characters: {self.formula}"
        )


class ShortenedDatabase(NamedGoals[Theorem]):
    """The theorems that were tried, by position or by label. Each new proof has passed the verifier.

    Attributes:
        goals: The theorems, in the database's order.
        untried: The labels of those that were chosen, but that time did not reach.
        unreadable: The labels of those whose proofs are too long, or whose formulas do not parse.
        cpu_seconds: What the search took, without reading the database.
        stop_reason: Why it ended.
    """

    _noun = "tried theorem"

    def __init__(
        self,
        database: Database,
        goals: Sequence[Theorem],
        untried: Sequence[str],
        unreadable: Sequence[str],
        cpu_seconds: float,
        stop_reason: str,
    ):
        self._database = database
        self.goals = goals
        self.untried = untried
        self.unreadable = unreadable
        self.cpu_seconds = cpu_seconds
        self.stop_reason = stop_reason

    @property
    def shorter(self) -> list[Theorem]:
        return [theorem for theorem in self.goals if theorem.is_shorter]

    def to_listing(self) -> str:
        """The file that was read, with the shorter proofs in place of the old ones."""
        database = self._database
        text = database.source.text
        pieces = []
        done = 0
        for theorem in self.shorter:
            statement = database.statements[database.numbers[theorem.name]]
            assert statement.proof is not None
            pieces += [text[done : statement.proof.start], _laid_out(theorem.proof, statement)]
            done = statement.proof.stop
        return "".join([*pieces, text[done:]])

    def export(self, path: AnyPath) -> None:
        """Write `to_listing()` to a file."""
        check_output(path)
        write_export(path, self.to_listing())

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "goals": [asdict(theorem) | {"status": "proved", "proved": True} for theorem in self.goals],
            "untried": self.untried,
            "unreadable": self.unreadable,
            "cpu_seconds": self.cpu_seconds,
            "stop_reason": self.stop_reason,
        }

    def __str__(self) -> str:
        lines = [*map(str, self.shorter), ""] if self.shorter else []
        if self.unreadable:
            names = textwrap.shorten(" ".join(self.unreadable), 200, placeholder=" ...")
            lines.append(f"Left out, since a proof is too long or a formula does not parse: {names}")
        tally = f"{len(self.shorter):,} of {len(self):,} shorter"
        if self.untried:
            tally += f", and {len(self.untried):,} not reached"
        lines.append(
            f"{tally}; {self.cpu_seconds:.2f} CPU seconds; stopped: {self.stop_reason.replace('_', ' ')}"
        )
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<ShortenedDatabase: {len(self.shorter)} of {len(self)} shorter>"


def _laid_out(proof: str, statement: Statement) -> str:
    """What goes between `$=` and `$.`, in Metamath's own layout. Comments within the old proof stay."""
    text = statement.source.text
    assert statement.proof is not None
    line_start = text.rfind("\n", 0, statement.position) + 1
    line_end = "\r\n" if text.endswith("\r\n", 0, line_start) else "\n"
    margin = re.compile(r"[ \t]*").match(text, line_start)
    assert margin is not None
    indent = " " * min(len(margin[0]) + _INDENT, _WIDTH // 2)
    labels, _, letters = proof.rpartition(" ")
    lines = textwrap.wrap(
        labels,
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    room = max(0, _WIDTH - len(lines[-1]) - 1)
    if room:
        lines[-1] += " " + letters[:room]
    width = _WIDTH - len(indent)
    lines += [indent + letters[at : at + width] for at in range(room, len(letters), width)]
    if len(lines[-1] + " $.") > _WIDTH:
        lines.append(indent)
    else:
        lines[-1] += " "
    comments = [indent + comment for comment in COMMENT.findall(text[statement.proof])]
    return line_end.join(["", *comments, *lines])
