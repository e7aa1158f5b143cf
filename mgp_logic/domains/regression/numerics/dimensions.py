"""How far a formula is from being sound with constants that are plain numbers."""

from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.regression.functions import (
    ABS,
    DIV,
    FIRST_COLUMN,
    IF,
    MAX,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQRT,
    SQUARE,
)
from mgp_logic.domains.regression.numerics.tape import SPARE, Tape, counts_from_origin

_EQUAL = 1e-9


@kernel
def count_clashes(tape: Tape) -> int:
    """The places where dimensions differ that should be equal. Each needs a constant with a dimension."""
    table = tape.table
    own = tape.dimensions
    own[SPARE] = 0.0
    clashes = 0
    for place in range(tape.length - 1, -1, -1):
        code = tape.codes[place]
        arguments = tape.arguments[place]
        first = own[arguments[0]]
        second = own[arguments[1]]
        own[place] = 0.0
        if code >= FIRST_COLUMN:
            own[place] = table.dimensions[code - FIRST_COLUMN]
        elif code == MUL:
            own[place] = first + second
        elif code == DIV:
            own[place] = first - second
        elif code <= MAX or code == IF:
            if code == IF:
                first = own[arguments[2]]
            clashes += abs(first - second) > _EQUAL and not counts_from_origin(tape, place)
            own[place] = second if tape.codes[arguments[0]] == NUMBER else first
        elif code == POW and tape.codes[arguments[1]] == NUMBER:
            own[place] = first * tape.numbers[arguments[1]]
        elif code == SQUARE:
            own[place] = 2 * first
        elif code == SQRT:
            own[place] = first / 2
        elif code == NEG or code == ABS:  # noqa: SIM109
            own[place] = first
        else:
            clashes += (abs(first) > _EQUAL) + (abs(second) > _EQUAL)
    return int(clashes + (abs(own[0] - table.dimensions[-1]) > _EQUAL))
