"""The store of immutable, shared trees that kernels work on.

Invariants:
- A node never changes, and only `_seal` makes one. Its children have smaller numbers than it has.
- Node 0 is `NONE`, of size 0 and depth -1. It fills unused child places, so loops need not know arities.
- Size and depth saturate. The digest depends on the tree alone, not on the store or on node numbers, and
  equal digests stand for equal trees. Equal trees may be different nodes: interning them costs a cache
  miss per node.
- Kernels never grow the store. Python calls `reserve` first.
- `reclaim` renumbers the nodes, so no choice may depend on their numbers.
"""

import hashlib
import weakref
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, Protocol

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Floats, Ints, IntTable, Layout, Word, Words
from mgp_logic.compiled.bits import float_bits, mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.errors import InputError
from mgp_logic.terms.term import Symbol, Term

NONE = 0
MAX_NODES = 250_000_000
SIZE_CEILING = 2**30
DEPTH_CEILING = 2**15 - 1
NODE = np.dtype([("digest", "u8"), ("size", "i4"), ("depth", "i2"), ("symbol", "u2")], align=True)
Nodes = Annotated[NDArray[np.void], Layout(NODE)]
_FIRST_FACTOR = np.uint64(0x9E3779B97F4A7C15)
_SECOND_FACTOR = np.uint64(0xD1342543DE82EF95)


def check_node_count(count: float) -> None:
    if count > MAX_NODES:
        raise InputError(
            f"the trees need more than {MAX_NODES:,} nodes; lower the population's size or depth"
        )


class NodeData(Protocol):
    """Something kept per node, outside the store."""

    def grown(self, capacity: int) -> None:
        """Make room for this many nodes."""

    def renumbered(self, survivors: Ints, old_count: int) -> None:
        """Node `survivors[n]` is now node `n`, and the rest are gone. `survivors` is ascending."""


