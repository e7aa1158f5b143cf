"""Macros, rewrite rules and templates as primitives. A rewrite acts at the cursor, which stays there."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mgp_logic.compiled.arrays import IntTable
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.logic.holes import HOLES, REWRITE, VARIABLES
from mgp_logic.logic.rules import MAX_RULE_SIZE, Macro, Rewrite, Rules
from mgp_logic.operators.cursors import MachineState, focus_of
from mgp_logic.operators.interpreter import QUOTE
from mgp_logic.operators.outcomes import FAILED, OVER_BUDGET
from mgp_logic.operators.rewriting import (
    FIRST_VARIABLE,
    HOLE_SLOTS,
    VARIABLE,
    Rewriter,
    any_match,
    code_of_symbol,
    matches,
    missing_symbols,
    put_template,
    smallest_match,
)
from mgp_logic.operators.vocabulary import (
    Expansion,
    Instruction,
    MissingSymbol,
    Primitive,
    Target,
    family,
    plugin,
)
from mgp_logic.terms.store import arity_of, child_of, size_of, symbol_of
from mgp_logic.terms.term import Symbol

_NO_CODE = -1


class QuotedRewriter(Rewriter):
    """Its one rule is the pattern and the template that the running operator holds."""

    translation: IntTable  # the code of each symbol of the operators' store

    def __init__(self, target: Target):
        super().__init__((), target)
        self.codes = np.zeros((MAX_RULE_SIZE, 2), np.int32)
        self.values = np.zeros(MAX_RULE_SIZE)
        self.spans = np.zeros((1, 3), np.int32)
        self.translation = np.array([_translate(each, target) for each in target.operator_symbols], np.int32)


def _translate(symbol: Symbol, target: Target) -> tuple[int, int]:
    if not symbol.arity and symbol.name in HOLES:
        return HOLES[symbol.name], HOLE_SLOTS[symbol.name]
    if not symbol.arity and symbol.name in VARIABLES:
        return VARIABLE, FIRST_VARIABLE + list(VARIABLES).index(symbol.name)
    return (code_of_symbol(symbol, target) or (_NO_CODE, 0))[:2]


@kernel
def _encode(machine: MachineState, rewriter: QuotedRewriter, side: int, start: int) -> int:
    """Write a side's codes from `start` on, and return where they end, or -1 if a symbol has no code."""
    store = machine.operator_store
    pending = rewriter.nodes
    height = 1
    pending[0] = side
    while height:
        height -= 1
        node = pending[height]
        symbol = symbol_of(store, node)
        if rewriter.translation[symbol, 0] == _NO_CODE:
            return -1
        rewriter.codes[start, 0] = rewriter.translation[symbol, 0]
        rewriter.codes[start, 1] = rewriter.translation[symbol, 1]
        start += 1
        for place in range(arity_of(store, node) - 1, -1, -1):
            pending[height] = child_of(store, node, place)
            height += 1
    return start


@callback
def _rewrite_quoted(machine: MachineState, rewriter: QuotedRewriter, _argument: int) -> int:
    store = machine.operator_store
    spans = rewriter.spans
    pattern = child_of(store, machine.quoted, 1)
    template = child_of(store, machine.quoted, 2)
    if size_of(store, pattern) + size_of(store, template) > MAX_RULE_SIZE:
        return OVER_BUDGET
    spans[0, 1] = _encode(machine, rewriter, pattern, 0)
    if spans[0, 1] < 0 or not matches(machine, rewriter, 0, focus_of(machine, 0)):
        return FAILED
    spans[0, 2] = _encode(machine, rewriter, template, spans[0, 1])
    if spans[0, 2] < 0:
        return FAILED
    return put_template(machine, rewriter, 0)


@callback
def rewrite_at_cursor(machine: MachineState, rewriter: Rewriter, _argument: int) -> int:
    rule = any_match(machine, rewriter, focus_of(machine, 0))
    if rule < 0 or not matches(machine, rewriter, rule, focus_of(machine, 0)):
        return FAILED
    return put_template(machine, rewriter, rule)


@callback
def shrink_at_cursor(machine: MachineState, rewriter: Rewriter, _argument: int) -> int:
    rule = smallest_match(machine, rewriter, focus_of(machine, 0))
    if rule < 0 or not matches(machine, rewriter, rule, focus_of(machine, 0)):
        return 0
    return put_template(machine, rewriter, rule)


def _bind_macro(macro: Macro, _: Target) -> Expansion:
    return Expansion(macro.parameters, macro.body)


def _bind_rewrite(rule: Rewrite, target: Target) -> list[Instruction]:
    missing = missing_symbols(rule, target)
    if missing:
        raise MissingSymbol(
            f"the rewrite {rule.name!r} needs {', '.join(missing)}, which the target's language lacks; "
            "add to its functions, or drop the rewrite from the grammar"
        )
    return plugin(rewrite_at_cursor, Rewriter([rule], target))


def _bind_quoted(target: Target) -> list[Instruction]:
    return [Instruction(QUOTE, 1), *plugin(_rewrite_quoted, QuotedRewriter(target))]


@family
def _rule_primitives(rules: Rules) -> Iterator[Primitive]:
    for macro in rules.macros:
        yield Primitive(macro.name, len(macro.parameters), partial(_bind_macro, macro))
    for rule in rules.rewrites:
        yield Primitive(rule.name, 1, partial(_bind_rewrite, rule), f"rewrite it by the rule {rule.name}")
    yield Primitive(
        REWRITE.name, REWRITE.arity, _bind_quoted, "rewrite it from {1} to {2}", ("pair", "quoted", "quoted")
    )
