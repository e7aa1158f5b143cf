"""Boolean functions as black boxes over and, or and not. The fitness says only which rows a tree gets wrong."""

import operator

import numpy as np

import mgp_logic as mgp

GATES = mgp.Language.load("boolean").only("and", "or", "not")


def black_box(name, inputs, function):
    """`function` takes a table with a row of bits for each case. Columns are packed into integers for speed."""
    rows = 2 ** len(inputs)
    table = np.arange(rows)[:, None] >> np.arange(len(inputs)) & 1

    def packed(column):
        return int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little")

    wanted, ones = packed(function(table)), 2**rows - 1
    columns = {leaf: packed(column) for leaf, column in zip(inputs, table.T, strict=True)}
    value = mgp.Interpreter({"and": operator.and_, "or": operator.or_, "not": ones.__xor__, **columns})

    def wrong_rows(tree):
        wrong = (value(tree) ^ wanted).to_bytes((rows + 7) // 8, "little")
        return np.unpackbits(np.frombuffer(wrong, np.uint8), count=rows, bitorder="little")

    return mgp.CustomProblem(GATES, wrong_rows, inputs=inputs, goal=0, name=name)


def names(letter, count):
    return [f"{letter}{number}" for number in range(count)]


def number(bits):
    return bits @ (1 << np.arange(bits.shape[1]))


def parity(size):
    """Whether an even number of the inputs hold."""
    return black_box(f"parity-{size}", names("x", size), lambda bits: bits.sum(axis=1) % 2 == 0)


def majority(size):
    """Whether more than half of the inputs hold."""
    return black_box(f"majority-{size}", names("x", size), lambda bits: 2 * bits.sum(axis=1) > size)


def equality(size):
    """Whether two numbers of `size` bits are equal."""
    inputs = names("a", size) + names("b", size)
    return black_box(
        f"equality-{size}", inputs, lambda bits: number(bits[:, :size]) == number(bits[:, size:])
    )


def comparator(size):
    """Whether one number of `size` bits is greater than another."""
    inputs = names("a", size) + names("b", size)
    return black_box(
        f"comparator-{size}", inputs, lambda bits: number(bits[:, :size]) > number(bits[:, size:])
    )


def multiplexer(size):
    """The data input that the address inputs name. `size` counts both, so it is 3, 6 or 11."""
    address = size.bit_length() - 1
    if size != address + 2**address:
        raise mgp.InputError(f"a multiplexer has 3, 6 or 11 inputs, not {size}")

    def addressed(bits):
        return bits[np.arange(len(bits)), address + number(bits[:, :address])]

    return black_box(f"multiplexer-{size}", names("a", address) + names("d", 2**address), addressed)
