"""Choosing a library: the templates with which the solutions can be written in the fewest nodes."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgp_logic.logic.holes import TEMPLATE_SYMBOLS
from mgp_logic.terms.term import Symbol, Term

# By the name of each hole, what stands in its place.
Filling = dict[str, Term]


class Match(NamedTuple):
    solution: int
    node: int
    filling: Filling


class Corpus:
    """Solutions, in each of which equal parts are one node. A node comes after its children."""

    def __init__(self, trees: Sequence[Term]):
        self.parts = [list(dict.fromkeys(tree.subterms())) for tree in trees]
        self._numbers = [{part: number for number, part in enumerate(parts)} for parts in self.parts]
        # For each node, the ways to write it: each is one symbol or template, and these other nodes.
        self._ways = [
            [[[numbers[child] for child in part.children]] for part in numbers] for numbers in self._numbers
        ]
        self._lengths = [_length(ways) for ways in self._ways]
        self._repeats = [_repeats(ways) for ways in self._ways]
        self._by_symbol: dict[Symbol, list[tuple[int, int]]] = defaultdict(list)
        for solution, parts in enumerate(self.parts):
            for node, part in enumerate(parts):
                self._by_symbol[part.symbol].append((solution, node))

    def matches(self, template: Term) -> list[Match]:
        found = []
        for solution, node in self._by_symbol.get(template.symbol, ()):
            filling: Filling = {}
            if _fits(template, self.parts[solution][node], filling):
                found.append(Match(solution, node, filling))
        return found

    def most_saving(self, matches: Sequence[Match]) -> int:
        """What a template with these matches would save if none of them overlapped."""
        total = 0
        for solution, node, filling in matches:
            saved = self.parts[solution][node].size - 1 - sum(part.size for part in filling.values())
            total += saved * self._repeats[solution][node]
        return total

    def saving(self, matches: Sequence[Match]) -> int:
        """The nodes that it saves, beside the templates so far."""
        return sum(self._lengths[solution] - _length(ways) for solution, ways in self._with(matches).items())

    def adopt(self, matches: Sequence[Match]) -> None:
        for solution, ways in self._with(matches).items():
            self._ways[solution] = ways
            self._lengths[solution] = _length(ways)

    def _with(self, matches: Sequence[Match]) -> dict[int, list[list[list[int]]]]:
        changed = {solution: list(self._ways[solution]) for solution, _, _ in matches}
        for solution, node, filling in matches:
            arguments = [self._numbers[solution][part] for part in filling.values()]
            changed[solution][node] = [*changed[solution][node], arguments]
        return changed


def _repeats(ways: Sequence[Sequence[Sequence[int]]]) -> list[int]:
    """How often each node occurs in its tree."""
    counts = [0] * (len(ways) - 1) + [1]
    for node in reversed(range(len(ways))):
        for child in ways[node][0]:
            counts[child] += counts[node]
    return counts


def _length(ways: Sequence[Sequence[Sequence[int]]]) -> int:
    lengths: list[int] = []
    for options in ways:
        lengths.append(1 + min(sum(lengths[node] for node in option) for option in options))
    return lengths[-1]


def _fits(template: Term, part: Term, filling: Filling) -> bool:
    if template.symbol in TEMPLATE_SYMBOLS:
        return filling.setdefault(template.name, part) == part
    if template.name != part.name or len(template.children) != len(part.children):
        return False
    return all(_fits(*pair, filling) for pair in zip(template.children, part.children, strict=True))


def most_compressing(
    corpus: Corpus, candidates: Iterable[Term], count: int, node_price: float
) -> dict[Term, list[Match]]:
    """Choose greedily. A saving is costly to work out, so that is done only for the most promising template."""
    templates = list(candidates)
    matches = [corpus.matches(template) for template in templates]
    prices = [node_price * template.size for template in templates]
    queue = [(prices[number] - corpus.most_saving(each), number) for number, each in enumerate(matches)]
    heapq.heapify(queue)
    chosen: dict[Term, list[Match]] = {}
    while queue and queue[0][0] < 0 and len(chosen) < count:
        _, number = heapq.heappop(queue)
        change = prices[number] - corpus.saving(matches[number])
        if queue and change > queue[0][0]:
            heapq.heappush(queue, (change, number))
        elif change < 0:
            corpus.adopt(matches[number])
            chosen[templates[number]] = matches[number]
    return chosen
