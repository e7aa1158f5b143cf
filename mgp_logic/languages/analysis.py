"""What a language favours, worked out exactly."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.compiled import START, tables_of
from mgp_logic.languages.display import table
from mgp_logic.languages.productions import Production, TreeGrammar
from mgp_logic.languages.syntax import productive, reachable
from mgp_logic.terms.term import Symbol

if TYPE_CHECKING:
    import pandas as pd

MAX_COUNT = 10**300
MAX_COUNTING_STEPS = 1_000_000
Counts = Counter[frozenset[str]]  # of trees, by the set of all the sorts that a tree has


def probabilities(language: TreeGrammar) -> list[float]:
    """Each production's chance within its sort, where depth is no constraint."""
    totals = dict.fromkeys(language.sorts, 0.0)
    for each in language.productions:
        totals[each.sort] += each.weight
    return [each.weight / (totals[each.sort] or 1) for each in language.productions]


def production_table(language: TreeGrammar) -> "pd.DataFrame":
    rows = zip(language.productions, probabilities(language), strict=True)
    return table(
        [
            {"sort": p.sort, "production": str(p), "weight": p.weight, "probability": chance}
            for p, chance in rows
        ]
    )


def expected_counts(language: TreeGrammar, method: str, depth: int) -> dict[str, float]:
    """How often each primitive occurs in a drawn tree, on average. The sum is the expected size.

    >>> from mgp_logic import Language
    >>> expected_counts(Language.load("edmonds").only("subs", "up1", "bott1"), "full", 2)
    {'subs': 1.25, 'up1': 1.25, 'bott1': 2.25}
    """
    if method not in ("grow", "full"):
        raise InputError(unknown("method", method, ("grow", "full")))
    tables = tables_of(language, depth)
    odds = tables.odds[int(method == "full") :: 2]
    starts = tables.firsts[:-1]
    ends = tables.firsts[1:] - 1
    # The last entry takes what would go to children that a production does not have.
    arriving = np.zeros(len(starts) + 1)
    uses = np.zeros(len(tables.sorts))
    arriving[START] = 1
    for running in odds[::-1]:
        weights = np.diff(running, prepend=0)
        weights[starts] = running[starts]
        totals = running[ends][tables.sorts]
        drawn = arriving[tables.sorts] * weights / np.where(totals > 0, totals, 1)
        uses += drawn
        arriving[:] = 0
        np.add.at(arriving, tables.below, drawn[:, None])
    counts = dict.fromkeys((symbol.name for symbol in language.symbols), 0.0)
    for each, count in zip(language.productions, uses.tolist(), strict=True):
        counts[each.symbol.name] += count
    return counts


def tree_counts(language: TreeGrammar, depth: int) -> list[int]:
    """How many members have each depth from 0, drawn or not. A placeholder counts as one leaf.

    A tree with several derivations counts once. The list ends early where a count would pass 10**300, or
    where the sorts overlap in too many ways to tell.

    >>> from mgp_logic import Language
    >>> tree_counts(Language.load("edmonds"), 2)
    [2, 12, 240]
    """
    by_symbol: dict[Symbol, list[Production]] = {}
    for each in language.productions:
        by_symbol.setdefault(each.symbol, []).append(each)
    within: Counts = Counter()
    counts: list[int] = []
    steps = 0
    for _ in range(depth + 1):
        deeper: Counts = Counter()
        for symbol, options in by_symbol.items():
            # Trees in the making, by the productions that their children so far leave possible.
            partial = Counter({tuple(options): 1})
            for place in range(symbol.arity):
                steps += sum(map(len, partial)) * len(within)
                if steps > MAX_COUNTING_STEPS:
                    return counts
                earlier = partial
                partial = Counter()
                for possible, ways in earlier.items():
                    for sorts, trees in within.items():
                        left = tuple(each for each in possible if each.children[place] in sorts)
                        if left:
                            partial[left] += ways * trees
            for possible, ways in partial.items():
                deeper[frozenset(each.sort for each in possible)] += ways
        within = deeper
        if within.total() > MAX_COUNT:
            break
        counts.append(sum(trees for sorts, trees in within.items() if language.start in sorts) - sum(counts))
    return counts


def undrawn(language: TreeGrammar) -> list[Production]:
    """The productions that no draw can use, at any depth, because of weights of 0."""
    weighted = [each for each in language.productions if each.weight]
    finite = productive((each.sort, each.children) for each in weighted)
    usable: dict[str, list[Production]] = {sort: [] for sort in language.sorts}
    for each in weighted:
        if finite.issuperset(each.children):
            usable[each.sort].append(each)
    drawn = {each for sort in reachable(language.start, usable) for each in usable[sort]}
    return [each for each in language.productions if each not in drawn]
