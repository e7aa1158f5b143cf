"""The basic operations, on rows that hold a value for each case.

A row ends in a bit for each case, which is set where the value is undefined. That is so where it passes our bounds,
or where SMT-LIB leaves it open, as for an integer divided by 0. A value that does not depend on one is defined.
"""

import numpy as np

from mgp_logic.compiled.arrays import LongTable, Word
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.evaluation.texts import (
    PAST_BOUNDS,
    Texts,
    are_same,
    character_at,
    comes_before,
    digits_of,
    from_number,
    hash_of,
    in_case,
    index_of,
    joined,
    last_index_of,
    length_of,
    of_character,
    part_of,
    replaced,
    stands_at,
    to_number,
    trimmed,
)
from mgp_logic.domains.programs.sygus.theory import MAX_CHARACTER, MAX_INTEGER, Operation


class ValueRows(Struct):
    table: LongTable  # row 0 stays zero, for operands that an operation does not have
    count: int  # of cases
    texts: Texts


@inlined
def ones(width: int) -> int:
    return int(np.int64(~np.uint64(0) >> np.uint64(64 - width)))


@inlined
def _signed(value: int, width: int) -> int:
    return value << (64 - width) >> (64 - width)


@inlined
def is_below(first: int, second: int) -> bool:
    """As unsigned numbers."""
    return bool(np.uint64(first) < np.uint64(second))


@inlined
def shifted_right(value: int, distance: int) -> int:
    return int(np.int64(np.uint64(value) >> np.uint64(distance)))


@inlined
def _on_bits(operation: int, width: int, a: int, b: int, c: int) -> int:
    """The operations that are quick enough to be worth a loop each. Bits past the width may be set."""
    if operation == Operation.ITE:
        return b if a else c
    if operation == Operation.EQUAL:
        return int(a == b)
    if operation == Operation.NOT:
        return ~a
    if operation == Operation.AND:
        return a & b
    if operation == Operation.OR:
        return a | b
    if operation == Operation.XOR:
        return a ^ b
    if operation == Operation.BVADD:
        return a + b
    if operation == Operation.BVSUB:
        return a - b
    if operation == Operation.BVSHL:
        if is_below(b, width):
            return a << b
        return 0
    if operation == Operation.BVLSHR:
        if is_below(b, width):
            return shifted_right(a, b)
        return 0
    return a


