"""Selection by a single fitness: tournament, rank and shifted proportionate, and two that ignore it."""

import functools
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints, Longs
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.evolution.settings import Share
from mgp_logic.evolution.strategies.bases import PopulationView, Selection
from mgp_logic.problems.problem import Members


def standing(members: Members, prefer_small: bool) -> Floats:
    """Numbers in the order of fitness. With `prefer_small`, size breaks ties."""
    if not prefer_small:
        return members["fitness"].copy()
    return _standing_by_size(members, members["fitness"].argsort())


@kernel
def _standing_by_size(members: Members, by_fitness: Longs) -> Floats:
    standings = np.empty(len(members))
    level = 0
    for rank in range(len(members)):
        member = members[by_fitness[rank]]
        level += rank > 0 and member["fitness"] != members[by_fitness[rank - 1]]["fitness"]
        standings[by_fitness[rank]] = level * 2.0**31 - member["size"]
    return standings


@kernel
def hold_tournaments(stream: Stream, fitness: Floats, size: int, count: int) -> Ints:
    winners = np.empty(count, np.int32)
    for index in range(count):
        winner = draw_below(stream, len(fitness))
        best = fitness[np.uint64(winner)]
        for _ in range(size - 1):
            rival = draw_below(stream, len(fitness))
            score = fitness[np.uint64(rival)]
            winner += (rival - winner) * (score > best)
            if score > best:
                best = score
        winners[index] = winner
    return winners


@kernel
def _spin(stream: Stream, cumulative: Floats, chosen: Ints) -> None:
    """Each draw starts its search from a guide: the first position that reaches into its slice of the total."""
    slices = 2 * len(cumulative)
    total = cumulative[-1]
    position = 0
    guide = np.empty(slices, np.int32)
    for part in range(slices):
        while cumulative[position] <= total * part / slices:
            position += 1
        guide[part] = position
    for index in range(len(chosen)):
        fraction = draw_fraction(stream)
        position = guide[int(fraction * slices)]
        while cumulative[position] <= total * fraction and position + 1 < len(cumulative):
            position += 1
        chosen[index] = position


@kernel
def mix_in(stream: Stream, chosen: Ints, others: Ints, share: float) -> None:
    """Replace about this share of the chosen positions, each with any of the others."""
    for index in range(len(chosen)):
        if draw_fraction(stream) < share:
            chosen[index] = others[draw_below(stream, len(others))]


def spin(stream: Stream, weights: Floats, count: int) -> Ints:
    """Independent draws by weight, or uniform ones if every weight is zero."""
    chosen = np.empty(count, np.int32)
    cumulative = weights.cumsum()
    if not cumulative[-1] > 0:
        # With no weight at all, every position is as likely.
        cumulative = np.arange(1.0, len(weights) + 1)
    _spin(stream, cumulative, chosen)
    return chosen


@kernel
def apportion(stream: Stream, weights: Floats, count: int) -> Ints:
    """`count` ascending positions, each as often as its weight says to within one, and exactly so on average."""
    chosen = np.empty(count, np.int32)
    total = 0.0
    for weight in weights:
        total += weight
    offset = draw_fraction(stream)
    position = 0
    reached = weights[0]
    for index in range(count):
        while reached * count <= (index + offset) * total and position + 1 < len(weights):
            position += 1
            reached += weights[position]
        chosen[index] = position
    return chosen


@dataclass(frozen=True)
class Tournament(Selection):
    """The best of `size` members, drawn with replacement."""

    name = "tournament"
    size: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 7
    prefer_small: bool = False

    def select(self, population: PopulationView, count: int) -> Ints:
        return hold_tournaments(
            population.stream, standing(population.members, self.prefer_small), self.size, count
        )


@dataclass(frozen=True)
class Rank(Selection):
    """Chances that depend on rank alone; equal members share theirs.

    With `linear`, the best has `pressure` times the mean chance, and the line stops at zero. With `power`,
    the chance of the r-th best goes as r ** -pressure. With `prefer_seeds`, the first members, as many as the
    population has seeds, win ties against the others.
    """

    name = "rank"
    curve: Literal["linear", "power"] = "linear"
    pressure: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 2.0
    prefer_small: bool = False
    prefer_seeds: bool = False

    def select(self, population: PopulationView, count: int) -> Ints:
        scores = standing(population.members, self.prefer_small)
        if self.prefer_seeds:
            is_seed = (np.arange(len(scores)) < len(population.spec.seeds)) & (scores > -np.inf)
            scores = np.where(is_seed, np.nextafter(scores, np.inf), scores)
        order = np.argsort(-scores).astype(np.int32)
        curve = _chances(self.curve, self.pressure, len(scores))
        return spin(population.stream, _share_among_ties(scores, order, curve), count)


@functools.lru_cache(8)
def _chances(curve: str, pressure: float, count: int) -> Floats:
    ranks = np.arange(count, dtype=np.float64)
    if curve == "power":
        return (ranks + 1) ** -pressure
    if pressure <= 2:
        slope = 2 * (pressure - 1)
    else:
        slope = pressure**2 / 2
    return np.maximum(pressure - slope * ranks / max(count - 1, 1), 0)


@kernel
def _share_among_ties(scores: Floats, order: Ints, curve: Floats) -> Floats:
    weights = np.empty(len(scores))
    start = 0
    total = 0.0
    for rank in range(len(order)):
        total += curve[rank]
        if rank + 1 == len(order) or scores[order[rank + 1]] != scores[order[rank]]:
            for tied in range(start, rank + 1):
                if scores[order[tied]] > -np.inf:
                    weights[order[tied]] = total / (rank + 1 - start)
                else:
                    weights[order[tied]] = 0.0
            start = rank + 1
            total = 0.0
    return weights


@dataclass(frozen=True)
class Proportionate(Selection):
    """Chances in proportion to fitness above the worst member's, plus `floor` times the range of fitness.

    The chances are then raised to the `power`.
    """

    name = "proportionate"
    floor: Share = 0.01
    power: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.0

    def select(self, population: PopulationView, count: int) -> Ints:
        fitness = population.members["fitness"]
        weights = np.zeros(len(fitness))
        finite = np.isfinite(fitness)
        if (fitness == np.inf).any():
            weights[fitness == np.inf] = 1
        elif finite.any():
            # Halving first keeps the difference of huge values finite.
            shifted = fitness[finite] / 2 - fitness[finite].min() / 2
            if shifted.any():
                weights[finite] = shifted / shifted.max() + self.floor
            else:
                weights[finite] = 1
        return spin(population.stream, weights**self.power, count)


@dataclass(frozen=True)
class Uniform(Selection):
    """Independent draws that ignore fitness: the control for any other selection."""

    name = "uniform"

    def select(self, population: PopulationView, count: int) -> Ints:
        return Tournament(1).select(population, count)


@dataclass(frozen=True)
class Even(Selection):
    """Every member equally often, to within one, in random order."""

    name = "even"

    def select(self, population: PopulationView, count: int) -> Ints:
        chosen = apportion(population.stream, np.ones(len(population.members)), count)
        shuffle(population.stream, chosen)
        return chosen


@kernel
def shuffle(stream: Stream, items: Ints) -> None:
    for index in range(len(items) - 1, 0, -1):
        other = draw_below(stream, index + 1)
        items[index], items[other] = items[other], items[index]
