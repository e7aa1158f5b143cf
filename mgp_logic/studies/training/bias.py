"""Learning a syntax bias: how often solutions have each symbol in each place, as a Lark grammar."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mgp_logic.languages.bias import ANY_INPUT, OTHER_LEAF
from mgp_logic.languages.language import Language
from mgp_logic.languages.leaves import find_leaf
from mgp_logic.studies.training.labels import Labels, Solution
from mgp_logic.terms.names import spelt_out, take_name
from mgp_logic.terms.term import Symbol, Term

# The weights that the file uses. The least keeps every tree within reach.
SCALE = (1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100)
_HEADING = """\
// A syntax bias: the weights by which the nodes of new trees are drawn, place by place.
// The rule f_2 is the second argument of f. In it, w30{g} gives g the weight 30, and w0{g} would forbid it.
// The last lines define the weights. To use another, such as w40, add a line for it there.
// Each input that is not named has the weight of any_input, and each other leaf that of other_leaf.
// A symbol that a rule leaves out keeps its usual share."""


class Place(NamedTuple):
    parent: Symbol | None = None
    argument: int = 0


class Choice(NamedTuple):
    """What a solution has in one place, and how many symbols of each label its language offers there."""

    chosen: Symbol
    offered: Counter[Symbol]


def bias_text(labels: Labels, solutions: Sequence[Solution], smoothing: float) -> str:
    """`smoothing` is the number of nodes that a place must have had before they count as much as the usual weights."""
    tally = _ChoiceTally(labels, solutions)
    everything = [choice for choices in tally.choices.values() for choice in choices]
    offered = dict.fromkeys(symbol for choice in everything for symbol in choice.offered)
    overall = updated_weights(dict.fromkeys(offered, 1.0), everything, smoothing * len(offered) / 2)
    by_place = {}
    for place, choices in tally.choices.items():
        prior = _with_constants_together(overall, choices, smoothing)
        by_place[place] = updated_weights(prior, choices, smoothing)
    return _as_lark(overall, by_place)


def updated_weights(
    prior: Mapping[Symbol, float], choices: Sequence[Choice], smoothing: float
) -> dict[Symbol, float]:
    """Each weight times how much more often its symbol was chosen than the weights predict, where it was on offer."""
    chosen = Counter(choice.chosen for choice in choices)
    expected: dict[Symbol, float] = defaultdict(float)
    occasions: Counter[Symbol] = Counter()
    for choice in choices:
        total = sum(prior[symbol] * count for symbol, count in choice.offered.items())
        for symbol, count in choice.offered.items():
            expected[symbol] += prior[symbol] * count / total
            occasions[symbol] += 1
    weights = {}
    for symbol, expectation in expected.items():
        assumed = smoothing * expectation / occasions[symbol]
        weights[symbol] = prior[symbol] * (chosen[symbol] + assumed) / (expectation + assumed)
    return weights


def _with_constants_together(
    overall: Mapping[Symbol, float], choices: Sequence[Choice], smoothing: float
) -> dict[Symbol, float]:
    """The weights, with those of the constants scaled to how often this place has any.

    A constant that few problems have has had few chances to show that it does not belong in a place.
    """
    constants = {symbol for symbol in overall if not symbol.arity and symbol.name != ANY_INPUT}
    chosen = sum(choice.chosen in constants for choice in choices)
    expected = 0.0
    for choice in choices:
        weights = {symbol: overall[symbol] * count for symbol, count in choice.offered.items()}
        expected += sum(weights[symbol] for symbol in weights if symbol in constants) / sum(weights.values())
    assumed = smoothing * expected / len(choices)
    if expected:
        factor = (chosen + assumed) / (expected + assumed)
    else:
        factor = 1.0
    return {symbol: weight * (factor if symbol in constants else 1) for symbol, weight in overall.items()}


