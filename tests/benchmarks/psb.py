"""Program synthesis on whole numbers and lists of them, as black boxes in one grammar.

The tasks are written from the descriptions in three papers:

- PSB1: Helmuth and Spector, "General Program Synthesis Benchmark Suite", GECCO 2015.
- PSB2: Helmuth and Kelly, "PSB2: The Second Program Synthesis Benchmark Suite", GECCO 2021.
- Balog, Gaunt, Brockschmidt, Nowozin and Tarlow, "DeepCoder: Learning to Write Programs", ICLR 2017.

The cases are generated here. They are fewer and smaller than the published ones, so results cannot be compared with
those papers. A truth value is returned as 1 or 0.
"""

import math
import operator
import random
import statistics
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

import mgp_logic as mgp

CASES = 30
LONGEST = 12
WORST = 1e6
# What each missing or extra item adds to the error of a list.
LENGTH_ERROR = 100

# These rules come twice, since only the bodies of `map` and `filter` may use x.
SCALARS = """
?{number}: "(" {number} "+" {number} ")" -> add
    | "(" {number} "-" {number} ")" -> sub
    | "(" {number} "*" {number} ")" -> mul
    | "(" {number} "/" {number} ")" -> div
    | "(" {number} "%" {number} ")" -> mod
    | "min" "(" {number} "," {number} ")" -> min
    | "max" "(" {number} "," {number} ")" -> max
    | "if" "(" {test} "," {number} "," {number} ")" -> choose
    | "sum" "(" list ")" -> sum
    | "length" "(" list ")" -> length
    | "minimum" "(" list ")" -> minimum
    | "maximum" "(" list ")" -> maximum
    | "index" "(" list "," number ")" -> index
    | "find" "(" list "," number ")" -> find
    | SIGNED_INT -> constant
    | /[a-e]/ -> input
    {bound}
?{test}: "less" "(" {number} "," {number} ")" -> less
    | "equal" "(" {number} "," {number} ")" -> equal
    | "and" "(" {test} "," {test} ")" -> and
    | "not" "(" {test} ")" -> not
"""
LISTS = """
?list: "map" "(" list "," body ")" -> map
    | "filter" "(" list "," condition ")" -> filter
    | "reverse" "(" list ")" -> reverse
    | "sort" "(" list ")" -> sort
    | "take" "(" list "," number ")" -> take
    | "drop" "(" list "," number ")" -> drop
    | "range" "(" number ")" -> range
    | "zip_add" "(" list "," list ")" -> zip_add
    | "zip_sub" "(" list "," list ")" -> zip_sub
    | "zip_mul" "(" list "," list ")" -> zip_mul
    | "zip_min" "(" list "," list ")" -> zip_min
    | "scan_add" "(" list ")" -> scan_add
    | "scan_min" "(" list ")" -> scan_min
    | "scan_max" "(" list ")" -> scan_max
    | /[uv]/ -> input
%import common.SIGNED_INT
%ignore " "
"""
RULES = (
    SCALARS.format(number="number", test="test", bound="")
    + SCALARS.format(number="body", test="condition", bound='| "x" -> x')
    + LISTS
)

LABELS = """
?label: "if" "(" test "," label "," label ")" -> choose
    | /[A-Z]+/ -> word
"""

PLACES = np.arange(LONGEST)
LARGEST = np.iinfo(np.int64).max


class Lists(NamedTuple):
    """A list for each case, padded with zeros. Like every number, the lengths are a column with a row per case."""

    items: np.ndarray
    lengths: np.ndarray


def _cut(items, lengths):
    return Lists(items * (lengths > PLACES), lengths)


def _picked(lists, places):
    return lists.items[np.arange(len(places))[:, None], places]


def _within(count, most):
    return np.minimum(np.maximum(count, 0), most)


def _applied(body, items):
    """A value that depends on x is a function of the items."""
    return body(items) if callable(body) else body


def _scalar(function):
    def meaning(*operands):
        if any(map(callable, operands)):
            return lambda items: function(*[_applied(each, items) for each in operands])
        return function(*operands)

    return meaning


def _filter(lists, condition):
    kept = _applied(condition, lists.items) & (lists.lengths > PLACES)
    order = (~kept).argsort(axis=1, kind="stable")
    return _cut(_picked(lists, order), kept.sum(axis=1, keepdims=True))


def _padded(lists, filler):
    return np.where(lists.lengths > PLACES, lists.items, filler)


def _extreme(function, filler):
    """That of an empty list is 0."""
    return lambda lists: function.reduce(_padded(lists, filler), axis=1, keepdims=True) * (lists.lengths > 0)


def _find(lists, wanted):
    """The first place of the number, or else the length."""
    matches = lists.items == wanted
    return np.where(matches, PLACES, LONGEST).min(axis=1, keepdims=True).clip(max=lists.lengths)


def _drop(lists, count):
    count = _within(count, lists.lengths)
    return _cut(_picked(lists, PLACES + count - LONGEST), lists.lengths - count)


def _zip(function):
    return lambda left, right: _cut(
        function(left.items, right.items), np.minimum(left.lengths, right.lengths)
    )


