"""The goal at a cursor: what the subtree there must give on each case, for the whole tree to be right.

It is found from the root down, by inverting each function for the argument that leads to the cursor. A goal is a value
and a mask of the bits that matter. The mask is 0 where the subtree does not matter, or where no value is known to help.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, Longs
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.evaluation.code import compute, row_named
from mgp_logic.domains.programs.evaluation.judging import Judge
from mgp_logic.domains.programs.evaluation.operations import (
    ValueRows,
    apply,
    is_below,
    ones,
    shifted_right,
    sum_of,
)
from mgp_logic.domains.programs.evaluation.texts import (
    PAST_BOUNDS,
    Texts,
    are_same,
    character_at,
    from_number,
    index_of,
    length_of,
    part_of,
    shared_length,
    stands_at,
    to_number,
)
from mgp_logic.domains.programs.evaluation.values import value_of
from mgp_logic.domains.programs.sygus.circuits import SmtFunction
from mgp_logic.domains.programs.sygus.theory import Operation
from mgp_logic.terms.store import arity_of, child_of, symbol_of
from mgp_logic.terms.term import Symbol

# Where a function has several inverses, these bits of `variant` choose among them.
LAST_OCCURRENCE = 1
TO_THE_END = 2
FROM_THE_END = 4
VARIANTS = 8


class ProgramGoal(Struct):
    judge: Judge
    values: Longs
    masks: Longs
    width: int  # of its sort
    variant: int
    # A route leads through a symbol's instructions to one argument. Each hop has an instruction, counted from the
    # symbol's first, the operand to follow, and that operand's width.
    hops: IntTable
    route_starts: Ints  # for each symbol, and each place that the store has
    argument_widths: Ints

    def __init__(self, judge: Judge, functions: Mapping[Symbol, SmtFunction]):
        store = judge.values.store
        self.judge = judge
        self.values, self.masks = np.zeros((2, len(judge.wanted)), np.int64)
        hops: list[tuple[int, int, int]] = []
        starts = [0]
        widths = []
        for symbol in store.symbols:
            function = functions.get(symbol)
            for place in range(store.children.shape[1]):
                if function and place < symbol.arity:
                    hops += _route(function, place)
                    widths.append(function.parameters[place].width)
                else:
                    widths.append(0)
                starts.append(len(hops))
        self.hops = np.array(hops, np.int32).reshape(-1, 3)
        self.route_starts = np.array(starts, np.int32)
        self.argument_widths = np.array(widths, np.int32)


def _route(function: SmtFunction, place: int) -> Sequence[tuple[int, int, int]]:
    """There is none if the argument reaches the result in several ways, or in none."""
    steps = function.steps
    numbers = np.cumsum([bool(step.operands) for step in steps]) - 1
    reached = [
        at for at, step in enumerate(steps) if (step.operation, step.value) == (Operation.PARAMETER, place)
    ]
    hops = []
    for at, step in enumerate(steps):
        for slot, operand in enumerate(step.operands):
            if operand in reached[:-1]:
                return []
            if operand in reached:
                hops.append((int(numbers[at]), slot, steps[operand].sort.width))
                reached.append(at)
    return hops[::-1]


@inlined
def meets(goal: ProgramGoal, rows: ValueRows, case: int, value: int) -> bool:
    if goal.width:
        return bool((value ^ goal.values[case]) & goal.masks[case] == 0)
    return are_same(rows.texts, value, goal.values[case])


@subroutine
def aim_at_root(goal: ProgramGoal) -> None:
    judge = goal.judge
    goal.width = judge.width
    for case in range(len(goal.values)):
        goal.values[case] = judge.wanted[case]
        if judge.has_wanted[case]:
            goal.masks[case] = ones(judge.width or 64)
        else:
            goal.masks[case] = 0


@inlined
def _invert_bits(
    operation: int, width: int, slot: int, wanted: int, mask: int, other: int
) -> tuple[int, int]:
    """`other` is the operand that stays."""
    is_low = mask & (mask + 1) == 0
    if operation == Operation.NOT:
        return ~wanted, mask
    if operation == Operation.XOR:
        return wanted ^ other, mask
    if operation == Operation.AND and not wanted & mask & ~other:
        return wanted, mask & other
    if operation == Operation.OR and not ~wanted & mask & other:
        return wanted, mask & ~other
    if operation == Operation.EQUAL and wanted & 1:
        return other, ones(width)
    # A carry leads from each bit to the next, so a sum is only known where all lower bits are.
    if operation == Operation.BVADD and is_low:
        return wanted - other, mask
    if operation == Operation.BVSUB and is_low:
        return other - wanted if slot else wanted + other, mask
    if not slot and is_below(other, width):
        if operation == Operation.BVSHL and not wanted & mask & ~(-1 << other):
            return shifted_right(wanted, other), shifted_right(mask, other)
        if operation == Operation.BVLSHR and not wanted & mask & ~shifted_right(ones(width), other):
            return wanted << other, mask << other
    return 0, 0


@inlined
def _invert_arithmetic(operation: int, slot: int, wanted: int, other: int) -> int:
    if operation == Operation.PLUS:
        return sum_of(wanted, -other)
    if operation == Operation.MINUS:
        if slot:
            return sum_of(other, -wanted)
        return sum_of(wanted, other)
    if operation == Operation.TIMES and other and not wanted % other:
        return wanted // other
    return PAST_BOUNDS


@inlined
def _shared_end(texts: Texts, text: int, end: int, other: int) -> int:
    """How many of the other string's last characters stand in the text just before `end`."""
    last = length_of(other) - 1
    count = 0
    while count < end and count <= last:
        if character_at(texts, text, end - 1 - count) != character_at(texts, other, last - count):
            break
        count += 1
    return count


