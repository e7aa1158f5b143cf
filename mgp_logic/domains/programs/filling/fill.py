"""Finding a program for a column of text, and the rows on which the examples leave it open."""

import itertools
import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from mgp_logic.domains.programs.filling.programs import Inputs, Programs
from mgp_logic.domains.programs.problem import Synthesis
from mgp_logic.domains.programs.sygus.theory import MAX_TEXT
from mgp_logic.errors import InputError
from mgp_logic.tables.columns import CellError, choose_columns, named_columns
from mgp_logic.terms.term import Term

MAX_INPUTS = 20


@dataclass(frozen=True, repr=False)
class Filled:
    """A column with its empty cells filled in. Rows count from 0.

    Attributes:
        target: The column's name.
        column: Every cell of it. Those that could not be filled are None.
        examples: The rows that were given.
        misses: What the program gives for each example that it gets wrong. If there is any, nothing is filled.
        lone_examples: The examples that alone call for some part of the program. One may have a slip.
        doubts: For each row on which another likely program disagrees, the other values.
        problem: The task that the examples made.
        best: The program as a tree, or else the one that came nearest.
    """

    target: str
    column: list[str | None]
    examples: list[int]
    misses: dict[int, str | None]
    lone_examples: list[int]
    doubts: dict[int, list[str]]
    problem: Synthesis
    best: Term

    @property
    def solved(self) -> bool:
        return not self.misses

    @property
    def program(self) -> str:
        """As one expression."""
        meanings = self.problem.task.grammar.meanings

        def spell(part: Term) -> list[str | Term]:
            step = meanings[part.symbol].function.steps[-1]
            if not part.children:
                if part.symbol in self.problem.language.inputs.values():
                    return [part.name]
                value = step.value if part.value is None else part.value
                return [repr(value)]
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
    target: Any = None,
    *,
    inputs: Sequence[str] | None = None,
    seed: int | None = 0,
    time_limit: float = 10,
) -> Filled:
    """Fill in the empty cells of a column of text, by a small program that gives the others.

    >>> fill({"name": ["Ada Lovelace", "Alan Turing", "Emmy Noether"], "initials": ["AL", "AT", None]}).column
    ['AL', 'AT', 'EN']

    Args:
        data: A DataFrame or a dictionary of columns. Numbers are taken as text.
        target: The column to fill; by default the only one with empty cells.
        inputs: The columns that the program may use; by default the rest.
        seed: The same seed gives the same result, unless the time runs out.
        time_limit: The most seconds to search.

    Raises:
        InputError: If a column is unknown, or the target has no example.
    """
    if isinstance(data, str | PathLike):
        raise InputError("fill takes a table, not a file; read it with pandas.read_csv(path, dtype=str)")
    if not isinstance(time_limit, numbers.Real) or not 0 < time_limit < 1e9:
        raise InputError(f"the time limit is a number of seconds above 0, not {time_limit!r}")
    columns = {
        name: [_text_of(each) for each in cells.tolist()] for name, cells in named_columns(data).items()
    }
    output, used = choose_columns(
        list(columns), _only_open_column(columns) if target is None else str(target), inputs
    )
    known = {number: cell for number, cell in enumerate(columns[output]) if cell.strip()}
    if inputs is None:
        used = [name for name in used if _serves(columns[name], known)] or used
    if len(used) > MAX_INPUTS:
        raise InputError(
            f"a program may use at most {MAX_INPUTS} columns; name those that it needs as the inputs"
        )
    for name in [*used, output]:
        _check_lengths(name, columns[name])
    rows: list[Inputs] = list(zip(*(columns[name] for name in used), strict=True))
    examples = _examples(rows, known, output)
    open_rows = [row for row in dict.fromkeys(rows) if row not in examples]
    programs = Programs(used, examples, open_rows, seed, time_limit)
    filled = Filled(
        target=output,
        column=[known.get(number) for number in range(len(rows))],
        examples=list(known),
        misses={number: programs.misses[rows[number]] for number in known if rows[number] in programs.misses},
        lone_examples=[],
        doubts={},
        problem=programs.problem,
        best=programs.best,
    )
    if filled.solved:
        _complete(filled, programs, rows, examples)
    return filled


def _complete(
    filled: Filled, programs: Programs, rows: Sequence[Inputs], examples: Mapping[Inputs, str]
) -> None:
    leaves = {part.name for part in programs.best.subterms() if not part.children}
    # What a program makes of an empty cell is chance, unless some example has one there.
    needed = [
        place
        for place, name in enumerate(programs.problem.inputs)
        if name in leaves and all(row[place].strip() for row in examples)
    ]
    open_rows = [
        row
        for row in dict.fromkeys(rows)
        if row not in examples and all(row[place].strip() for place in needed)
    ]
    near_misses = programs.near_misses()
    filled.lone_examples.extend(number for number in filled.examples if rows[number] in near_misses)
    results = {**programs.results_of(programs.best, open_rows), **examples}
    others = [*programs.rivals, *itertools.chain(*near_misses.values())]
    other_results = [programs.results_of(each, open_rows) for each in others]
    for number, row in enumerate(rows):
        value = results.get(row)
        filled.column[number] = value
        differing = [each.get(row) for each in other_results if each.get(row) not in (None, value)]
        if differing:
            filled.doubts[number] = list(dict.fromkeys(map(str, differing)))


def _text_of(cell: Any) -> str:
    """A gap in a column of whole numbers has made floats of them."""
    if isinstance(cell, str):
        return cell
    if cell is None or str(cell) in ("nan", "NaT", "<NA>"):
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)


def _only_open_column(columns: Mapping[str, list[str]]) -> str | None:
    gappy = [name for name, cells in columns.items() if not all(cell.strip() for cell in cells)]
    if len(gappy) > 1:
        raise InputError(
            f"several columns have empty cells ({', '.join(gappy[:20])}); name one as the target"
        )
    return gappy[0] if gappy else None


def _serves(cells: list[str], known: Mapping[int, str]) -> bool:
    """A column that is empty in all the rows to fill is no use for them."""
    return len(known) == len(cells) or any(
        cell.strip() for number, cell in enumerate(cells) if number not in known
    )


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