class Store(Struct):
    nodes: Nodes
    children: IntTable
    payloads: Floats  # empty unless some symbol is valued
    arities: Ints
    salts: Words
    count: int

    def __init__(self, symbols: Iterable[Symbol]):
        self.symbols = tuple(sorted(set(symbols)))
        self.numbers = {symbol: number for number, symbol in enumerate(self.symbols)}
        self.arities = np.array([symbol.arity for symbol in self.symbols], np.int32)
        digests = b"".join(hashlib.sha256(repr(tuple(each)).encode()).digest()[:8] for each in self.symbols)
        self.salts = np.frombuffer(digests, "<u8").copy()
        self.nodes = np.array([(0, 0, -1, 0)], NODE)
        self.children = np.zeros((1, self.arities.max(initial=2)), np.int32)
        self.payloads = np.zeros(int(any(symbol.valued for symbol in self.symbols)))
        self.count = 1
        # Weak, so that no cycle keeps the arrays of a finished run alive.
        self._attached: weakref.WeakSet[NodeData] = weakref.WeakSet()

    def attach(self, data: NodeData) -> None:
        self._attached.add(data)
        data.grown(len(self.nodes))

    def reserve(self, room: int) -> None:
        """Make sure that this many more nodes fit."""
        if self.count + room <= len(self.nodes):
            return
        check_node_count(self.count + room)
        capacity = (self.count + room) * 3 // 2
        for name in ("nodes", "children", "payloads"):
            old = getattr(self, name)
            if len(old):
                # A node without a value leaves its payload unwritten, and stale memory must not be saved with it.
                new = np.zeros((capacity, *old.shape[1:]), old.dtype)
                new[: self.count] = old[: self.count]
                setattr(self, name, new)
        for data in self._attached:
            data.grown(capacity)

    def reclaim(self, roots: Ints) -> Ints:
        """Drop every node that the roots do not reach, and return the roots' new numbers."""
        old_count = self.count
        moved = roots.copy()
        moved_to, survivors = np.zeros((2, old_count), np.int32)
        _compact(self, moved, moved_to, survivors)
        for data in self._attached:
            data.renumbered(survivors[: self.count], old_count)
        return moved

    def add(self, term: Term) -> int:
        """Copy a term in. Its symbols must be the store's."""
        rows = term.to_rows()
        width = self.children.shape[1]
        first = self.count
        children = [[first + row for row in below] + [NONE] * (width - len(below)) for _, below, _ in rows]
        symbols = [self.numbers[Symbol(name, len(below), value is not None)] for name, below, value in rows]
        payloads = [
            0.0 if value is None else self.symbols[number].to_payload(value)
            for number, (_, _, value) in zip(symbols, rows, strict=True)
        ]
        self.extend(np.array(symbols, np.int32), np.array(children, np.int32), np.array(payloads, np.float64))
        return self.count - 1

    def extend(self, symbols: Ints, children: IntTable, payloads: Floats) -> None:
        """Append nodes, whose children are given by their numbers in the store."""
        self.reserve(len(symbols))
        _extend(self, symbols, children, payloads)

    def terms(self, roots: Sequence[int] | Ints, known: dict[int, Term] | None = None) -> list[Term]:
        """Copy trees out. `known` maps nodes to terms made earlier, and gains the new ones."""
        made = {} if known is None else known
        wanted = np.asarray(roots).tolist()
        missing: set[int] = set()
        frontier = wanted
        while frontier := [
            node for node in set(frontier) if node and node not in made and node not in missing
        ]:
            missing.update(frontier)
            frontier = self.children[frontier].ravel().tolist()
        self.make_terms(np.array(sorted(missing), np.int32), made)
        return [made[root] for root in wanted]

    def make_terms(self, nodes: Ints, terms: dict[int, Term]) -> None:
        """Add a term for each of these nodes, which ascend. Their children are among them, or in `terms`."""
        # This is most of the engine's time under a Python fitness, hence the cases and the direct call.
        symbols = self.symbols
        new = Term.__new__
        columns = nodes, self.nodes["symbol"][nodes], self.children[nodes, 0], self.children[nodes, 1]
        for node, symbol, first, second in zip(*(column.tolist() for column in columns), strict=True):
            name, arity, valued = symbols[symbol]
            if arity == 2:
                terms[node] = new(Term, name, (terms[first], terms[second]))
            elif arity == 1:
                terms[node] = new(Term, name, (terms[first],))
            elif arity:
                terms[node] = new(
                    Term, name, [terms[child] for child in self.children[node, :arity].tolist()]
                )
            else:
                if valued:
                    value = symbols[symbol].to_value(self.payloads.item(node))
                else:
                    value = None
                terms[node] = new(Term, name, (), value)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        used = slice(1, self.count)
        return {
            "symbols": self.nodes["symbol"][used],
            "children": self.children[used],
            "payloads": self.payloads[used],
        }

    def restore(self, arrays: dict[str, NDArray[Any]]) -> None:
        """Fill an empty store from a snapshot, with the same node numbers."""
        symbols = arrays["symbols"].astype(np.int32)
        payloads = arrays["payloads"]
        self.extend(symbols, arrays["children"], payloads if len(payloads) else np.zeros(len(symbols)))

    def term(self, root: int) -> Term:
        return self.terms([root])[0]


# Unsigned indices spare numba's check for negative ones, which shows in pointer chasing.
@inlined
def symbol_of(store: Store, node: int) -> int:
    return int(store.nodes[np.uint64(node)]["symbol"])


@inlined
def size_of(store: Store, node: int) -> int:
    return int(store.nodes[np.uint64(node)]["size"])


@inlined
def depth_of(store: Store, node: int) -> int:
    return int(store.nodes[np.uint64(node)]["depth"])


@inlined
def digest_of(store: Store, node: int) -> Word:
    return store.nodes[np.uint64(node)]["digest"]


@inlined
def arity_of(store: Store, node: int) -> int:
    return int(store.arities[symbol_of(store, node)])


@inlined
def child_of(store: Store, node: int, place: int) -> int:
    """`NONE` for a place that the node does not use. Places run up to `width_of(store)`, at least 2."""
    return int(store.children[np.uint64(node), np.uint64(place)])


@inlined
def width_of(store: Store) -> int:
    return int(store.children.shape[1])


@inlined
def room_in(store: Store) -> int:
    return len(store.nodes) - store.count


