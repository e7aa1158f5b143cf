"""Making the node of a production that has been drawn."""

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.languages.compiled import RECENT_NODES, Grammar
from mgp_logic.terms.store import NONE, digest_of, make_leaf, make_node, size_of, symbol_of

MAX_SHARED_SIZE = 7
BATCH_NODES = 1 << 18


@kernel
def draw_payload(grammar: Grammar, stream: Stream, symbol: int) -> float:
    """A new value for a constant."""
    kind = grammar.kinds[symbol]
    if kind["end"] > kind["first"]:
        return float(grammar.listed[kind["first"] + draw_below(stream, kind["end"] - kind["first"])])
    offset = (kind["high"] - kind["low"] + kind["step"]) * draw_fraction(stream)
    return float(
        min(kind["high"], kind["low"] + (offset // kind["step"] * kind["step"] if kind["step"] else offset))
    )


@inlined
def finish(grammar: Grammar, stream: Stream, production: int, children: Ints) -> int:
    """Make a production's node, or find a small one that is equal to it among those made lately.

    Remembered nodes may date from before the store was renumbered, so each is checked before use.
    """
    store = grammar.store
    at = np.uint64(production)
    symbol = int(grammar.symbols[at])
    if grammar.below[at, 0] < 0:
        if grammar.valued[at]:
            payload = grammar.payloads[at]
            if np.isnan(payload):
                payload = draw_payload(grammar, stream, symbol)
            return make_leaf(store, symbol, payload)
        leaf = int(grammar.leaves[at])
        if not (NONE < leaf < store.count and symbol_of(store, leaf) == symbol):
            grammar.leaves[at] = leaf = make_leaf(store, symbol, 0.0)
        return leaf
    node = make_node(store, symbol, children)
    if size_of(store, node) > MAX_SHARED_SIZE:
        return node
    digest = digest_of(store, node)
    slot = digest & np.uint64(RECENT_NODES - 1)
    twin = int(min(grammar.recent[slot], node))
    kept = twin if digest_of(store, twin) == digest else node
    grammar.recent[slot] = kept
    store.count = node + (kept == node)
    return kept