@inlined
def _divided(is_quotient: bool, a: int, b: int) -> int:
    if not b:
        return -1 if is_quotient else a
    quotient = int(np.int64(np.uint64(a) // np.uint64(b)))
    if is_quotient:
        return quotient
    return a - quotient * b


@inlined
def _on_signed_bits(operation: int, width: int, a: int, b: int) -> int:
    """`width` is that of the operands."""
    first = _signed(a, width)
    second = _signed(b, width)
    if operation == Operation.BVASHR:
        return first >> (b if is_below(b, width) else width - 1)
    if operation == Operation.BVMUL:
        return int(np.int64(np.uint64(a) * np.uint64(b)))
    if operation == Operation.BVULT:
        return int(is_below(a, b))
    if operation == Operation.BVSLT:
        return int(first < second)
    if operation == Operation.BVUDIV or operation == Operation.BVUREM:
        return _divided(operation == Operation.BVUDIV, a, b)
    if operation == Operation.RESIZE:
        return a
    size = _divided(
        operation == Operation.BVSDIV, _negated_if(first < 0, first), _negated_if(second < 0, second)
    )
    return _negated_if((first < 0) != (second < 0 and operation == Operation.BVSDIV), size)


@inlined
def _negated_if(is_due: bool, value: int) -> int:
    if is_due:
        return int(np.int64(np.uint64(0) - np.uint64(value)))
    return value


@inlined
def sum_of(a: int, b: int) -> int:
    """Of integers. The least 64-bit number is none, so every one can be negated."""
    if b > 0:
        is_past = a > MAX_INTEGER - b
    else:
        is_past = a < -MAX_INTEGER - b
    if is_past:
        return PAST_BOUNDS
    return a + b


@inlined
def _on_integers(operation: int, a: int, b: int) -> int:
    if operation == Operation.LESS:
        return int(a < b)
    if operation == Operation.PLUS:
        return sum_of(a, b)
    if operation == Operation.MINUS:
        return sum_of(a, -b)
    if operation == Operation.TIMES:
        is_small = abs(a) | abs(b) < 1 << 31
        if is_small or not b or abs(a) <= MAX_INTEGER // abs(b):
            return a * b
        return PAST_BOUNDS
    if not b:
        return PAST_BOUNDS
    if operation == Operation.MOD:
        return a % abs(b)
    return _negated_if(b < 0, a // abs(b))


@inlined
def _on_texts(texts: Texts, operation: int, a: int, b: int, c: int) -> int:
    if operation == Operation.SUBSTR:
        return part_of(a, b, c)
    if operation == Operation.CONCAT:
        return joined(texts, a, b)
    if operation == Operation.INDEXOF:
        return index_of(texts, a, b, c)
    if operation == Operation.LENGTH:
        return length_of(a)
    if operation == Operation.REPLACE:
        return replaced(texts, a, b, c, 1)
    if operation == Operation.REPLACE_ALL:
        if length_of(b):
            return replaced(texts, a, b, c, MAX_INTEGER)
        return a
    if operation == Operation.SAME_TEXT:
        return int(are_same(texts, a, b))
    if operation == Operation.PREFIXOF:
        return int(stands_at(texts, b, 0, a))
    if operation == Operation.SUFFIXOF:
        return int(stands_at(texts, b, length_of(b) - length_of(a), a))
    if operation == Operation.TO_INT:
        return to_number(texts, a)
    if operation == Operation.FROM_INT:
        return from_number(texts, a)
    if operation == Operation.LAST_INDEXOF:
        return last_index_of(texts, a, b)
    if operation == Operation.TEXT_LESS:
        return int(comes_before(texts, a, b))
    if operation == Operation.TO_CODE:
        if length_of(a) == 1:
            return character_at(texts, a, 0)
        return -1
    if operation == Operation.FROM_CODE:
        if 0 <= a <= MAX_CHARACTER:
            return of_character(texts, a)
        return 0
    if operation == Operation.TRIM:
        return trimmed(texts, a)
    if operation == Operation.DIGITS:
        return digits_of(texts, a)
    return in_case(texts, a, texts.upper if operation == Operation.UPPER else texts.lower)


@inlined
def _each(rows: ValueRows, operation: int, width: int, out: Word, a: Word, b: Word, c: Word) -> None:
    table = rows.table
    kept = ones(width or 64)
    for case in range(rows.count):
        table[out, case] = _on_bits(operation, width, table[a, case], table[b, case], table[c, case]) & kept


@subroutine
def _apply_quick(rows: ValueRows, operation: int, width: int, out: Word, a: Word, b: Word, c: Word) -> None:
    """With a constant operation, each loop is vectorised."""
    if operation == Operation.ITE:
        _each(rows, Operation.ITE.value, width, out, a, b, c)
    elif operation == Operation.EQUAL:
        _each(rows, Operation.EQUAL.value, width, out, a, b, c)
    elif operation == Operation.NOT:
        _each(rows, Operation.NOT.value, width, out, a, b, c)
    elif operation == Operation.AND:
        _each(rows, Operation.AND.value, width, out, a, b, c)
    elif operation == Operation.OR:
        _each(rows, Operation.OR.value, width, out, a, b, c)
    elif operation == Operation.XOR:
        _each(rows, Operation.XOR.value, width, out, a, b, c)
    elif operation == Operation.BVADD:
        _each(rows, Operation.BVADD.value, width, out, a, b, c)
    elif operation == Operation.BVSUB:
        _each(rows, Operation.BVSUB.value, width, out, a, b, c)
    elif operation == Operation.BVSHL:
        _each(rows, Operation.BVSHL.value, width, out, a, b, c)
    elif operation == Operation.BVLSHR:
        _each(rows, Operation.BVLSHR.value, width, out, a, b, c)
    else:
        _each(rows, Operation.COPY.value, width, out, a, b, c)


@inlined
def is_undefined(rows: ValueRows, row: int, case: int) -> bool:
    return bool(rows.table[row, rows.count + (case >> 6)] >> (case & 63) & 1)


@inlined
def has_undefined(rows: ValueRows, row: int) -> bool:
    found = 0
    for word in range(rows.count, rows.table.shape[1]):
        found |= rows.table[np.uint64(row), word]
    return found != 0


@subroutine
def _excuse_unused(rows: ValueRows, operation: int, width: int, out: int, a: int, b: int, c: int) -> None:
    """A value is defined after all where it does not depend on the undefined operand."""
    table = rows.table
    if operation == Operation.AND:
        deciding = 0
    else:
        deciding = ones(width or 64)
    for case in range(rows.count):
        if operation == Operation.ITE:
            taken = b if table[a, case] else c
            is_defined = not (is_undefined(rows, a, case) or is_undefined(rows, taken, case))
        else:
            is_defined = table[a, case] == deciding and not is_undefined(rows, a, case)
            is_defined |= table[b, case] == deciding and not is_undefined(rows, b, case)
        if is_defined:
            table[out, rows.count + (case >> 6)] &= ~(1 << (case & 63))


@subroutine
def apply(rows: ValueRows, operation: int, width: int, out: int, a: int, b: int, c: int) -> None:
    """Fill the row `out` from the rows of the operands. A signed comparison is given its operands' width."""
    table = rows.table
    target = np.uint64(out)
    first = np.uint64(a)
    second = np.uint64(b)
    third = np.uint64(c)
    undefined = 0
    for word in range(rows.count, table.shape[1]):
        table[target, word] = table[first, word] | table[second, word] | table[third, word]
        undefined |= table[target, word]
    if operation <= Operation.BVLSHR:
        _apply_quick(rows, operation, width, target, first, second, third)
        if undefined and (operation == Operation.ITE or Operation.AND <= operation <= Operation.OR):
            _excuse_unused(rows, operation, width, out, a, b, c)
    elif operation <= Operation.RESIZE:
        kept = ones(width)
        for case in range(rows.count):
            table[target, case] = (
                _on_signed_bits(operation, width, table[first, case], table[second, case]) & kept
            )
    else:
        for case in range(rows.count):
            if operation <= Operation.MOD:
                value = _on_integers(operation, table[first, case], table[second, case])
            else:
                value = _on_texts(
                    rows.texts, operation, table[first, case], table[second, case], table[third, case]
                )
            if value == PAST_BOUNDS:
                table[target, rows.count + (case >> 6)] |= 1 << (case & 63)
                value = 0
            table[target, case] = value


@inlined
def key_of(rows: ValueRows, value: int, width: int) -> int:
    """A number that is equal for equal values: the value itself, or a string's hash."""
    if width:
        return value
    return int(np.int64(hash_of(rows.texts, value)))


@inlined
def with_key(behaviour: Word, key: int, case: int) -> Word:
    """Add a case's key to a digest of all cases. The turns do not wait for each other, so that they vectorise."""
    word = (np.uint64(key) + np.uint64(case + 1) * np.uint64(0x9E3779B97F4A7C15)) * np.uint64(
        0xBF58476D1CE4E5B9
    )
    word = (word ^ (word >> np.uint64(29))) * np.uint64(0x94D049BB133111EB)
    return behaviour + (word ^ (word >> np.uint64(32)))
