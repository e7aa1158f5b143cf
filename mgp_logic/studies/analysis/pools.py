"""Which of a study's comparisons ask the same question, so that they can be pooled."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from mgp_logic.studies.experiment.records import Cell, StudyPlan

CellPair = tuple[Cell, Cell]


class PooledPairs(NamedTuple):
    """Pairs of cells that differ in one way. `arm` and `against` name the two sides."""

    arm: str
    against: str
    pairs: list[CellPair]


def find_pools(plan: StudyPlan) -> list[PooledPairs]:
    """One comparison over all problems; a control over all arms; and a factor's level over all other factors."""
    named: dict[tuple[str, str], list[CellPair]] = defaultdict(list)
    for sides, pair in (*_by_name(plan), *_by_factor(plan)):
        named[sides].append(pair)
    pools: dict[frozenset[tuple[str, str]], PooledPairs] = {}
    for sides, pairs in named.items():
        # Cells with one key share their runs, which must not count twice.
        distinct = {(arm.key, other.key): (arm, other) for arm, other in pairs if arm.key != other.key}
        if len(distinct) > 1:
            pools.setdefault(frozenset(distinct), PooledPairs(*sides, list(distinct.values())))
    return list(pools.values())


def _by_name(plan: StudyPlan) -> Iterator[tuple[tuple[str, str], CellPair]]:
    cells = {(cell.problem, cell.arm): cell for cell in plan.cells}
    for cell in plan.cells:
        if cell.against is not None:
            pair = cell, cells[cell.problem, cell.against]
            yield (cell.arm, cell.against), pair
            if cell.against == cell.twin_of:
                yield (f"the {cell.control} twins", "their arms"), pair


def _by_factor(plan: StudyPlan) -> Iterator[tuple[tuple[str, str], CellPair]]:
    """Each level of a factor against the baseline's, in cells that agree in everything else."""
    cells = sorted((cell for cell in plan.cells if cell.twin_of is None), key=lambda cell: bool(cell.against))
    for factor in dict.fromkeys(name for cell in cells for name in cell.factors):
        groups: dict[str, list[Cell]] = defaultdict(list)
        for cell in cells:
            # An arm from which nothing was removed is the one to compare removals with.
            if factor not in ("control", "swept") and (factor in cell.factors or factor == "removed"):
                rest = sorted((name, repr(level)) for name, level in cell.factors.items() if name != factor)
                groups[repr((cell.problem, rest))].append(cell)
        for first, *others in groups.values():
            levels = [_level(cell, factor) for cell in (first, *others)]
            # Arms that are named one by one can differ in ways that no factor shows.
            if len(set(levels)) == len(levels):
                for level, cell in zip(levels[1:], others, strict=True):
                    yield (level, levels[0]), (cell, first)


def _level(cell: Cell, factor: str) -> str:
    level: Any = cell.factors.get(factor)
    if factor == "removed":
        if level:
            return f"without {level}"
        return "the whole language"
    if factor == "weight":
        return f"{cell.factors['swept']}={level:g}"
    return f"{factor}={level}"
