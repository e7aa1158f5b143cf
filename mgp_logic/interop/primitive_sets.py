"""A DEAP primitive set as a language, and its individuals as trees in a store. DEAP itself is never imported."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.languages.constants import ANY_NUMBER, constant, values_given, values_of
from mgp_logic.languages.language import Language
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import CONSTANT, Syntax
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Symbol

_RECLAIM_AT = 50_000


def _is_ephemeral(node: Any) -> bool:
    """A set lists an ephemeral constant as a class, which draws its value when it is called."""
    return isinstance(node, type)


def _identity(node: Any) -> Hashable:
    return node.name, node.ret, tuple(getattr(node, "args", ()))


def _numeric_kind(name: str, ephemeral: Any) -> Symbol | None:
    """The constant that an ephemeral is, if its values are numbers."""

    def draw() -> float:
        value = ephemeral.func()
        if isinstance(value, bool) or not isinstance(value, int | float | np.number):
            raise TypeError
        return value  # type: ignore[return-value]

    try:
        return constant(name, values_given(name, draw, ANY_NUMBER))
    except InputError:
        return None


class PrimitiveSet:
    """Each type is a sort, and a node weighs as much as the number of times that it was added.

    A drawn ephemeral is a plain leaf, and gets its value from DEAP on the way out. One that comes in with a number
    is a constant of weight 0, which `nudge` can move. Any other leaf with a value of its own has a ticket as its
    payload, for which it gets its node back.
    """

    def __init__(self, pset: Any):
        if not all(hasattr(pset, part) for part in ("primitives", "terminals", "ret")):
            raise InputError(f"pset must be a DEAP PrimitiveSet, not a {type(pset).__name__}")
        self._sorts = {
            kind: f"type{number}"
            for number, kind in enumerate(dict.fromkeys([pset.ret, *pset.primitives, *pset.terminals]))
        }
        self._symbols: dict[Hashable, Symbol] = {}
        self._nodes: dict[Symbol, Any] = {}
        self._constants: dict[Symbol, Symbol] = {}
        productions = [each for kind in self._sorts for each in self._productions(pset, kind)]
        self.language = Language("the primitive set", Syntax("type0", {}, (), True), productions)
        # A store only has payloads if it has a valued symbol.
        self.store = Store({each.symbol for each in productions} | {CONSTANT})
        self._held: dict[tuple[int, float], Any] = {}

    def _productions(self, pset: Any, kind: type) -> list[Production]:
        listed = [*pset.primitives.get(kind, ()), *pset.terminals.get(kind, ())]
        weights = Counter(map(self._symbol, listed))
        weights.update({self._constants[each]: 0 for each in weights if each in self._constants})
        # A leaf that is not in the set, as `from_string` makes of a number, is accepted and never drawn.
        weights.update({self._stranger(each): 0 for each in self._sorts if issubclass(each, kind)})
        arguments = {symbol: getattr(self._nodes.get(symbol), "args", ()) for symbol in weights}
        return [
            Production(
                self._sorts[kind], symbol, tuple(self._sorts[each] for each in arguments[symbol]), weight
            )
            for symbol, weight in zip(weights, map(float, weights.values()), strict=True)
        ]

    def _stranger(self, kind: type) -> Symbol:
        return Symbol(f"a leaf of {self._sorts[kind]}", 0)

    def _symbol(self, node: Any) -> Symbol:
        """It has the name that DEAP prints, so that rules and templates can name it. `and_` is `and`."""
        if _identity(node) not in self._symbols:
            arity = len(getattr(node, "args", ()))
            if arity or _is_ephemeral(node):
                name = node.name
            else:
                name = node.format()
            symbol = Symbol(name.removesuffix("_") or name, arity)
            while symbol in self._nodes:
                symbol = Symbol(f"{symbol.name}_", arity)
            self._symbols[_identity(node)] = symbol
            self._nodes[symbol] = node
            if _is_ephemeral(node) and (kind := _numeric_kind(symbol.name, node)):
                self._constants[symbol] = kind
                self._nodes[kind] = node
        return self._symbols[_identity(node)]

    def forget(self) -> None:
        """Let go of the individuals that were copied in."""
        self._held.clear()
        if self.store.count > _RECLAIM_AT:
            self.store.reclaim(np.empty(0, np.int32))

    @property
    def has_tickets(self) -> bool:
        return any(not self.store.symbols[number].valued for number, _ in self._held)

    def _entry(self, node: Any) -> tuple[int, float]:
        """A node's symbol in the store, and its payload."""
        symbol = self._symbols.get(_identity(node))
        if symbol and (node.arity or self._nodes[symbol] == node):
            return self.store.numbers[symbol], 0.0
        if symbol is None:
            kinds = [kind for kind in node.ret.__mro__ if kind in self._sorts]
            if node.arity or not kinds:
                raise InputError(f"the individual holds {node.name!r}, which is not in the primitive set")
            symbol = self._stranger(kinds[0])
        kind = self._constants.get(symbol)
        if kind and node.value in values_of(kind):
            entry = self.store.numbers[kind], float(node.value)
        else:
            entry = self.store.numbers[symbol], 1.0 + len(self._held)
        self._held[entry] = node
        return entry

    def copy_in(self, individual: Any) -> int:
        """The root of the individual's copy in the store."""
        store = self.store
        width = self.store.children.shape[1]
        stack: list[int] = []
        entries = []
        children = []
        for number, node in enumerate(reversed(individual), store.count):
            entries.append(self._entry(node))
            children.append([stack.pop() for _ in range(node.arity)] + [NONE] * (width - node.arity))
            stack.append(number)
        symbols, payloads = zip(*entries, strict=True)
        store.extend(
            np.array(symbols, np.int32), np.array(children, np.int32), np.array(payloads, np.float64)
        )
        return stack[0]

    def copy_out(self, root: int) -> list[Any]:
        """A tree's nodes, in DEAP's prefix order."""
        store = self.store
        nodes = []
        pending = [root]
        numbers = store.nodes["symbol"]
        children = store.children
        payloads = store.payloads
        while pending:
            node = pending.pop()
            number = numbers.item(node)
            symbol = store.symbols[number]
            if symbol.arity:
                nodes.append(self._nodes[symbol])
                pending += children[node, symbol.arity - 1 :: -1].tolist()
            else:
                payload = payloads.item(node)
                nodes.append(self._held.get((number, payload)) or self._new_leaf(symbol, payload))
        return nodes

    def _new_leaf(self, symbol: Symbol, payload: float) -> Any:
        listed = self._nodes[symbol]
        if not symbol.valued:
            if _is_ephemeral(listed):
                return listed()
            return listed
        leaf = listed.__new__(listed)
        leaf.value = symbol.to_value(payload)
        return leaf
