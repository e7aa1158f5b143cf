"""Operators as `mate` and `mutate` functions for DEAP's `PrimitiveTree`. DEAP itself is never imported."""

import random
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.graph import share_of
from mgp_logic.evolution.populations import FixedOperators, Population
from mgp_logic.evolution.setup_files import load_setup
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.languages.syntax import CONSTANT
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.machine import Machine
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Term

_RECLAIM_AT = 50_000


class DeapOperators:
    """Tree operators for the individuals of a DEAP primitive set, typed or not.

    `operators` is an operator's text, a list or a dictionary of weights, `FixedOperators`, or a set-up (a
    graph or a .toml file, such as training writes). A child that is ill-typed or past `max_depth` is its
    parent again. Like DEAP's own operators, these draw from `random` and change their arguments in place.
    """

    def __init__(self, operators: Any, pset: Any, *, max_depth: int = 17, max_size: int = 10_000):
        if not all(hasattr(pset, part) for part in ("primitives", "terminals", "ret")):
            raise InputError(f"pset must be a DEAP PrimitiveSet, not a {type(pset).__name__}")
        if not 0 <= max_depth <= 10_000 or not 1 <= max_size <= 1_000_000:
            raise InputError("max_depth is from 0 to 10,000, and max_size from 1 to 1,000,000")
        self._arguments = operators, pset, max_depth, max_size
        self._pset = _PrimitiveSet(pset)
        # The valued symbol gives nodes a payload, which says what a leaf was in DEAP.
        self._store = store = Store([*self._pset.language.symbols, CONSTANT])
        self._numbers = {symbol.name: number for symbol, number in store.numbers.items()}
        weights, rules = _portfolio(operators)
        symbols = {part.symbol for operator in weights for part in operator.subterms()}
        language, operator_store = self._pset.language, Store(symbols)
        target = Target(language, Grammar(language, store, 4), max_depth, max_size)
        self._machine = Machine(operator_store, symbols, Vocabulary(rules), target, Stream(0))
        self._roots, self._weights = [operator_store.add(each) for each in weights], list(weights.values())

    def mate(self, first: Any, second: Any) -> tuple[Any, Any]:
        """An operator drawn by weight is applied to the pair, and then to the pair reversed."""
        self._vary([first, second])
        return first, second

    def mutate(self, individual: Any) -> tuple[Any]:
        """The individual is both parents."""
        self._vary([individual])
        return (individual,)

    def _vary(self, individuals: list[Any]) -> None:
        if self._store.count > _RECLAIM_AT:
            self._store.reclaim(np.empty(0, np.int32))
        leaves: list[Any] = [None]
        parents = np.array([self._copy_in(each, leaves) for each in individuals], np.int32)
        operators = np.array(random.choices(self._roots, self._weights) * len(parents), np.int32)
        self._machine.state.stream.state = random.getrandbits(64)
        children = self._machine.apply(operators, parents, parents[::-1].copy()).children
        for individual, child in zip(individuals, children.tolist(), strict=True):
            individual[0 : len(individual)] = self._copy_out(child, leaves)

    def _copy_in(self, individual: Any, leaves: list[Any]) -> int:
        store, width = self._store, self._store.children.shape[1]
        stack: list[int] = []
        symbols, children, payloads = [], [], []
        for number, node in enumerate(reversed(individual), store.count):
            symbols.append(self._numbers[self._pset.name_of(node)])
            children.append([stack.pop() for _ in range(node.arity)] + [NONE] * (width - node.arity))
            payloads.append(0 if node.arity else len(leaves))
            if not node.arity:
                leaves.append(node)
            stack.append(number)
        store.extend(
            np.array(symbols, np.int32), np.array(children, np.int32), np.array(payloads, np.float64)
        )
        return stack[0]

    def _copy_out(self, root: int, leaves: list[Any]) -> list[Any]:
        store, nodes, pending = self._store, [], [root]
        symbols, children, payloads = store.nodes["symbol"], store.children, store.payloads
        while pending:
            node = pending.pop()
            name, arity, _ = store.symbols[symbols.item(node)]
            if arity:
                nodes.append(self._pset.nodes[name])
                pending += children[node, arity - 1 :: -1].tolist()
            else:
                leaf = leaves[int(payloads.item(node))] or self._pset.nodes[name]
                # An ephemeral constant is a class, and draws its value when it is called.
                nodes.append(leaf() if isinstance(leaf, type) else leaf)
        return nodes

    def __reduce__(self) -> Any:
        return _restored, self._arguments


def _restored(operators: Any, pset: Any, max_depth: int, max_size: int) -> DeapOperators:
    return DeapOperators(operators, pset, max_depth=max_depth, max_size=max_size)


class _PrimitiveSet:
    """A primitive set as a language, with a sort per type."""

    def __init__(self, pset: Any):
        self.types = list(dict.fromkeys([pset.ret, *pset.primitives, *pset.terminals]))
        self.nodes: dict[str, Any] = {}
        self._names: dict[tuple[str, int, type], str] = {}
        lines = ["?start: t0", '%ignore " "']
        for sort, kind in enumerate(self.types):
            listed = [*pset.primitives.get(kind, ()), *pset.terminals.get(kind, ())]
            # A leaf that is not in the set, as `from_string` makes of a number, is accepted and never drawn.
            others = [f"other{at}" for at, each in enumerate(self.types) if issubclass(each, kind)]
            lines.append(f"?t{sort}: {' | '.join([*map(self._alternative, listed), *others])}")
            lines.append(f'other{sort}.0: "other{sort}"')
        self.language = Language.from_text("\n".join(lines), "the primitive set")

    def _alternative(self, node: Any) -> str:
        arguments = getattr(node, "args", ())
        name = self._names.setdefault((node.name, len(arguments), node.ret), f"node{len(self._names)}")
        self.nodes[name] = node
        below = ' "," '.join(f"t{self.types.index(kind)}" for kind in arguments)
        return f'"{name}" "(" {below} ")" -> {name}' if below else f'"{name}" -> {name}'

    def name_of(self, node: Any) -> str:
        if name := self._names.get((node.name, node.arity, node.ret)):
            return name
        kinds = [kind for kind in node.ret.__mro__ if kind in self.types]
        if node.arity or not kinds:
            raise InputError(f"the individual holds {node.name!r}, which is not in the primitive set")
        return f"other{self.types.index(kinds[0])}"


def _portfolio(operators: Any) -> tuple[dict[Term, float], Rules]:
    """The operators' weights, and the rules that they need. Of a set-up, those that act on its formulas."""
    if isinstance(operators, Path) or (isinstance(operators, str) and operators.lower().endswith(".toml")):
        operators = load_setup(operators)
    if isinstance(operators, nx.DiGraph):
        edges = operators.edges(data=True)
        sources = [
            (source, share_of(data)) for source, target, data in edges if isinstance(target, Population)
        ]
    else:
        sources = [
            (operators if isinstance(operators, FixedOperators) else FixedOperators("DEAP", operators), 1)
        ]
    weights: dict[Term, float] = {}
    for source, share in sources:
        own = source.operators if isinstance(source, FixedOperators) else dict.fromkeys(source.seeds, 1.0)
        if not own or any(map(callable, own)):
            raise InputError(
                f"{source.name!r} must list its operators as text; train the set-up, or name them"
            )
        for operator, weight in own.items():
            term = parse_operator(operator, source.grammar)
            weights[term] = weights.get(term, 0) + share * weight / sum(own.values())
    return weights, Rules.load([source.rules for source, _ in sources])
