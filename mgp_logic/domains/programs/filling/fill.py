"""Finding a program for a column of text, and the rows on which the examples leave it open."""

import functools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgp_logic.domains.programs.problem import Synthesis
from mgp_logic.domains.programs.sygus.theory import MAX_TEXT, STRING, Literal
from mgp_logic.errors import InputError
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.run import Run
from mgp_logic.files import SHIPPED
from mgp_logic.tables.columns import CellError, choose_columns, named_columns
from mgp_logic.terms.names import take_name
from mgp_logic.terms.term import Term

MAX_INPUTS = 20
SEARCHES = 4
# The search also sees so many of the empty rows, and the answer is compared with so many other programs.
_OPEN_ROWS = 12
_RIVALS = 24
Inputs = tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Filled:
    """A column with its empty cells filled in. Rows count from 0.

    Attributes:
        target: The column's name.
        column: Every cell of it. Those that could not be filled are None.
        examples: The rows that were given.
        solved: Whether a program gives all of those. If none does, nothing is filled.
        doubts: For each row on which another program of about the same size disagrees, the other values.
        problem: The task that the examples made.
        best: The program as a tree, or else the one that came nearest.
    """

    target: str
    column: list[str | None]
    examples: list[int]
    solved: bool
    doubts: dict[int, list[str]]
    problem: Synthesis
    best: Term

    @property
    def program(self) -> str:
        """As one expression."""
        meanings = self.problem.task.grammar.meanings

        def spell(part: Term) -> list[str | Term]:
            step = meanings[part.symbol].function.steps[-1]
            if not part.children:
                is_input = part.symbol in self.problem.language.inputs.values()
                return [part.name if is_input else repr(step.value if part.value is None else part.value)]
            if part.name == "concat":
                return [part.children[0], " + ", part.children[1]]
            arguments = [piece for child in part.children for piece in (", ", child)]
            return [f"{part.name.removesuffix('_text')}(", *arguments[1:], ")"]

        return self.best.write(spell)

    def to_python(self) -> str:
        """The source of a function `program`, which takes the cells of the input columns."""
        return self.problem.to_python(self.best)

    def __repr__(self) -> str:
        if not self.solved:
            return f"<Filled {self.target}: no program gives all {len(self.examples)} examples>"
        return f"<Filled {self.target} = {self.program}; {len(self.doubts)} rows in doubt>"


def fill(
    data: Any,
    target: str | None = None,
    *,
    inputs: Sequence[str] | None = None,
    seed: int = 0,
    time_limit: float = 10,
) -> Filled:
    """Fill in the empty cells of a column of text, by a small program that gives the others.

    >>> fill({"name": ["Ada Lovelace", "Alan Turing", "Emmy Noether"], "initials": ["AL", "AT", None]}).column
    ['AL', 'AT', 'EN']

    Args:
        data: A DataFrame or a dictionary of columns. Numbers are taken as text.
        target: The column to fill; by default the last that has both empty cells and others.
        inputs: The columns that the program may use; by default the rest.
        seed: The same seed gives the same result, unless the time runs out.
        time_limit: The most seconds to search.

    Raises:
        InputError: If a column is unknown, or the target has no example.
    """
    columns = {
        name: [_text_of(each) for each in cells.tolist()] for name, cells in named_columns(data).items()
    }
    output, used = choose_columns(list(columns), target or _partly_filled(columns), inputs)
    if len(used) > MAX_INPUTS:
        raise InputError(
            f"a program may use at most {MAX_INPUTS} columns; name those that it needs as the inputs"
        )
    for name in [*used, output]:
        _check_lengths(name, columns[name])
    rows: list[Inputs] = list(zip(*(columns[name] for name in used), strict=True))
    known = {number: cell for number, cell in enumerate(columns[output]) if cell.strip()}
    examples = _examples(rows, known, output)
    open_rows = [row for row in dict.fromkeys(rows) if row not in examples]
    problem = Synthesis(_task_text(used, examples), output, _unlike(open_rows))
    programs, nearest = _search(problem, seed, time_limit)
    column = [known.get(number) for number in range(len(rows))]
    if not programs:
        return Filled(output, column, list(known), False, {}, problem, nearest)
    best, *rivals = (dict(zip(open_rows, problem.run(each, open_rows), strict=True)) for each in programs)
    doubts = {}
    for number, row in enumerate(rows):
        if number in known:
            continue
        value = examples[row] if row in examples else best[row]
        column[number] = None if value is None else str(value)
        others = [str(each[row]) for each in rivals if row in each and each[row] not in (None, value)]
        if others:
            doubts[number] = list(dict.fromkeys(others))
    return Filled(output, column, list(known), True, doubts, problem, programs[0])