@inlined
def _start_of_longest_piece(texts: Texts, text: int, wanted: int, variant: int) -> int:
    """Where the longest beginning or end of the wanted string stands in the text. A later step may add the rest."""
    best = PAST_BOUNDS
    longest = 0
    for place in range(length_of(text)):
        if variant & FROM_THE_END:
            length = _shared_end(texts, text, place + 1, wanted)
            start = place + 1 - length
        else:
            length = shared_length(texts, text, place, wanted)
            start = place
        if length > longest or (variant & LAST_OCCURRENCE and 0 < length == longest):
            best = start
            longest = length
    return best


@inlined
def _length_of_piece(texts: Texts, text: int, start: int, wanted: int, variant: int) -> int:
    """How much of the text from `start` on belongs in the wanted string."""
    piece = part_of(text, start, length_of(text))
    length = 0
    for place in range(length_of(wanted) if variant & FROM_THE_END else 1):
        length = max(length, shared_length(texts, wanted, place, piece))
    if variant & TO_THE_END and length == length_of(piece):
        return length_of(text)
    return length


@inlined
def _differing_part(texts: Texts, text: int, other: int) -> int:
    """The text without the beginning and the end that it shares with the other."""
    start = shared_length(texts, text, 0, other)
    end = _shared_end(texts, text, length_of(text), part_of(other, start, length_of(other)))
    return part_of(text, start, length_of(text) - start - end)


@subroutine
def _invert_text(texts: Texts, operation: int, slot: int, variant: int, wanted: int, a: int, b: int) -> int:
    """A value for the operand, given the first two, or `PAST_BOUNDS`."""
    if operation == Operation.CONCAT:
        if slot and stands_at(texts, wanted, 0, a):
            return part_of(wanted, length_of(a), length_of(wanted))
        if not slot and stands_at(texts, wanted, length_of(wanted) - length_of(b), b):
            return part_of(wanted, 0, length_of(wanted) - length_of(b))
    elif operation == Operation.SUBSTR and slot == 1:
        return _start_of_longest_piece(texts, a, wanted, variant)
    elif operation == Operation.SUBSTR and slot == 2 and 0 <= b < length_of(a):
        return _length_of_piece(texts, a, b, wanted, variant)
    elif operation == Operation.REPLACE and slot == 1 and not are_same(texts, a, wanted):
        return _differing_part(texts, a, wanted)
    elif operation == Operation.REPLACE and slot == 2:
        found = index_of(texts, a, b, 0)
        if found >= 0:
            return part_of(wanted, found, length_of(wanted) - length_of(a) + length_of(b))
    elif operation == Operation.INDEXOF and slot == 1 and 0 <= wanted < length_of(a):
        return part_of(a, wanted, 1)
    elif operation == Operation.FROM_INT:
        return to_number(texts, wanted)
    elif operation == Operation.TO_INT and wanted >= 0:
        return from_number(texts, wanted)
    elif operation == Operation.SAME_TEXT and wanted & 1:
        return a if slot else b
    return PAST_BOUNDS