class _ChoiceTally:
    def __init__(self, labels: Labels, solutions: Sequence[Solution]):
        self.labels = labels
        self.named = self._recurring_leaves(solutions)
        self.choices: dict[Place, list[Choice]] = defaultdict(list)
        solved = {solution.problem for solution in solutions}
        offers_by_problem = {problem: self._offers(labels.languages[problem]) for problem in solved}
        for solution in solutions:
            language = labels.languages[solution.problem]
            offers = offers_by_problem[solution.problem]
            placed = [(Place(), solution.tree)]
            # A part that is repeated was drawn once, and then copied.
            for part in dict.fromkeys(solution.tree.subterms()):
                placed += [(Place(part.symbol, number), child) for number, child in enumerate(part.children)]
            for place, part in placed:
                symbol = self._symbol_of(part, language)
                if symbol in offers[place]:
                    self.choices[place].append(Choice(symbol, offers[place]))

    def _recurring_leaves(self, solutions: Sequence[Solution]) -> list[str]:
        """The labels of the leaves that get weights of their own."""
        users: dict[str, set[int]] = defaultdict(set)
        for problem, tree, _ in solutions:
            language = self.labels.languages[problem]
            for leaf in (part for part in tree.subterms() if not part.children):
                label = self.labels.of_leaf(leaf, language)
                if leaf.symbol not in language.inputs.values() or self.labels.is_shared(label):
                    users[label].add(problem)
        needed = min(len({each.problem for each in solutions}), 2)
        return sorted(label for label, problems in users.items() if len(problems) >= needed)

    def _symbol_of(self, part: Term, language: Language) -> Symbol:
        if part.children:
            return part.symbol
        label = self.labels.of_leaf(part, language)
        if label in self.named:
            return Symbol(label, 0)
        return self._symbol_for(part.symbol, language)

    def _symbol_for(self, symbol: Symbol, language: Language) -> Symbol:
        if symbol.arity:
            return symbol
        label = self.labels.of_symbol(symbol, language)
        if label in self.named:
            return Symbol(label, 0)
        if symbol in language.inputs.values():
            return Symbol(ANY_INPUT, 0)
        return Symbol(OTHER_LEAF, 0)

    def _offers(self, language: Language) -> dict[Place, Counter[Symbol]]:
        sorts: dict[Place, set[str]] = defaultdict(set)
        sorts[Place()].add(language.start)
        for production in language.productions:
            for number, sort in enumerate(production.children):
                sorts[Place(production.symbol, number)].add(sort)
        leaves = {label: find_leaf(language, label) for label in self.named}
        offers = {}
        for place, wanted in sorts.items():
            symbols = dict.fromkeys(
                each.symbol for each in language.productions if each.sort in wanted and each.weight
            )
            offers[place] = Counter(self._symbol_for(symbol, language) for symbol in symbols)
            for label, leaf in leaves.items():
                if leaf and leaf.value is not None and leaf.symbol in symbols:
                    offers[place][Symbol(label, 0)] = 1
        return offers


def _as_lark(overall: Mapping[Symbol, float], by_place: Mapping[Place, Mapping[Symbol, float]]) -> str:
    taken = {"start", "whole_tree", "elsewhere", "rule", "input", "constant", "w0"}
    taken.update(f"w{weight}" for weight in SCALE)

    def free_name(wish: str) -> str:
        return take_name(spelt_out(wish), taken)

    symbols = sorted(overall, key=lambda symbol: (not symbol.arity, symbol))
    names = {symbol: free_name(symbol.name) for symbol in symbols}
    rules = {Place(): "whole_tree"}
    for place in sorted(by_place.keys() - {Place()}):
        assert place.parent
        rules[place] = free_name(f"{names[place.parent]}_{place.argument + 1}")
    lines = [_HEADING, "", "?start: whole_tree", ""]
    lines += [f"?{rule}: {_alternatives(by_place[place], names)}" for place, rule in rules.items()]
    if any(Place(symbol, number) not in rules for symbol in symbols for number in range(symbol.arity)):
        lines.append(f"?elsewhere: {_alternatives(overall, names)}")
    lines.append("")
    for symbol in symbols:
        text = json.dumps(symbol.name, ensure_ascii=False)
        if symbol.arity:
            below = [rules.get(Place(symbol, number), "elsewhere") for number in range(symbol.arity)]
            text += ' "(" ' + ' "," '.join(below) + ' ")"'
            if names[symbol] != symbol.name:
                text += f" -> {symbol.name}"
        lines.append(f"{names[symbol]}: {text}")
    lines += ["", *(f"?w{weight}{{rule}}.{weight}: rule" for weight in (0, *SCALE)), "", '%ignore " "']
    return "\n".join(lines) + "\n"


def _alternatives(weights: Mapping[Symbol, float], names: Mapping[Symbol, str]) -> str:
    unit = max(weights.values()) / SCALE[-1]
    texts = []
    for symbol in sorted(weights, key=lambda symbol: (-weights[symbol], symbol)):
        nearest = min(SCALE, key=lambda step: abs(math.log(step * unit / weights[symbol])))
        texts.append(f"w{nearest}{{{names[symbol]}}}")
    return " | ".join(texts)
