"""SyGuS tasks as black boxes: a task's grammar, and a fitness that gives the error on each example.

A text's error is its edit distance, a bit vector's is the number of wrong bits, and any other value is right or wrong.
Where a task gives a reference function in place of examples, that is sampled. Known solutions are never read.
"""

import json
import operator
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein

import mgp_logic as mgp
from tests.smt import forms

LONGEST_TEXT = 400
SAMPLES = 64


def to_int(text):
    return int(text) if text.isascii() and text.isdigit() and len(text) < 15 else -1


ON_VALUES = {
    "str.++": lambda first, second: (first + second)[:LONGEST_TEXT],
    "str.replace": lambda text, old, new: text.replace(old, new, 1)[:LONGEST_TEXT],
    "str.at": lambda text, place: text[place : place + 1] if place >= 0 else "",
    "str.substr": lambda text, start, count: text[start : start + count] if start >= 0 < count else "",
    "str.indexof": lambda text, part, start: text.find(part, start) if start >= 0 else -1,
    "int.to.str": lambda number: str(number) if number >= 0 else "",
    "str.to.int": to_int,
    "str.len": len,
    "str.prefixof": lambda part, text: text.startswith(part),
    "str.suffixof": lambda part, text: text.endswith(part),
    "str.contains": operator.contains,
    "ite": lambda test, first, second: first if test else second,
    "+": operator.add,
    "-": operator.sub,
    "=": operator.eq,
}
ON_LISTS = {name: lambda *rows, each=each: list(map(each, *rows)) for name, each in ON_VALUES.items()}


def on_words(width):
    """The functions of bit vectors, on arrays. numpy shifts past the width as SMT-LIB does."""
    word, signed = np.dtype(f"u{width // 8}"), np.dtype(f"i{width // 8}")

    def quotient(first, second):
        return np.where(second == 0, ~second, first // np.maximum(second, 1))

    def remainder(first, second):
        return np.where(second == 0, first, first % np.maximum(second, 1))

    def negated_where(test, value):
        return np.where(test.view(signed) < 0, -value, value)

    def size(value):
        return negated_where(value, value)

    return {
        "bvnot": np.invert,
        "bvneg": np.negative,
        "bvand": np.bitwise_and,
        "bvor": np.bitwise_or,
        "bvxor": np.bitwise_xor,
        "bvadd": np.add,
        "bvsub": np.subtract,
        "bvmul": np.multiply,
        "bvshl": np.left_shift,
        "bvlshr": np.right_shift,
        "bvashr": lambda first, by: (first.view(signed) >> np.minimum(by, width - 1).view(signed)).view(word),
        "bvudiv": quotient,
        "bvurem": remainder,
        "bvsdiv": lambda first, second: negated_where(first ^ second, quotient(size(first), size(second))),
        "bvsrem": lambda first, second: negated_where(first, remainder(size(first), size(second))),
        "ite": np.where,
        "=": np.equal,
    }


def value_of(token):
    if token.startswith('"'):
        return token[1:-1].replace('""', '"')
    if token.startswith("#x"):
        return int(token[2:], 16)
    return token == "true" if token in ("true", "false") else int(token)


def name_of(function):
    names = {"+": "plus", "-": "minus", "=": "equal", "str.++": "concat"}
    return names.get(function, function.removeprefix("str.").replace(".", "_"))


class Task:
    def __init__(self, path):
        parts = forms(Path(path).read_text())
        (synthesis,) = (part for part in parts if part[0] == "synth-fun")
        self.name = Path(path).stem
        self.inputs = [name for name, _ in synthesis[2]]
        self.sort, self.rules = synthesis[3], synthesis[-1]
        self.width = int(self.sort[2]) if isinstance(self.sort, list) else 0
        self.functions = on_words(self.width) if self.width else dict(ON_LISTS)
        equations = [part[1][1:] for part in parts if part[0] == "constraint"]
        is_by_example = isinstance(equations[0][1], str)
        if is_by_example:
            rows = dict.fromkeys((*call[1:], output) for call, output in equations)
            self.count = len(rows)
            *self.columns, self.wanted = (
                self.column(map(value_of, each)) for each in zip(*rows, strict=True)
            )
        else:
            self.count = SAMPLES
            self.columns = self.sampled()
        for part in parts[: parts.index(synthesis)]:
            if part[0] == "define-fun":
                self.functions[part[1]] = self.defined([name for name, _ in part[2]], part[4])
        if not is_by_example:
            (reference,) = (call[0] for call in equations[0] if call[0] != synthesis[1])
            self.wanted = self.functions[reference](*self.columns)

    def column(self, values):
        return np.array(list(values), f"u{self.width // 8}") if self.width else list(values)

    def sampled(self):
        """Random words, some of them with zeros at either end, since those are the cases that differ."""
        generator = np.random.default_rng(0)
        shape = len(self.inputs), SAMPLES
        words = generator.integers(2**self.width, size=shape, dtype=f"u{self.width // 8}")
        left, right = (
            (generator.integers(-self.width, self.width + 1, (2, *shape))).clip(0).astype(words.dtype)
        )
        return list(words << left >> right)

    def defined(self, parameters, body):
        if isinstance(body, list):
            function = self.functions[body[0]]
            operands = [self.defined(parameters, each) for each in body[1:]]
            return lambda *arguments: function(*[each(*arguments) for each in operands])
        if body in parameters:
            return lambda *arguments: arguments[parameters.index(body)]
        constant = self.column([value_of(body)] * self.count)
        return lambda *_: constant

    def errors(self, values):
        if self.width:
            return np.bitwise_count(values ^ self.wanted)
        measure = Levenshtein.distance if self.sort == "String" else operator.ne
        return list(map(measure, values, self.wanted))

    def problem(self):
        """Each literal is a leaf of its own, and is named by its place in the file."""
        sorts = {rule[0]: f"rule{number}" for number, rule in enumerate(self.rules)}
        meanings = dict(zip(self.inputs, self.columns, strict=True))
        lines = ["?start: rule0", '%ignore " "']
        for head, _, options in self.rules:
            alternatives = {}
            for option in options:
                if isinstance(option, list):
                    name = name_of(option[0])
                    meanings[name] = self.functions[option[0]]
                    operands = ' "," '.join(sorts[each] for each in option[1:])
                    alternatives[str(option)] = f'"{name}" "(" {operands} ")" -> {name}'
                elif option in sorts:
                    alternatives[option] = sorts[option]
                elif option in self.inputs:
                    alternatives[option] = f'"{option}" -> input'
                elif option not in alternatives:
                    name = f"literal{len(meanings)}"
                    meanings[name] = self.column([value_of(option)] * self.count)
                    alternatives[option] = f"{json.dumps(option, ensure_ascii=False)} -> {name}"
            lines.append(f"?{sorts[head]}: {' | '.join(alternatives.values())}")
        value = mgp.Interpreter(meanings)
        return mgp.CustomProblem(
            "\n".join(lines), lambda tree: self.errors(value(tree)), goal=0, noisy=False, name=self.name
        )


def tasks(folder):
    return [Task(path).problem() for path in sorted(Path(folder).glob("*.sl"))]
