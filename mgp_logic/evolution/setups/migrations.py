"""What the nodes of older set-ups need in order to run today."""

import re
from collections.abc import Mapping
from typing import Any

from mgp_logic.evolution.setups.nodes import FixedOperators, Node, Operators

# Up to version 2 these were primitives of one argument, which changed no tree.
_MANNERS = frozenset(
    {
        "all_powers",
        "blindly",
        "briefly",
        "gently",
        "if_near",
        "in_one_place",
        "in_three_places",
        "in_two_places",
        "inputs_only",
        "outright",
        "thoroughly",
        "to_halves",
        "to_wholes",
        "widely",
    }
)
_GRAMMAR_OF_MANNERS = "numeric"


def node_from_version_2(node: Node, settings: Mapping[str, Any]) -> Node:
    """The node with a macro that does nothing for each manner that it names. It was made from `settings`."""
    if not isinstance(node, Operators | FixedOperators):
        return node
    written = _MANNERS & _called_in_texts(node)
    if written and settings.get("grammar") == _GRAMMAR_OF_MANNERS:
        node = node.replace(grammar=_grammar_that_reads(sorted(written)))
    symbols = [part.symbol for macro in node.rules.macros for part in macro.body.subterms()]
    if node.grammar is not None:
        symbols += node.grammar.symbols
    named = written | {symbol.name for symbol in symbols if symbol.arity == 1}
    missing = (named & _MANNERS) - {rule.name for rule in node.rules}
    if not missing:
        return node
    macros = "".join(f"{name}(x) = x\n" for name in sorted(missing))
    return node.replace(rules=[node.rules, macros])


def _called_in_texts(node: Operators | FixedOperators) -> set[str]:
    texts = node.seeds if isinstance(node, Operators) else node.operators
    return {name for text in texts for name in re.findall(r"(\w+)\s*\(", str(text))}


def _grammar_that_reads(names: list[str]) -> str:
    """The shipped grammar with these primitives, which it accepts but never draws."""
    lines = [f"%import {_GRAMMAR_OF_MANNERS}.op", "?start: op", f"%extend op: {' | '.join(names)}"]
    lines += [f'{name}.0: "{name}" "(" op ")"' for name in names]
    return "\n".join([*lines, r"%ignore /\s+/", ""])