def _text_of(cell: Any) -> str:
    """A gap in a column of whole numbers has made floats of them."""
    if isinstance(cell, str):
        return cell
    if cell is None or str(cell) in ("nan", "NaT", "<NA>"):
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _partly_filled(columns: Mapping[str, list[str]]) -> str | None:
    partial = [name for name, cells in columns.items() if len({bool(cell.strip()) for cell in cells}) == 2]
    return partial[-1] if partial else None


def _check_lengths(name: str, cells: list[str]) -> None:
    for number, cell in enumerate(cells):
        if len(cell) > MAX_TEXT:
            raise CellError(number, name, f" is longer than the limit of {MAX_TEXT:,} characters")


def _examples(rows: Sequence[Inputs], known: Mapping[int, str], output: str) -> dict[Inputs, str]:
    if not known:
        raise InputError(f"the column {output!r} is empty; fill in two or three of its cells as examples")
    examples: dict[Inputs, str] = {}
    for number, cell in known.items():
        earlier = examples.setdefault(rows[number], cell)
        if earlier != cell:
            raise CellError(
                number, output, f" is {cell!r}, and an earlier row with the same inputs has {earlier!r}"
            )
    return examples


def _unlike(rows: Sequence[Inputs]) -> list[Inputs]:
    """Some rows, with as many patterns of words, numbers and marks among them as can be."""
    by_pattern: dict[str, Inputs] = {}
    for row in rows[:10_000]:
        by_pattern.setdefault(re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", "\n".join(row))), row)
    return list(dict.fromkeys([*by_pattern.values(), *rows[:_OPEN_ROWS]]))[:_OPEN_ROWS]


@functools.cache
def _grammar() -> str:
    return (SHIPPED / "text.sl").read_text(encoding="utf-8")


def _task_text(columns: Sequence[str], examples: Mapping[Inputs, str]) -> str:
    taken = {
        *re.findall(r"\((?:define|synth)-fun (\w+)", _grammar()),
        "Text",
        "Piece",
        "Mark",
        "Count",
        "Test",
    }
    taken |= {"true", "false", "input"}
    names = [
        take_name(re.sub(r"\W+", "_", re.sub(r"^(?=\d)|^$", "column_", each)), taken) for each in columns
    ]
    parameters = " ".join(f"({name} String)" for name in names)
    lines = [_grammar().replace("program INPUTS", f"program ({parameters})")]
    for row, cell in examples.items():
        arguments = " ".join(str(Literal(STRING, each)) for each in row)
        lines.append(f"(constraint (= (program {arguments}) {Literal(STRING, cell)}))")
    return "\n".join([*lines, "(check-synth)"])


def _search(problem: Synthesis, seed: int, seconds: float) -> tuple[list[Term], Term]:
    """The smallest programs that behave differently, with the best first, and the tree that came nearest."""
    found: dict[int, Term] = {}

    def collect(run: Run) -> None:
        base = run.population("base")
        for root, size, behaviour in base.members[base.members["error"] < 1][
            ["root", "size", "behaviour"]
        ].tolist():
            if behaviour not in found or size < found[behaviour].size:
                found[behaviour] = base.store.term(root)

    for search_seed in np.random.default_rng(abs(seed)).integers(2**31, size=SEARCHES):
        result = evolve(
            problem,
            "untrained",
            stop="stall",
            seed=search_seed,
            time_limit=seconds,
            callback=collect,
            progress=False,
        )
        if result.stop_reason == "interrupted":
            raise KeyboardInterrupt
        seconds -= result.cpu_seconds
        if seconds <= 0 or not result.solved:
            break
    return _ranked(problem, list(found.values())), result.best


def _ranked(problem: Synthesis, programs: list[Term]) -> list[Term]:
    """Among equally small ones, the best leaves the fewest rows empty and counts the fewest characters."""
    least = min((each.size for each in programs), default=0)
    programs = sorted(
        (each for each in programs if each.size <= least + _slack(least)), key=lambda each: each.size
    )
    right = [each for each in programs[: 4 * _RIVALS] if not problem.error_of(each)]

    def demerits(program: Term) -> tuple[int, int, int]:
        counts = sum(problem.task.functions[part.symbol].sort != STRING for part in program.subterms())
        return program.size, sum(not each for each in problem.run(program, problem.unlabelled)), counts

    return sorted(right, key=demerits)[:_RIVALS]


def _slack(size: int) -> int:
    """A large program may owe its size to chance, so its rivals may be a little larger."""
    return size // 5