def _scan(function):
    return lambda lists: _cut(function.accumulate(lists.items, axis=1), lists.lengths)


# Numbers wrap round at 64 bits, and division by zero gives 0. An index counts from 0 and wraps round its list.
# `range` counts from 1, and stops at the longest length.
MEANINGS = {
    "add": _scalar(np.add),
    "sub": _scalar(np.subtract),
    "mul": _scalar(np.multiply),
    "div": _scalar(np.floor_divide),
    "mod": _scalar(np.mod),
    "min": _scalar(np.minimum),
    "max": _scalar(np.maximum),
    "choose": _scalar(np.where),
    "less": _scalar(np.less),
    "equal": _scalar(np.equal),
    "and": _scalar(np.logical_and),
    "not": _scalar(np.logical_not),
    "x": lambda items: items,
    "sum": lambda lists: lists.items.sum(axis=1, keepdims=True),
    "length": lambda lists: lists.lengths,
    "minimum": _extreme(np.minimum, LARGEST),
    "maximum": _extreme(np.maximum, -LARGEST),
    "index": lambda lists, place: _picked(lists, place % lists.lengths),
    "find": _find,
    "map": lambda lists, body: _cut(_applied(body, lists.items), lists.lengths),
    "filter": _filter,
    "reverse": lambda lists: _cut(_picked(lists, lists.lengths - 1 - PLACES), lists.lengths),
    "sort": lambda lists: _cut(np.sort(_padded(lists, LARGEST)), lists.lengths),
    "take": lambda lists, count: _cut(lists.items, _within(count, lists.lengths)),
    "drop": _drop,
    "range": lambda last: _cut(PLACES + 1, _within(last, LONGEST)),
    "zip_add": _zip(np.add),
    "zip_sub": _zip(np.subtract),
    "zip_mul": _zip(np.multiply),
    "zip_min": _zip(np.minimum),
    "scan_add": _scan(np.add),
    "scan_min": _scan(np.minimum),
    "scan_max": _scan(np.maximum),
}


def _numbers(names, low, high):
    return lambda generator: {name: generator.randint(low, high) for name in names}


def _lists(names, low, high):
    """The lists of one case have the same length."""

    def draw(generator):
        length = generator.randint(1, LONGEST)
        return {name: [generator.randint(low, high) for _ in range(length)] for name in names}

    return draw


def _with_zero(generator):
    case = _lists("u", -3, 3)(generator)
    case["u"][generator.randrange(len(case["u"]))] = 0
    return case


def _nearly_mirrored(generator):
    """Half are mirror images. The others are copies, or mirror images with one item changed."""
    first = _lists("u", -50, 50)(generator)["u"]
    second = first[::-1]
    chance = generator.random()
    if chance < 0.15:
        second = first
    elif chance < 0.5:
        second[generator.randrange(len(second))] = generator.randint(-50, 50)
    return {"u": first, "v": second}


def _reaching_basement(generator):
    while True:
        case = _lists("u", -50, 60)(generator)
        if min(accumulate(case["u"])) < 0:
            return case


