"""Espresso's PLA format, for binary inputs."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mgp_logic.domains.boolean.problem import MAX_INPUTS, MAX_OUTPUTS, TruthTable, all_rows
from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath, read_lines

MAX_MEGABYTES = 25
_ON, _OFF, _FREE = 1, 2, 4
_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_SEPARATORS = re.compile(r"[\s|,;]+")
_CUBE = re.compile(r"[-~0-4xX\s|,;]+")
_PLACES: dict[str, int | slice] = {"0": 0, "1": 1} | dict.fromkeys("-2xX", slice(None))
# These guide a minimiser, and do not change the function.
_HINTS = (".phase", ".pair", ".model")
_MULTIPLE_VALUED = (".mv", ".kiss", ".symbolic", ".symbolic-output", ".label")


@dataclass
class _Contents:
    """Each entry of `header` and `cubes` is a line's number and its fields."""

    header: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    cubes: list[tuple[int, list[str]]] = field(default_factory=list)
    ended: bool = False


def read_pla(path: AnyPath) -> TruthTable:
    contents = _scan(path)
    input_count = _count(path, contents, ".i", ".ilb", 0, MAX_INPUTS)
    output_count = _count(path, contents, ".o", ".ob", -1, MAX_OUTPUTS)
    line, fields = contents.header.get(".type", (0, ["fd"]))
    if (kind := "".join(fields).lower()) not in _TYPES:
        raise InputError(unknown(".type", kind, _TYPES), path, line)
    line, promised = contents.header.get(".p", (0, ["0"]))
    if not contents.ended and _number(path, line, promised) > len(contents.cubes):
        message = f".p promises {promised[0]} cubes, but the file stops after {len(contents.cubes)}"
        raise InputError(f"{message}; restore the rest, or mend .p", path, line)
    if not contents.cubes and not contents.ended:
        raise InputError("it has no cubes; add lines such as `1-0 1`", path)

    marks = _marks(path, contents.cubes, input_count, output_count, kind)
    on, off, free = (marks & mark != 0 for mark in (_ON, _OFF, _FREE))
    # A row that is both listed and a don't-care keeps its listed value, which satisfies either reading.
    cares = on | off if "f" in kind and "r" in kind else on | off | ~free
    names = {key: _names(contents, key) for key in (".ilb", ".ob")}
    values = on if "f" in kind else ~off
    rows = all_rows(input_count)
    return TruthTable(rows, values, cares, inputs=names[".ilb"], outputs=names[".ob"], name=Path(path).name)


def _scan(path: AnyPath) -> _Contents:
    contents, title_line = _Contents(), 0
    known = (".i", ".o", ".ilb", ".ob", ".p", ".type", ".e", ".end", *_HINTS)
    for line, text in read_lines(path, MAX_MEGABYTES):
        text = re.split(r"(?:^|\s)#" if text.lstrip()[:4].lower() in (".ilb", ".ob ") else "#", text)[
            0
        ].strip()
        if not (fields := [part for part in _SEPARATORS.split(text) if part]):
            continue
        keyword = fields[0].lower()
        if _CUBE.fullmatch(text) and (contents.header or len(fields) > 1):
            if contents.ended:
                raise InputError("this cube comes after .e; move .e to the end", path, line)
            contents.cubes.append((line, fields))
        elif keyword in _MULTIPLE_VALUED:
            raise InputError(
                f"{keyword} is for multiple-valued inputs; only binary ones can be read", path, line
            )
        elif keyword in (".e", ".end"):
            contents.ended = True
        elif keyword in known:
            arguments = (
                text.split()[1:] if keyword in (".ilb", ".ob") and " " in text.expandtabs() else fields[1:]
            )
            if (
                contents.header.setdefault(keyword, (line, arguments))[1] != arguments
                and keyword not in _HINTS
            ):
                raise InputError(f"{keyword} is given twice; keep one", path, line)
        elif keyword.startswith("."):
            raise InputError(unknown("keyword", fields[0], known), path, line)
        elif not contents.header and not contents.cubes and line < 100:
            title_line = title_line or line
        elif not contents.ended:
            raise InputError(
                f"{text[:40]!r} is not a cube; write 0, 1 or - for each input and output", path, line
            )
    if title_line and not contents.header:
        raise InputError(
            "this is not a PLA file; one starts with lines such as `.i 4` and `.o 1`", path, title_line
        )
    return contents


def _number(path: AnyPath, line: int, fields: list[str]) -> int:
    if len(fields) != 1 or not re.fullmatch(r"[0-9]{1,9}", fields[0]):
        raise InputError(f"expected one whole number, not {' '.join(fields)[:40]!r}", path, line)
    return int(fields[0])


def _names(contents: _Contents, keyword: str) -> list[str] | None:
    return [name.rstrip(",;") for name in contents.header[keyword][1]] if keyword in contents.header else None


def _count(path: AnyPath, contents: _Contents, keyword: str, labels: str, position: int, limit: int) -> int:
    """The number of inputs or outputs: as declared, or else as the first cube has."""
    kind = "inputs" if keyword == ".i" else "outputs"
    if keyword in contents.header:
        line, fields = contents.header[keyword]
        count = _number(path, line, fields)
    elif contents.cubes and len(contents.cubes[0][1]) == 2:
        line, count = contents.cubes[0][0], len(contents.cubes[0][1][position])
    else:
        raise InputError(f"the number of {kind} is missing; add a line such as `{keyword} 3`", path)
    if not 1 <= count <= limit:
        raise InputError(f"a PLA file may have 1 to {limit} {kind}, not {count}", path, line)
    if (names := _names(contents, labels)) is not None and not len(names) == len(set(names)) == count:
        raise InputError(f"{labels} needs {count} different names", path, contents.header[labels][0])
    return count


def _marks(
    path: AnyPath, cubes: list[tuple[int, list[str]]], input_count: int, output_count: int, kind: str
) -> NDArray[np.uint8]:
    """For each row and output, the sets that the cubes put it in."""
    meaning = {"1": _ON * ("f" in kind), "0": _OFF * ("r" in kind), "-": _FREE * ("d" in kind), "~": 0}
    meaning |= {"4": meaning["1"], "3": 0} | dict.fromkeys("2xX", meaning["-"])
    translation = str.maketrans({character: chr(mark) for character, mark in meaning.items()})
    marks = np.zeros((2,) * input_count + (output_count,), np.uint8)
    seen = set()
    for line, fields in cubes:
        cube = "".join(fields)
        if len(cube) != input_count + output_count or (len(fields) == 2 and len(fields[0]) != input_count):
            message = f"a cube has {input_count} input and {output_count} output characters"
            raise InputError(f"{message}, not {' '.join(fields)[:80]!r}", path, line)
        if wrong := set(cube[:input_count]) - _PLACES.keys():
            raise InputError(f"an input is 0, 1 or -, not {min(wrong)!r}", path, line)
        if cube in seen:
            continue
        seen.add(cube)
        covered = marks[tuple([_PLACES[character] for character in reversed(cube[:input_count])])]
        covered |= np.frombuffer(cube[input_count:].translate(translation).encode(), np.uint8)
        if "f" in kind and "r" in kind and (covered & (_ON | _OFF) == _ON | _OFF).any():
            raise InputError(
                "this cube and an earlier one give one row both 0 and 1; mend either", path, line
            )
    return marks.reshape(-1, output_count)