@subroutine
def _keep_what_is_right(goal: ProgramGoal, result: int, operand: int, width: int) -> None:
    """What can always be said: the operand should stay as it is on the cases that are right."""
    rows = goal.judge.values.code.rows
    for case in range(rows.count):
        is_right = goal.masks[case] and meets(goal, rows, case, rows.table[result, case])
        goal.values[case] = rows.table[operand, case]
        goal.masks[case] = ones(width or 64) if is_right else 0
    goal.width = width


@subroutine
def narrow_to_test(goal: ProgramGoal, first: int, second: int) -> None:
    """The goal for the truth that chooses between these two rows."""
    rows = goal.judge.values.code.rows
    for case in range(rows.count):
        if goal.masks[case]:
            is_first_right = meets(goal, rows, case, rows.table[first, case])
            goal.masks[case] = is_first_right != meets(goal, rows, case, rows.table[second, case])
            goal.values[case] = is_first_right
    goal.width = 1


@subroutine
def _invert(goal: ProgramGoal, number: int, slot: int, width: int) -> None:
    """From the goal for an instruction's result, to that for one operand, of this width."""
    code = goal.judge.values.code
    rows = code.rows
    table = rows.table
    step = code.instructions[number]
    operation = step["operation"]
    operands = row_named(code, step["a"]), row_named(code, step["b"]), row_named(code, step["c"])
    if operation == Operation.ITE and not slot:
        narrow_to_test(goal, operands[1], operands[2])
        return
    if operation == Operation.ITE:
        for case in range(rows.count):
            goal.masks[case] *= table[operands[0], case] == 2 - slot
        return
    result = row_named(code, step["out"])
    whole = ones(width or 64)
    for case in range(rows.count):
        wanted = goal.values[case]
        mask = goal.masks[case]
        if not mask:
            continue
        is_right = meets(goal, rows, case, table[result, case])
        other = table[operands[0 if slot else 1], case]
        if operation <= Operation.RESIZE:
            wanted, mask = _invert_bits(operation, width, slot, wanted, mask, other)
            # These two may rightly leave no bit that matters.
            is_right &= not mask and operation != Operation.AND and operation != Operation.OR
        elif not is_right:
            if operation <= Operation.MOD:
                wanted = _invert_arithmetic(operation, slot, wanted, other)
            else:
                a = table[operands[0], case]
                b = table[operands[1], case]
                wanted = _invert_text(rows.texts, operation, slot, goal.variant, wanted, a, b)
            mask = 0 if wanted == PAST_BOUNDS else whole
        if is_right:
            wanted = table[operands[slot], case]
            mask = whole
        goal.values[case] = wanted & mask & whole
        goal.masks[case] = mask & whole
    goal.width = width


@subroutine
def spare_copy(goal: ProgramGoal, node: int, number: int) -> int:
    """A row with a tree's values, which lasts while others are computed."""
    values = goal.judge.values
    row = values.first_spare + number
    apply(values.code.rows, Operation.COPY.value, 0, row, value_of(values, node), 0, 0)
    return row


@subroutine
def narrow(goal: ProgramGoal, node: int, place: int) -> None:
    """From the goal for a node, to that for one of its children."""
    values = goal.judge.values
    store = values.store
    code = values.code
    symbol = symbol_of(store, node)
    for each in range(arity_of(store, node)):
        spare_copy(goal, child_of(store, node, each), 1 + each)
    for each in range(1 + arity_of(store, node)):
        code.chosen[each] = values.first_spare + each
    compute(code, symbol)
    route = symbol * store.children.shape[1] + place
    if goal.route_starts[route] == goal.route_starts[route + 1]:
        _keep_what_is_right(goal, code.chosen[0], code.chosen[1 + place], goal.argument_widths[route])
    for hop in range(goal.route_starts[route], goal.route_starts[route + 1]):
        _invert(goal, code.starts[symbol] + goal.hops[hop, 0], goal.hops[hop, 1], goal.hops[hop, 2])