def _with_common_factor(generator):
    factor = generator.randint(1, LONGEST // 2)
    return {name: factor * generator.randint(1, LONGEST // factor) for name in "ab"}


def _with_count(generator):
    case = _lists("u", 1, 100)(generator)
    return case | {"a": generator.randint(1, len(case["u"]))}


def _near_limits(generator):
    """A third of the cases lie at a limit, as the published edge cases do."""
    if generator.random() < 1 / 3:
        return {"a": generator.choice([1000, 2000]) + generator.randint(-2, 1)}
    return {"a": generator.randint(-10_000, 10_000)}


def _with_thresholds(generator):
    """A third of the marks lie at a threshold."""
    thresholds = sorted(generator.sample(range(101), 4), reverse=True)
    mark = generator.randint(0, 100)
    if generator.random() < 1 / 3:
        mark = generator.choice(thresholds) + generator.randint(-1, 1)
    return dict(zip("abcde", [*thresholds, mark], strict=True))


# Each has its constants, what draws the inputs of a case, and the function of those inputs.
TASKS = {
    # PSB1
    "smallest": ([0], _numbers("abcd", -100, 100), lambda a, b, c, d: min(a, b, c, d)),
    "median": ([0], _numbers("abc", -100, 100), lambda a, b, c: statistics.median([a, b, c])),
    "sum_of_squares": ([0, 1], _numbers("a", 1, LONGEST), lambda a: sum(x * x for x in range(a + 1))),
    "even_squares": (
        [0, 1, 2],
        _numbers("a", 1, LONGEST**2),
        lambda a: [x * x for x in range(2, a, 2) if x * x < a],
    ),
    "count_odds": ([0, 1, 2], _lists("u", -100, 100), lambda u: sum(x % 2 for x in u)),
    "last_index_of_zero": ([0, 1], _with_zero, lambda u: len(u) - 1 - u[::-1].index(0)),
    "negative_to_zero": ([0], _lists("u", -100, 100), lambda u: [max(x, 0) for x in u]),
    "vectors_summed": ([0], _lists("uv", -100, 100), lambda u, v: list(map(operator.add, u, v))),
    "mirror_image": ([0, 1], _nearly_mirrored, lambda u, v: int(u == v[::-1])),
    # PSB2
    "basement": ([0, 1], _reaching_basement, lambda u: [x < 0 for x in accumulate(u)].index(True)),
    "fuel_cost": ([1, 2, 3], _lists("u", 6, 1000), lambda u: sum(x // 3 - 2 for x in u)),
    "gcd": ([0, 1], _with_common_factor, lambda a, b: math.gcd(a, b)),
    "leaders": ([0, 1], _lists("u", 1, 100), lambda u: [x for at, x in enumerate(u) if x == max(u[at:])]),
    "paired_digits": ([0, 1], _lists("u", 0, 4), lambda u: sum(x for x, y in pairwise(u) if x == y)),
    # DeepCoder's first figure, and its programs 0 to 8
    "scaled_negatives": (
        [0, 4],
        _lists("u", -50, 50),
        lambda u: sorted((4 * x for x in u if x < 0), reverse=True),
    ),
    "cheapest_items": ([0], _with_count, lambda u, a: sum(sorted(u)[:a])),
    "league_winner": ([3], _lists("uv", 0, 20), lambda u, v: max(map(lambda x, y: 3 * x + y, u, v))),
    "better_marks": ([0], _lists("uv", 0, 20), lambda u, v: sum(map(operator.lt, u, v))),
    "trimmed_heights": ([0], _lists("u", 1, 50), lambda u: sum(u) - sum(accumulate(u, min))),
    "least_area": (
        [0],
        _lists("uv", 1, 20),
        lambda u, v: sum(map(operator.mul, sorted(u), sorted(v, reverse=True))),
    ),
    "mirrored_minimum": ([0], _lists("u", 1, 50), lambda u: list(map(min, u, u[::-1]))),
    "least_pair_cost": ([1], _lists("uv", 1, 50), lambda u, v: min(map(operator.add, u, v)) - 2),
    "weighted_totals": ([0], _lists("uv", 1, 20), lambda u, v: sum(map(operator.mul, u, accumulate(v)))),
    "symmetry_cost": ([0], _lists("u", 1, 50), lambda u: sum(map(max, u, u[::-1])) - sum(u)),
}


# These two of PSB1 answer with a word.
WORD_TASKS = {
    "small_or_large": (
        range(-10_000, 10_001),
        _near_limits,
        lambda a: ["SMALL", "NONE", "LARGE"][(a >= 1000) + (a >= 2000)],
    ),
    "grade": (range(101), _with_thresholds, lambda a, b, c, d, e: "ABCDF"[sum(e < x for x in (a, b, c, d))]),
}


def _column(values):
    if not isinstance(values[0], list):
        return np.array(values)[:, None]
    items = [each + [0] * (LONGEST - len(each)) for each in values]
    return Lists(np.array(items), _column([len(each) for each in values]))


def _number_errors(got, wanted):
    return np.abs(np.subtract(got, wanted, dtype=float))[:, 0]


def _list_errors(got, wanted):
    misses = np.abs(np.subtract(got.items, wanted.items, dtype=float)).sum(axis=1)
    return misses + LENGTH_ERROR * np.abs(got.lengths - wanted.lengths)[:, 0]


def _word_errors(got, wanted):
    return (got != wanted)[:, 0]


def _fitness(cases, answers, words):
    """A word is computed as its number among the words."""
    shape = (len(cases), 1)
    meanings = {leaf: _column([case[leaf] for case in cases]) for leaf in cases[0]}
    meanings["constant"] = lambda value: np.full(shape, value)
    compare = _list_errors if isinstance(answers[0], list) else _number_errors
    if words:
        meanings["word"] = lambda word: np.full(shape, words.index(word))
        answers = list(map(words.index, answers))
        compare = _word_errors
    wanted = _column(answers)
    value = mgp.Interpreter(MEANINGS | meanings)

    @np.errstate(all="ignore")
    def errors(tree):
        return np.minimum(compare(value(tree), wanted), WORST)

    return errors


def task(name, count=CASES, tested=0):
    """The search gets `count` cases, and its test gets `tested` others."""
    constants, draw, function = (TASKS | WORD_TASKS)[name]
    generator = random.Random(name)
    cases = [draw(generator) for _ in range(count + tested)]
    answers = [function(**case) for case in cases]
    grammar = f"?start: {'list' if isinstance(answers[0], list) else 'number'}\n{RULES}"
    values = {"constant": constants}
    if name in WORD_TASKS:
        grammar = f"?start: label\n{LABELS}{RULES}"
        values["word"] = sorted(set(answers))
    words = values.get("word")
    return mgp.CustomProblem(
        grammar,
        _fitness(cases[:count], answers[:count], words),
        test=_fitness(cases[count:], answers[count:], words) if tested else None,
        inputs=list(cases[0]),
        constants=values,
        goal=0,
        noisy=False,
        name=name,
    )


def tasks():
    return [task(name) for name in TASKS]
