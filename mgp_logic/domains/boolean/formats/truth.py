"""The .truth format: a line of 2**n characters per output, with row 0 last."""

import re
from pathlib import Path

import numpy as np

from mgp_logic.domains.boolean.problem import MAX_INPUTS, MAX_OUTPUTS, TruthTable, all_rows
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, read_lines

MAX_MEGABYTES = 25
_SEPARATORS = re.compile(r"[\s|,;_]+")
_NOT_A_VALUE = re.compile(r"[^-01xX]")
# A line of digits with a slip in it, or one in hexadecimal, must not pass for a title.
_WORD = re.compile(r"[g-wyzG-WYZ]")


def read_truth(path: AnyPath) -> TruthTable:
    outputs: list[str] = []
    for line, text in read_lines(path, MAX_MEGABYTES):
        if not (values := _SEPARATORS.sub("", text.partition("#")[0])):
            continue
        if wrong := _NOT_A_VALUE.search(values):
            if (
                not outputs
                and line < 100
                and _WORD.search(values)
                and 2 * len(re.findall("[01]", values)) < len(values)
            ):
                continue
            raise InputError(f"a value is 0, 1 or - for a don't-care, not {wrong[0]!r}", path, line)
        if len(values).bit_count() != 1 or not 2 <= len(values) <= 2**MAX_INPUTS:
            message = f"a line has 2**n values, for 1 to {MAX_INPUTS} inputs; this one has {len(values):,}"
            raise InputError(message, path, line)
        if outputs and len(values) != len(outputs[0]):
            raise InputError(
                f"this line has {len(values)} values, but the first has {len(outputs[0])}", path, line
            )
        if len(outputs) == MAX_OUTPUTS:
            raise InputError(f"there are more outputs than the limit of {MAX_OUTPUTS}", path, line)
        outputs.append(values)
    if not outputs:
        raise InputError("it has no truth table; write a line such as 0110 for each output", path)
    characters = np.array([np.frombuffer(values.encode(), "S1")[::-1] for values in outputs]).T
    ones, zeros = characters == b"1", characters == b"0"
    return TruthTable(all_rows(len(characters).bit_length() - 1), ones, ones | zeros, name=Path(path).name)
