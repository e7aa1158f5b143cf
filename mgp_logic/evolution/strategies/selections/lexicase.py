"""Lexicase selection: keep the members that are best on one random case after another."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints, Longs, WordTable
from mgp_logic.compiled.bits import count_ones, lowest_one
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.evolution.strategies.bases import PopulationView, Selection
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Lexicase(Selection):
    """With `epsilon`, an error within the case's median absolute deviation of the best counts as best.

    That has no effect where cases are only right or wrong. With `prefer_small`, the smallest of the members
    that behave alike stands for them all.
    """

    name = "lexicase"
    needs_cases = True
    epsilon: bool = True
    prefer_small: bool = False

    def select(self, population: PopulationView, count: int) -> Ints:
        return select_by_cases(population, count, self.epsilon, self.prefer_small)


def select_by_cases(population: PopulationView, count: int, epsilon: bool, prefer_small: bool) -> Ints:
    members = population.members
    stream = population.stream
    # Members that behave alike pass and fail together, so one of each kind is enough.
    order, starts, ends = _group(members, np.lexsort((members["size"], members["behaviour"])), prefer_small)
    cases = population.cases(members[order[starts]])
    kinds = np.empty(count, np.int32)
    if cases.dtype == np.uint64:
        _by_bits(stream, cast(WordTable, cases), kinds)
    else:
        # `fmin` also turns NaN into the worst error.
        errors = np.maximum(np.fmin(cases.T, 1e300, dtype=np.float64), -1e300, order="C")
        _by_errors(stream, errors, _deviations(errors) if epsilon else np.zeros(len(errors)), kinds)
    _pick_within(stream, starts, ends, kinds)
    return order[kinds]


@kernel
def _group(members: Members, by_behaviour: Longs, prefer_small: bool) -> tuple[Ints, Ints, Ints]:
    """The positions of the members that may be chosen, and where each kind starts and ends among them."""
    order = np.empty(len(members), np.int32)
    starts = np.empty(len(members), np.int32)
    ends = np.empty(len(members), np.int32)
    any_usable = False
    count = 0
    kinds = 0
    for index in range(len(members)):
        any_usable |= members[index]["fitness"] > -np.inf
    for index in by_behaviour:
        member = members[index]
        if any_usable and not member["fitness"] > -np.inf:
            continue
        order[count] = index
        if not kinds or member["behaviour"] != members[order[starts[kinds - 1]]]["behaviour"]:
            starts[kinds] = count
            kinds += 1
        count += 1
        if not prefer_small or member["size"] == members[order[starts[kinds - 1]]]["size"]:
            ends[kinds - 1] = count
    return order[:count], starts[:kinds], ends[:kinds]


def _deviations(errors: FloatTable) -> Floats:
    return np.asarray(np.median(np.abs(errors - np.median(errors, axis=1, keepdims=True)), axis=1))


@kernel
def _pick_within(stream: Stream, starts: Ints, ends: Ints, kinds: Ints) -> None:
    for index in range(len(kinds)):
        kinds[index] = starts[kinds[index]] + draw_below(stream, ends[kinds[index]] - starts[kinds[index]])


@inlined
def _next_case(stream: Stream, order: Ints, step: int) -> int:
    other = step + draw_below(stream, len(order) - step)
    order[step], order[other] = order[other], order[step]
    return int(order[step])


@kernel
def _by_bits(stream: Stream, failures: WordTable, winners: Ints) -> None:
    kinds, words = failures.shape
    one = np.uint64(1)
    # For each case that tells members apart, the set of those that fail it.
    telling = np.zeros(words, np.uint64)
    failing = np.zeros((64 * words, (kinds + 63) >> 6), np.uint64)
    for kind in range(kinds):
        for word in range(words):
            bits = failures[kind, word]
            telling[word] |= bits ^ failures[0, word]
            while bits:
                failing[64 * word + lowest_one(bits), kind >> 6] |= one << np.uint64(kind & 63)
                bits &= bits - one
    order = np.empty(64 * words, np.int32)
    cases = 0
    for case in range(64 * words):
        order[cases] = case
        cases += count_ones(telling[case >> 6] >> np.uint64(case & 63) & one)
    order = order[:cases]
    pool = np.empty(failing.shape[1], np.uint64)
    for index in range(len(winners)):
        for word in range(len(pool)):
            pool[word] = ~np.uint64(0) >> np.uint64(max(0, 64 * (word + 1) - kinds))
        left = kinds
        step = 0
        while left > 2 and step < cases:
            row = np.uint64(_next_case(stream, order, step))
            passing = 0
            step += 1
            for word in range(len(pool)):
                passing += count_ones(pool[word] & ~failing[row, word])
            if 0 < passing < left:
                left = passing
                for word in range(len(pool)):
                    pool[word] &= ~failing[row, word]
        skip = draw_below(stream, left)
        winner = rival = -1
        for word in range(len(pool)):
            bits = pool[word]
            while bits:
                kind = 64 * word + lowest_one(bits)
                if skip == 0:
                    winner = kind
                    rival = rival
                else:
                    winner = winner
                    rival = kind
                bits &= bits - one
                skip -= 1
        if left == 2:
            # Of two, the first case that parts them decides, and each such case is as likely to come first.
            mine = theirs = 0
            for word in range(words):
                mine += count_ones(failures[rival, word] & ~failures[winner, word])
                theirs += count_ones(failures[winner, word] & ~failures[rival, word])
            if draw_below(stream, mine + theirs) < theirs:
                winner = rival
        winners[index] = winner


@inlined
def _keep_best(errors: Floats, margin: float, pool: Ints, count: int) -> int:
    """Leave at the start of the pool those of its first `count` that are best on one case. Return how many."""
    least = np.inf
    for place in range(count):
        least = min(least, errors[pool[place]])
    kept = 0
    for place in range(count):
        pool[kept] = pool[place]
        kept += errors[pool[place]] <= least + margin
    return kept


@kernel
def _by_errors(stream: Stream, errors: FloatTable, margins: Floats, winners: Ints) -> None:
    """`errors` has a row per case."""
    cases, kinds = errors.shape
    order = np.empty(cases, np.int32)
    pool = np.empty(kinds, np.int32)
    for case in range(cases):
        order[case] = case
    # The first case of a selection costs the most, and always leaves the same members, so those are kept.
    elites = np.empty((cases, kinds), np.int32)
    elite_counts = np.zeros(cases, np.int32)
    for kind in range(kinds):
        pool[kind] = kind
    for index in range(len(winners)):
        left = kinds
        if kinds > 1 and cases:
            case = _next_case(stream, order, 0)
            if not elite_counts[case]:
                for kind in range(kinds):
                    elites[case, kind] = kind
                elite_counts[case] = _keep_best(errors[case], margins[case], elites[case], kinds)
            left = elite_counts[case]
            for place in range(left):
                pool[place] = elites[case, place]
        step = 1
        while left > 1 and step < cases:
            case = _next_case(stream, order, step)
            step += 1
            left = _keep_best(errors[case], margins[case], pool, left)
        winners[index] = pool[draw_below(stream, left)]
