"""The .truth format: a line of 2**n bits per output, with row 0 last, in binary or in hexadecimal."""

import re
from pathlib import Path

import numpy as np

from mgp_logic.domains.boolean.problem import MAX_INPUTS, MAX_OUTPUTS, TruthTable, all_rows
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, read_lines

MAX_MEGABYTES = 25
_SEPARATORS = re.compile(r"[\s|,;_]+")
_NOT_A_VALUE = re.compile(r"[^-01xX]")
_HEXADECIMAL = re.compile(r"(0[xX])?([0-9a-fA-F]+)")
# A line of digits with a slip in it must not pass for a title.
_WORD = re.compile(r"[g-wyzG-WYZ]")
_LAST_TITLE_LINE = 99


def _lines_of_values(path: AnyPath) -> list[tuple[int, str]]:
    lines: list[tuple[int, str]] = []
    for line, text in read_lines(path, MAX_MEGABYTES):
        values = _SEPARATORS.sub("", text.partition("#")[0])
        may_be_title = not lines and line <= _LAST_TITLE_LINE and _WORD.search(values)
        if values and not (may_be_title and 2 * len(re.findall("[01]", values)) < len(values)):
            lines.append((line, values))
        if len(lines) > MAX_OUTPUTS:
            raise InputError(f"there are more outputs than the limit of {MAX_OUTPUTS}", path, line)
    return lines


def _in_binary(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Convert a hexadecimal file. Without `0x`, it must be unlike a binary one with a slip in it."""
    matches = (_HEXADECIMAL.fullmatch(values) for _, values in lines)
    found = [match for match in matches if match]
    if len(found) < len(lines) or any(len(match[2]).bit_count() != 1 for match in found):
        return lines
    digits = "".join(match[2] for match in found)
    higher = len(re.findall("[^012]", digits))
    is_prefixed = all(match[1] for match in found)
    is_unlike_binary = 4 * higher >= len(digits) or (higher and "1" not in digits)
    if not (is_prefixed or is_unlike_binary):
        return lines
    return [
        (line, f"{int(match[2], 16):0{4 * len(match[2])}b}")
        for (line, _), match in zip(lines, found, strict=True)
    ]


def read_truth(path: AnyPath) -> TruthTable:
    outputs: list[str] = []
    for line, values in _in_binary(_lines_of_values(path)):
        wrong = _NOT_A_VALUE.search(values)
        if wrong:
            fix = "; if the file is hexadecimal, start each line with 0x"
            raise InputError(f"a value is 0, 1 or - for a don't-care, not {wrong[0]!r}{fix}", path, line)
        if len(values).bit_count() != 1 or not 2 <= len(values) <= 2**MAX_INPUTS:
            message = f"a line has 2**n values, for 1 to {MAX_INPUTS} inputs; this one has {len(values):,}"
            raise InputError(message, path, line)
        if outputs and len(values) != len(outputs[0]):
            raise InputError(
                f"this line has {len(values)} values, but the first has {len(outputs[0])}", path, line
            )
        outputs.append(values)
    if not outputs:
        raise InputError("it has no truth table; write a line such as 0110 for each output", path)
    characters = np.array([np.frombuffer(values.encode(), "S1")[::-1] for values in outputs]).T
    ones = characters == b"1"
    zeros = characters == b"0"
    return TruthTable(all_rows(len(characters).bit_length() - 1), ones, ones | zeros, name=Path(path).name)
