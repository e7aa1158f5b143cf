"""Primitives in plain Python, which the machine calls in the middle of an operator.

Such a function takes the subtrees at its arguments' cursors and then a numpy generator. What it returns takes
the place of the last of those subtrees, and None rejects the child.
"""

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Ints, Word
from mgp_logic.compiled.kernel import call, callback
from mgp_logic.compiled.python_calls import PythonEntry
from mgp_logic.compiled.random import draw_word
from mgp_logic.compiled.struct import Struct
from mgp_logic.errors import InputError
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.functions import call_on_trees
from mgp_logic.operators.outcomes import FAILED, OUTSIDE_GRAMMAR, OVER_BUDGET
from mgp_logic.operators.vocabulary import Meaning, Primitive, Target, family, plugin
from mgp_logic.terms.store import Store


class PythonCall(Struct):
    """A function, with room for its arguments and its result."""

    entry: int
    arguments: Ints
    seed: Word
    result: int

    def __init__(self, function: Callable[..., Any], arity: int, store: Store):
        self.function = function
        self.store = store
        self.arguments = np.zeros(arity, np.int32)
        self._generator = np.random.default_rng(0)
        self._state: Any = self._generator.bit_generator.state
        self._entry = PythonEntry(self._call, 1, FAILED)
        self.entry = self._entry.address

    @property
    def exception(self) -> BaseException | None:
        return self._entry.exception

    def _call(self, most_nodes: int) -> int:
        # Setting a generator's state is ten times as fast as making one.
        self._state["state"]["state"] = int(self.seed)
        self._generator.bit_generator.state = self._state
        tree = call_on_trees(self.function, self.store.terms(self.arguments), self._generator)
        if tree is None:
            return FAILED
        # The store has room for this many, and must not move while a kernel runs.
        parts = list(tree.subterms())
        if len(parts) > most_nodes:
            return OVER_BUDGET
        if any(part.symbol not in self.store.numbers for part in parts):
            return OUTSIDE_GRAMMAR
        self.result = self.store.add(tree)
        return 0


@callback
def _call_python(machine: MachineState, python: PythonCall, arity: int) -> int:
    sources = 0
    for place in range(arity):
        python.arguments[place] = focus_of(machine, arity - 1 - place)
        sources |= sources_of(machine, place)
    python.seed = draw_word(machine.stream)
    rejection = call(python.entry, (machine.budget,))
    if not rejection:
        give(machine, arity, python.result, frame_of(machine, 0) if arity else ROOT, sources)
    return rejection


def _bind(function: Callable[..., Any], arity: int, target: Target) -> Meaning:
    return plugin(_call_python, PythonCall(function, arity, target.store), arity)


def python_primitive(function: Callable[..., Any]) -> Primitive:
    name = getattr(function, "__name__", "")
    parameters = inspect.signature(function).parameters.values()
    count = sum(each.default is each.empty and each.kind <= each.POSITIONAL_OR_KEYWORD for each in parameters)
    if not name.isidentifier() or not count:
        raise InputError(
            f"{name or function!r} cannot be a primitive; write a named function of its subtrees and a "
            "generator, as in def mirror(subtree, generator)"
        )
    summary = (inspect.getdoc(function) or "").partition("\n")[0].rstrip(".")
    words = (summary[:1].lower() + summary[1:]).replace("{", "{{").replace("}", "}}")
    return Primitive(name, count - 1, functools.partial(_bind, function, count - 1), words)


@family
def _python_primitives(rules: Rules) -> Iterator[Primitive]:
    return map(python_primitive, rules.functions)
