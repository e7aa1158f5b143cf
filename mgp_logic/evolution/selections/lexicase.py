"""Lexicase selection: keep the members that are best on one random case after another."""

from dataclasses import dataclass
from typing import cast

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints, WordTable
from mgp_logic.compiled.bits import count_ones, lowest_one
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.evolution.strategies import PopulationView, Selection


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
    members, stream = population.members, population.stream
    usable = np.flatnonzero(members["fitness"] > -np.inf)
    usable = usable if len(usable) else np.arange(len(members))
    # Members that behave alike pass and fail together, so one of each kind is enough.
    order = usable[np.lexsort((members["size"][usable], members["behaviour"][usable]))]
    behaviours = members["behaviour"][order]
    starts = np.flatnonzero(np.concatenate(([True], behaviours[1:] != behaviours[:-1])))
    cases = population.cases(members[order[starts]])
    kinds = np.empty(count, np.int32)
    if cases.dtype == np.uint64:
        _by_bits(stream, cast(WordTable, cases), kinds)
    else:
        errors = np.ascontiguousarray(
            np.nan_to_num(cases.T, nan=1e300, posinf=1e300, neginf=-1e300), np.float64
        )
        _by_errors(stream, errors, _deviations(errors) if epsilon else np.zeros(len(errors)), kinds)
    ends = np.append(starts[1:], len(order))
    if prefer_small:
        sizes = members["size"][order]
        ends = starts + np.add.reduceat(sizes == np.repeat(sizes[starts], ends - starts), starts, dtype=int)
    _pick_within(stream, starts.astype(np.int32), ends.astype(np.int32), kinds)
    return order[kinds].astype(np.int32)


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
    order, cases = np.empty(64 * words, np.int32), 0
    for case in range(64 * words):
        order[cases] = case
        cases += count_ones(telling[case >> 6] >> np.uint64(case & 63) & one)
    order = order[:cases]
    pool = np.empty(failing.shape[1], np.uint64)
    for index in range(len(winners)):
        for word in range(len(pool)):
            pool[word] = ~np.uint64(0) >> np.uint64(max(0, 64 * (word + 1) - kinds))
        left, step = kinds, 0
        while left > 2 and step < cases:
            row, passing = np.uint64(_next_case(stream, order, step)), 0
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
                winner, rival = (kind, rival) if skip == 0 else (winner, kind)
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


@kernel
def _by_errors(stream: Stream, errors: FloatTable, margins: Floats, winners: Ints) -> None:
    """`errors` has a row per case."""
    cases, kinds = errors.shape
    order, pool = np.empty(cases, np.int32), np.empty(kinds, np.int32)
    for case in range(cases):
        order[case] = case
    for index in range(len(winners)):
        for kind in range(kinds):
            pool[kind] = kind
        left, step = kinds, 0
        while left > 1 and step < cases:
            case, least, kept = _next_case(stream, order, step), np.inf, 0
            step += 1
            for place in range(left):
                least = min(least, errors[case, pool[place]])
            for place in range(left):
                pool[kept] = pool[place]
                kept += errors[case, pool[place]] <= least + margins[case]
            left = kept
        winners[index] = pool[draw_below(stream, left)]
