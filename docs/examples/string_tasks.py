"""Random SyGuS tasks on strings, from which the default for such tasks is trained, beside a public suite.

An input is a record: some fields with marks between them. A result joins one to three pieces of it.
"""

import random
import string

import mgp_logic as mgp

MARKS = " ,-/.:@_;("
GRAMMAR = """
(synth-fun f ((record String)) String
    ((Text String (record {} (str.++ Text Text) (str.replace Text Text Text) (str.at Text Number)
        (str.substr Text Number Number) (str.from_int Number) (ite Test Text Text)))
     (Number Int (0 1 (- 1) (+ Number Number) (- Number Number) (str.len Text) (str.to_int Text)
        (str.indexof Text Text Number) (ite Test Number Number)))
     (Test Bool (true false (= Number Number) (str.prefixof Text Text) (str.suffixof Text Text)
        (str.contains Text Text)))))
"""


def piece(draw, marks):
    """A function from a record's parts, which are its fields and marks in turn, to some of its text."""
    first = draw.randint(0, len(marks))
    last = draw.choice([first, first, draw.randint(first, len(marks))])
    cut = draw.choice([slice(None)] * 4 + [slice(1), slice(2), slice(1, None), slice(-1), slice(-1, None)])
    return lambda parts: "".join(parts[2 * first : 2 * last + 1])[cut]


def task(number):
    draw = random.Random(number)
    marks = draw.choices(draw.sample(MARKS, 2), k=draw.randint(2, 4))
    alphabets = draw.choices([string.ascii_lowercase, string.digits], [3, 1], k=len(marks) + 1)
    pieces = [piece(draw, marks) for _ in range(draw.randint(1, 3))]
    joint = draw.choice(["", *marks, draw.choice(MARKS)])
    lines = [GRAMMAR.format(" ".join(f'"{each}"' for each in dict.fromkeys(["", " ", *marks, joint])))]
    for _ in range(12):
        parts = []
        for alphabet, mark in zip(alphabets, [*marks, ""], strict=True):
            parts += ["".join(draw.choices(alphabet, k=draw.randint(2, 8))), mark]
        result = joint.join(each(parts) for each in pieces)
        lines.append(f'(constraint (= (f "{"".join(parts)}") "{result}"))')
    return mgp.Synthesis("\n".join([*lines, "(check-synth)"]), f"strings {number}")


def tasks():
    return [task(number) for number in range(90)]


if __name__ == "__main__":
    print(*mgp.evolve(task(1), seed=1).formulas.values())
