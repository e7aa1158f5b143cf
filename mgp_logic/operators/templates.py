"""Operator languages with templates: filling in the target's symbols, and reading an operator as a rule."""

import functools
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.errors import InputError
from mgp_logic.languages.language import Language
from mgp_logic.languages.leaves import find_leaf
from mgp_logic.logic.holes import HOLES, LEAF_MARK, REWRITE, TEMPLATE_SYMBOLS, VARIABLES, is_variable
from mgp_logic.logic.rules import Rewrite
from mgp_logic.terms.forest import nodes_under
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term

TARGET_FUNCTION = Symbol("target_function", 1)
TARGET_LEAF = Symbol("target_leaf", 0)


def quoted_symbol(symbol: Symbol) -> Symbol:
    """A template names a kind of constant, and no value."""
    return symbol._replace(valued=False)


def renamed(template: Term, names: Mapping[str, str]) -> Term:
    """The template with other names for some of its leaves."""

    def rename(part: Term, below: list[Term]) -> Term:
        return Term(part.name if below else names.get(part.name, part.name), below)

    return template.fold(rename)


class Quoter:
    """It copies formulas into the operators' store, as templates without holes."""

    def __init__(self, operators: Store, formulas: Store):
        self._operators = operators
        self._formulas = formulas
        self._symbols = np.array(
            [operators.numbers[quoted_symbol(each)] for each in formulas.symbols], np.int32
        )

    def quote(self, roots: Ints) -> Ints:
        nodes = nodes_under(self._formulas, roots)
        # Counted from here, a node's place among the nodes is the number that its copy gets.
        offset = self._operators.count - 1
        children = np.zeros((len(nodes) - 1, self._operators.children.shape[1]), np.int32)
        below = self._formulas.children[nodes[1:]]
        children[:, : below.shape[1]] = offset + np.searchsorted(nodes, below)
        symbols = self._symbols[self._formulas.nodes["symbol"][nodes[1:]]]
        self._operators.extend(symbols, children, np.zeros(len(symbols)))
        return (offset + np.searchsorted(nodes, roots)).astype(np.int32)


def check_quotable(formulas: Language, operators: Language, name: str) -> None:
    if REWRITE not in operators.symbols or not set(map(quoted_symbol, formulas.symbols)) <= set(
        operators.symbols
    ):
        raise InputError(
            f"formulas cannot supply second parents to {name!r}, whose language has no templates of them; "
            "give it the grammar templates, and an edge to those formulas"
        )


@functools.lru_cache(256)
def for_target(operators: Language, *targets: Language) -> Language:
    """The operator language with the target's symbols in place of its placeholders, at the target's weights."""
    if not {TARGET_FUNCTION, TARGET_LEAF}.intersection(operators.symbols):
        return operators
    weights: dict[Symbol, float] = defaultdict(float)
    for production in (each for target in targets for each in target.productions):
        weights[quoted_symbol(production.symbol)] += production.weight
    usable = {symbol: weight for symbol, weight in weights.items() if symbol not in TEMPLATE_SYMBOLS}
    return operators.with_symbols(
        {
            TARGET_FUNCTION: {symbol: weight for symbol, weight in usable.items() if symbol.arity},
            TARGET_LEAF: {symbol: weight for symbol, weight in usable.items() if not symbol.arity},
        }
    )


def rule_of(operator: Term, name: str) -> Rewrite:
    """The rule that `rewrite(place, pattern, template)` applies at its place."""
    assert operator.symbol == REWRITE

    def spell(part: Term, below: list[Term]) -> Term:
        if below or part.name in HOLES:
            return Term(part.name, below)
        return Term(VARIABLES.get(part.name, part.name + LEAF_MARK))

    _, pattern, template = operator.children
    return Rewrite(name, pattern.fold(spell), template.fold(spell), sound=False)


def operators_of(rule: Rewrite, formulas: Language) -> list[Term]:
    """The rule as an operator at the root and one at any node. A constant in it stands for any of its kind."""
    variables: dict[str, str] = {}

    def spell(part: Term, below: list[Term]) -> Term:
        if below or (part.name in HOLES and not rule.sound):
            return Term(part.name, below)
        if is_variable(part):
            return Term(variables.setdefault(part.name, f"tree{len(variables) + 1}"))
        labels = [part.name.removesuffix(LEAF_MARK)]
        if part.value is not None:
            labels = [str(part.value).removesuffix(".0"), str(part.value), part.name]
        for label in labels:
            leaf = find_leaf(formulas, label)
            if leaf:
                return Term(leaf.symbol.name)
        return Term(labels[0])

    sides = [rule.left.fold(spell), rule.right.fold(spell)]
    return [Term(REWRITE.name, [Term(place), *sides]) for place in ("bott1", "rand1")]
