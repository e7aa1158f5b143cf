"""Manners: primitives that settle a choice which the later ones of the same operator would leave to chance.

They change no tree. They let evolution find out which choice suits which operator.
"""

from collections.abc import Iterator

from mgp_logic.compiled.kernel import callback, inlined, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.operators.cursors import MachineState
from mgp_logic.operators.vocabulary import Primitive, plugin

# Each choice has two bits of the machine's `manners`, from this one up. They are 0 while it is open.
EFFORT, MONOMIALS, EXPONENTS, ROUNDING, ENTRY, BREADTH = range(0, 12, 2)
LESS, MORE = 1, 2
_MANNERS = {
    EFFORT: {"briefly": "keep fits of exponents short", "thoroughly": "let fits of exponents go on for long"},
    MONOMIALS: {
        "in_one_place": "fit exponents in one product",
        "in_two_places": "fit exponents in two products",
        "in_three_places": "fit exponents in three products",
    },
    EXPONENTS: {
        "inputs_only": "leave the powers of sums and functions as they are",
        "all_powers": "fit the powers of sums and functions too",
    },
    ROUNDING: {
        "to_wholes": "round exponents to whole numbers",
        "to_halves": "round exponents to halves",
        "if_near": "round only exponents that are near a half or a whole",
    },
    ENTRY: {"gently": "let a new factor start near 1", "outright": "bring a new factor in at full strength"},
    BREADTH: {"blindly": "take the first random function", "widely": "try many random functions"},
}


@callback
def _settle(machine: MachineState, _state: int, argument: int) -> int:
    choice = argument >> 2
    machine.manners = machine.manners & ~(3 << choice) | (argument & 3) << choice
    return 0


@inlined
def settled(machine: MachineState, choice: int) -> int:
    """The number of the choice's manner, counted from 1; or 0."""
    return machine.manners >> choice & 3


@kernel
def tries(machine: MachineState, most: int) -> int:
    """How many random candidates to look at."""
    breadth = settled(machine, BREADTH)
    return 1 if breadth == LESS else most if breadth == MORE else 1 + draw_below(machine.stream, most)


def _manner(name: str, words: str, argument: int) -> Primitive:
    return Primitive(name, 1, lambda _: plugin(_settle, argument=argument), f"from here on {words}")


def manner_primitives() -> Iterator[Primitive]:
    for choice, options in _MANNERS.items():
        for number, (name, words) in enumerate(options.items(), 1):
            yield _manner(name, words, choice << 2 | number)
