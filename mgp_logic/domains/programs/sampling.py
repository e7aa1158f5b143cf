"""Random cases for a specification that has no examples. They are the same in every run."""

from collections.abc import Sequence

import numpy as np

from mgp_logic.domains.programs.sygus.specification import Case, Specification
from mgp_logic.domains.programs.sygus.theory import BOOL, INT, MAX_INTEGER, STRING, Sort, Value

COUNT = 1000
_NEIGHBOURS = 200
_LETTERS = list("abAB01 .-")
_MOST_PIECES = 8


def sample_cases(specification: Specification) -> list[Case]:
    """Many have values at which functions change: small ones, those near a literal, and runs of equal bits."""
    generator = np.random.default_rng(0)
    columns = []
    for sort in specification.variables:
        literals = [each.value for each in specification.literals if each.sort == sort]
        columns.append(_column(sort, literals, generator))
    return list(dict.fromkeys(zip(*columns, strict=True)))


def cases_near(case: Case, specification: Specification, samples: Sequence[Case], seed: int) -> list[Case]:
    """The case, and others like it. The samples have few like a rare case, so a search could learn it by heart."""
    generator = np.random.default_rng(seed)
    integers = [place for place, sort in enumerate(specification.variables) if sort == INT]
    near = [case]
    for factor, offset, place, other, sample in generator.integers(
        [1, -50, 0, 0, 0], [8, 50, len(case), len(case), len(samples)], (_NEIGHBOURS, 5)
    ).tolist():
        values = list(case)
        if sample % 4:
            for each in integers:
                values[each] = factor * int(case[each]) + offset
        if place in integers and other in integers:
            values[place] = int(values[other]) + sample % 3 - 1
        else:
            values[place] = samples[sample][place]
        if all(abs(int(values[each])) <= MAX_INTEGER for each in integers):
            near.append(tuple(values))
    return list(dict.fromkeys(near))


def _column(sort: Sort, literals: list[Value], generator: np.random.Generator) -> list[Value]:
    if sort == BOOL:
        return list((generator.random(COUNT) < 0.5).tolist())
    if sort == STRING:
        pieces = [*_LETTERS, *map(str, literals)]
        counts = generator.integers(_MOST_PIECES, size=COUNT)
        return [
            "".join(pieces[each] for each in generator.integers(len(pieces), size=count)) for count in counts
        ]
    if sort == INT:
        reach = generator.choice([3, 10, 10, 100, 100, 1000], COUNT)
        numbers = generator.integers(-reach, reach + 1).tolist()
    else:
        words = generator.integers(2**sort.width, size=COUNT, dtype=np.uint64)
        left, right = generator.integers(-2 * sort.width, sort.width, (2, COUNT)).clip(0).astype(np.uint64)
        numbers = (words << left >> right ^ -generator.integers(2, size=COUNT, dtype=np.uint64)).tolist()
    near = [0, *map(int, literals)]
    for place in np.flatnonzero(generator.random(COUNT) < 0.15):
        numbers[place] = near[generator.integers(len(near))] + int(generator.integers(-1, 2))
    if sort == INT:
        return [max(-MAX_INTEGER, min(each, MAX_INTEGER)) for each in numbers]
    return [each % 2**sort.width for each in numbers]
