"""Random SyGuS tasks on bit vectors, from which the default for such tasks is trained.

Each has examples of a random program. Half of the programs choose between some short terms by tests on single bits.
"""

import random

import mgp_logic as mgp

UNARY = ["bvnot", "bvneg"]
BINARY = ["bvand", "bvor", "bvxor", "bvadd", "bvsub", "bvshl", "bvlshr"]
SELDOM = ["bvashr", "bvmul", "bvudiv", "bvurem"]
SHIFTS = ["bvshl", "bvlshr", "bvashr"]


def term(draw, size, inputs, functions, width):
    """It has so many functions. Constants stand only beside other terms, and a shift is by a constant."""
    if not size:
        return draw.choice(inputs)
    function = draw.choice(functions)
    if function in UNARY:
        return f"({function} {term(draw, size - 1, inputs, functions, width)})"
    if function in SHIFTS or draw.random() < 0.25:
        constant = draw.choice([1, 4, width - 1]) if function in SHIFTS else 1
        return f"({function} {term(draw, size - 1, inputs, functions, width)} (_ bv{constant} {width}))"
    first = draw.randrange(size)
    operands = [term(draw, each, inputs, functions, width) for each in (first, size - 1 - first)]
    return f"({function} {' '.join(operands)})"


def task(number):
    draw = random.Random(number)
    width = draw.choice([32, 64])
    sort = f"(_ BitVec {width})"
    inputs = ["x", "y"][: draw.randint(1, 2)]
    functions = UNARY + BINARY + draw.sample(SELDOM, draw.randint(0, 4))
    terms = [*inputs, *(f"(_ bv{each} {width})" for each in (0, 1, 4, width - 1))]
    terms += [f"({each} W)" if each in UNARY else f"({each} W W)" for each in functions]
    one = f"(_ bv1 {width})"
    branches = draw.randint(2, 3) if number % 2 else 1
    program = term(draw, draw.randint(6, 8) - branches, inputs, functions, width)
    for _ in range(branches - 1):
        test = f"(= (bvand {term(draw, draw.randint(0, 2), inputs, functions, width)} {one}) {one})"
        program = f"(ite {test} {term(draw, draw.randint(2, 4), inputs, functions, width)} {program})"
    rules = f"(W {sort} ({' '.join(terms)}))"
    if branches > 1:
        rules = f"(W {sort} ({' '.join(terms)} (ite B W W))) (B Bool ((= W W)))"
    heading = f"(synth-fun f ({' '.join(f'({each} {sort})' for each in inputs)}) {sort} ({rules}))"

    def with_examples(rows, results):
        lines = [heading]
        for row, result in zip(rows, results, strict=True):
            arguments = " ".join(f"(_ bv{each} {width})" for each in row)
            lines.append(f"(constraint (= (f {arguments}) (_ bv{result} {width})))")
        return mgp.Synthesis("\n".join([*lines, "(check-synth)"]), f"bits {number}")

    rows = [[draw.getrandbits(width) for _ in inputs] for _ in range(48)]
    return with_examples(rows, with_examples(rows[:1], [0]).run(program, rows))


def tasks():
    return [task(number) for number in range(90)]


if __name__ == "__main__":
    print(*mgp.evolve(task(1), seed=1).formulas.values())
