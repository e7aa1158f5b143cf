"""The problem, its evaluator, and the parts that the domain's record names."""

import operator
import re

import mgp_logic as mgp
from mgp_countdown import DOMAIN

LANGUAGE = mgp.Language.from_text(
    r"""
    ?start: sum
    ?sum: "(" sum "+" sum ")" -> add
        | "(" sum "-" sum ")" -> sub
        | "(" sum "*" sum ")" -> mul
        | input
    input: /n\d+/
    %ignore " "
    """,
    "sums",
)
SIGNS = {"add": (operator.add, "+"), "sub": (operator.sub, "-"), "mul": (operator.mul, "*")}
FAR = 10**15


def value_of(tree):
    """The leaf n25 stands for 25."""
    return tree.fold(lambda part, values: SIGNS[part.name][0](*values) if values else int(part.name[1:]))


class Countdown(mgp.Problem):
    domain = DOMAIN
    outputs = ("sum",)

    def __init__(self, target, numbers):
        self.target, self.numbers = target, sorted(set(numbers))
        self.name, self.inputs = f"countdown:{target}", tuple(f"n{number}" for number in self.numbers)
        self.language = LANGUAGE.with_inputs(self.inputs)

    def evaluator(self, store, limits):
        return Scorer(self.target, store)

    def to_data(self):
        return {"target": self.target, "numbers": self.numbers}, {}

    @classmethod
    def from_data(cls, data, arrays):
        return cls(**data)


class Scorer(mgp.Evaluator):
    def __init__(self, target, store):
        self.target, self.store = target, store

    def score(self, members, output):
        values = [value_of(tree) for tree in self.store.terms(members["root"])]
        members["error"] = [min(abs(value - self.target), FAR) for value in values]
        members["fitness"] = -members["error"]
        members["behaviour"] = [value % 2**64 for value in values]


def read(text):
    """`countdown:952:3,6,25` is the target and the numbers."""
    if not re.fullmatch(r"\d{1,12}:\d{1,9}(,\d{1,9})*", text):
        raise mgp.InputError("write the target and the numbers, as in countdown:952:3,6,25")
    target, *numbers = map(int, re.split("[:,]", text))
    return Countdown(target, numbers)


def sample(names):
    return Countdown(952, [3, 6, 25, 50])


def swap(subtree, generator):
    """Swap the operands."""
    return mgp.Term(subtree.name, subtree.children[::-1])


def primitives(rules):
    return [swap]


def write_sums(result):
    """A line for each step, as a contestant would say them."""
    steps = (part for part in result.best.subterms() if part.children)
    sums = [
        (f" {SIGNS[step.name][1]} ".join(str(value_of(each)) for each in step.children), value_of(step))
        for step in steps
    ]
    return (
        "".join(f"{operands} = {value}\n" for operands, value in dict(sums).items())
        or f"{value_of(result.best)}\n"
    )
