"""Every tree of a small language."""

import graphlib
import itertools
import math
from collections import defaultdict

from mgp_logic.languages.productions import TreeGrammar
from mgp_logic.terms.term import Term


def all_trees(language: TreeGrammar, most: int) -> dict[Term, float] | None:
    """Each with the weight of its root times the chances of its parts, or None if there are more than `most`."""
    needs: dict[str, set[str]] = defaultdict(set)
    for production in language.productions:
        needs[production.sort].update(production.children)
    try:
        order = list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError:
        return None
    trees: dict[str, dict[Term, float]] = {sort: {} for sort in order}
    for sort in order:
        for production in (each for each in language.productions if each.sort == sort):
            below = [trees[child] for child in production.children]
            if production.symbol.valued or len(trees[sort]) + math.prod(map(len, below)) > most:
                return None
            total = math.prod(sum(each.values()) or 1 for each in below)
            for children in itertools.product(*below):
                weight = math.prod(map(dict.__getitem__, below, children))
                trees[sort][Term(production.symbol.name, children)] = production.weight * weight / total
    return trees[language.start]
