"""Espresso's PLA format, for binary inputs."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mgp_logic.domains.boolean.problem import MAX_INPUTS, MAX_OUTPUTS, TruthTable, all_rows
from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath, read_lines

MAX_MEGABYTES = 25
_ON = 1
_OFF = 2
_FREE = 4
_TYPES = ("f", "fd", "fr", "fdr", "r", "dr")
_SEPARATORS = re.compile(r"[\s|,;]+")
_CUBE = re.compile(r"[-~0-4xX\s|,;]+")
_PLACES: dict[str, int | slice] = {"0": 0, "1": 1} | dict.fromkeys("-2xX", slice(None))
# These guide a minimiser, and do not change the function.
_HINTS = (".phase", ".pair", ".model")
_KEYWORDS = (".i", ".o", ".ilb", ".ob", ".p", ".type", *_HINTS)
# The keyword that counts what each list of names is for.
_COUNTED_BY = {".ilb": ".i", ".ob": ".o"}
_LAST_TITLE_LINE = 99
_MULTIPLE_VALUED = (".mv", ".kiss", ".symbolic", ".symbolic-output", ".label")


@dataclass
class _Contents:
    """Each entry of `header` and `cubes` is a line's number and its fields."""

    header: dict[str, tuple[int, list[str]]] = field(default_factory=dict)
    cubes: list[tuple[int, list[str]]] = field(default_factory=list)
    ended: bool = False


def read_pla(path: AnyPath) -> TruthTable:
    contents = _scan(path)
    input_count = _count(path, contents, ".i", 0, MAX_INPUTS)
    output_count = _count(path, contents, ".o", -1, MAX_OUTPUTS)
    inputs = _names(path, contents, ".ilb", "x", input_count)
    outputs = _names(path, contents, ".ob", "y", output_count)
    line, fields = contents.header.get(".type", (0, ["fd"]))
    kind = "".join(fields).lower()
    if kind not in _TYPES:
        raise InputError(unknown(".type", kind, _TYPES), path, line)
    cubes = list(_whole_cubes(path, contents.cubes, input_count, output_count))
    line, promised = contents.header.get(".p", (0, ["0"]))
    if not contents.ended and _number(path, line, promised) > len(cubes):
        message = f".p promises {promised[0]} cubes, but the file stops after {len(cubes)}"
        raise InputError(f"{message}; restore the rest, or mend .p", path, line)
    if not cubes and not contents.ended:
        raise InputError("it has no cubes; add lines such as `1-0 1`", path)

    marks = _marks(path, cubes, input_count, output_count, kind)
    on, off, free = (marks & mark != 0 for mark in (_ON, _OFF, _FREE))
    # As in Espresso, a don't-care outweighs a listed 1 but not a listed 0.
    cares = off | ~free & (on if "f" in kind and "r" in kind else True)
    values = on if "f" in kind else ~off
    return TruthTable(
        all_rows(input_count), values, cares, inputs=inputs, outputs=outputs, name=Path(path).name
    )


def _scan(path: AnyPath) -> _Contents:
    contents = _Contents()
    title_line = 0
    keyword = ""
    for line, text in read_lines(path, MAX_MEGABYTES):
        # A name may have a # inside it.
        has_names = text.lstrip().lower().startswith(tuple(_COUNTED_BY))
        text = re.split(r"(?:^|\s)#" if has_names else "#", text)[0].strip()
        fields = [part for part in _SEPARATORS.split(text) if part]
        if not fields:
            continue
        if _CUBE.fullmatch(text) and (contents.header or len(fields) > 1):
            if contents.ended:
                raise InputError("this cube comes after .e; move .e to the end", path, line)
            contents.cubes.append((line, fields))
            keyword = ""
        elif fields[0].startswith("."):
            keyword = fields[0].lower()
            is_spaced = keyword in _COUNTED_BY and len(text.split()) > 1
            _note_keyword(path, line, contents, keyword, text.split()[1:] if is_spaced else fields[1:])
        elif _lacks_names(contents, keyword) and not text[0].isdigit():
            contents.header[keyword][1].extend(text.split())
        elif not contents.header and not contents.cubes and line <= _LAST_TITLE_LINE:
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