@inlined
def _seal(store: Store, symbol: int, salt: Word, first: int, second: int) -> int:
    """Finish the next node, whose children after the second are already written.

    Here and in other hot loops the first two places are spelt out: a loop of two turns costs more to set up
    than to run.
    """
    node = store.count
    store.children[np.uint64(node), 0] = first
    store.children[np.uint64(node), 1] = second
    size = 1 + size_of(store, first) + size_of(store, second)
    depth = max(depth_of(store, first), depth_of(store, second))
    digest = salt + digest_of(store, first) * _FIRST_FACTOR + digest_of(store, second) * _SECOND_FACTOR
    for place in range(2, width_of(store)):
        child = child_of(store, node, place)
        size += size_of(store, child)
        depth = max(depth, depth_of(store, child))
        if child:
            digest = mix(digest + np.uint64(place)) + digest_of(store, child)
    record = store.nodes[np.uint64(node)]
    record["digest"] = mix(digest)
    record["size"] = min(size, SIZE_CEILING)
    record["depth"] = min(depth + 1, DEPTH_CEILING)
    record["symbol"] = symbol
    store.count = node + 1
    return node


@inlined
def _clear_later_places(store: Store) -> None:
    for place in range(2, width_of(store)):
        store.children[store.count, place] = NONE


@inlined
def make_leaf(store: Store, symbol: int, payload: float) -> int:
    """The payload is 0 unless the symbol is valued."""
    _clear_later_places(store)
    if len(store.payloads):
        store.payloads[store.count] = payload
    return _seal(store, symbol, store.salts[symbol] ^ mix(float_bits(payload)), NONE, NONE)


@inlined
def make_node(store: Store, symbol: int, children: Ints) -> int:
    """A node over the first of these children, as many as the symbol takes: at least one."""
    arity = store.arities[symbol]
    for place in range(2, width_of(store)):
        store.children[store.count, place] = children[place] if place < arity else NONE
    return _seal(store, symbol, store.salts[symbol], children[0], children[1] if arity > 1 else NONE)


@inlined
def make_pair(store: Store, symbol: int, first: int, second: int) -> int:
    """A binary node, or a unary one if `second` is `NONE`."""
    _clear_later_places(store)
    return _seal(store, symbol, store.salts[symbol], first, second)


@inlined
def with_child(store: Store, parent: int, place: int, child: int) -> int:
    """A copy of the parent with one child replaced."""
    for other in range(2, width_of(store)):
        if other == place:
            store.children[store.count, other] = child
        else:
            store.children[store.count, other] = child_of(store, parent, other)
    first = child_of(store, parent, 0)
    second = child_of(store, parent, 1)
    symbol = symbol_of(store, parent)
    # Arithmetic in place of branches, which the processor would mispredict half the time.
    first += (child - first) * (place == 0)
    second += (child - second) * (place == 1)
    return _seal(store, symbol, store.salts[symbol], first, second)


@kernel
def _extend(store: Store, symbols: Ints, children: IntTable, payloads: Floats) -> None:
    for row in range(len(symbols)):
        if store.arities[symbols[row]]:
            make_node(store, symbols[row], children[row])
        else:
            make_leaf(store, symbols[row], payloads[row])


@kernel
def _compact(store: Store, roots: Ints, moved_to: Ints, survivors: Ints) -> None:
    """Mark, then slide. Children precede parents, so each is one sweep and needs no stack."""
    for root in roots:
        moved_to[root] = 1
    for node in range(store.count - 1, 0, -1):
        if moved_to[node]:
            for place in range(width_of(store)):
                moved_to[child_of(store, node, place)] = 1
    moved_to[NONE] = NONE
    count = 1
    for node in range(1, store.count):
        if moved_to[node]:
            moved_to[node] = count
            survivors[count] = node
            store.nodes[count] = store.nodes[node]
            for place in range(width_of(store)):
                store.children[count, place] = moved_to[child_of(store, node, place)]
            if len(store.payloads):
                store.payloads[count] = store.payloads[node]
            count += 1
    store.count = count
    for index in range(len(roots)):
        roots[index] = moved_to[roots[index]]