def _note_keyword(path: AnyPath, line: int, contents: _Contents, keyword: str, arguments: list[str]) -> None:
    if keyword in _MULTIPLE_VALUED:
        raise InputError(f"{keyword} is for multiple-valued inputs; only binary ones can be read", path, line)
    if keyword in (".e", ".end"):
        contents.ended = True
    elif keyword in _KEYWORDS:
        if contents.header.setdefault(keyword, (line, arguments))[1] != arguments and keyword not in _HINTS:
            raise InputError(f"{keyword} is given twice; keep one", path, line)
    elif ("".join(arguments).lower() or keyword[1:]) in _TYPES or _CUBE.fullmatch(keyword[1:]):
        # Passing over a slip in the type or in a cube would change the function.
        raise InputError(f"unknown keyword {keyword!r}; write a cube, or a type as `.type fr`", path, line)
    elif keyword not in contents.header:
        contents.header[keyword] = line, arguments
        warnings.warn(f"{path}, line {line}: the unknown keyword {keyword!r} is ignored", stacklevel=1)


def _lacks_names(contents: _Contents, keyword: str) -> bool:
    """Whether this is a list of names that is shorter than its count, and so may go on in the next line."""
    if _COUNTED_BY.get(keyword) not in contents.header:
        return False
    count = "".join(contents.header[_COUNTED_BY[keyword]][1])
    return bool(re.fullmatch(r"[0-9]{1,9}", count)) and len(contents.header[keyword][1]) < int(count)


def _number(path: AnyPath, line: int, fields: list[str]) -> int:
    if len(fields) != 1 or not re.fullmatch(r"[0-9]{1,9}", fields[0]):
        raise InputError(f"expected one whole number, not {' '.join(fields)[:40]!r}", path, line)
    return int(fields[0])


def _names(path: AnyPath, contents: _Contents, keyword: str, stem: str, count: int) -> list[str]:
    """Those that are listed, and then the usual names for the rest."""
    line, listed = contents.header.get(keyword, (0, []))
    names = [name.rstrip(",;") for name in listed] + [f"{stem}{at}" for at in range(len(listed), count)]
    if not len(names) == len(set(names)) == count:
        raise InputError(f"{keyword} needs {count} different names", path, line)
    return names


def _count(path: AnyPath, contents: _Contents, keyword: str, position: int, limit: int) -> int:
    """The number of inputs or outputs: as declared, or else as the first cube has."""
    kind = "inputs" if keyword == ".i" else "outputs"
    if keyword in contents.header:
        line, fields = contents.header[keyword]
        count = _number(path, line, fields)
    elif contents.cubes and len(contents.cubes[0][1]) == 2:
        line = contents.cubes[0][0]
        count = len(contents.cubes[0][1][position])
    else:
        raise InputError(f"the number of {kind} is missing; add a line such as `{keyword} 3`", path)
    if not 1 <= count <= limit:
        raise InputError(f"a PLA file may have 1 to {limit} {kind}, not {count}", path, line)
    return count


def _whole_cubes(
    path: AnyPath, lines: list[tuple[int, list[str]]], input_count: int, output_count: int
) -> Iterator[tuple[int, str]]:
    """Each cube and its first line. A cube may run over several lines, but it must end where a line does."""
    cube = ""
    start = lines[0] if lines else (0, [])
    length = input_count + output_count
    for line, fields in lines:
        if not cube:
            start = line, fields
        is_split_wrongly = len(fields) == 2 and len(cube) + len(fields[0]) != input_count
        cube += "".join(fields)
        if is_split_wrongly or len(cube) > length:
            break
        if len(cube) == length:
            yield start[0], cube
            cube = ""
    if cube:
        message = f"a cube has {input_count} input and {output_count} output characters"
        raise InputError(f"{message}, not {' '.join(start[1])[:80]!r}", path, start[0])


def _marks(
    path: AnyPath, cubes: list[tuple[int, str]], input_count: int, output_count: int, kind: str
) -> NDArray[np.uint8]:
    """For each row and output, the sets that the cubes put it in."""
    meaning = {"1": _ON * ("f" in kind), "0": _OFF * ("r" in kind), "-": _FREE * ("d" in kind), "~": 0}
    meaning |= {"4": meaning["1"], "3": 0} | dict.fromkeys("2xX", meaning["-"])
    translation = str.maketrans({character: chr(mark) for character, mark in meaning.items()})
    marks = np.zeros((2,) * input_count + (output_count,), np.uint8)
    seen = set()
    for line, cube in cubes:
        wrong = set(cube[:input_count]) - _PLACES.keys()
        if wrong:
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
