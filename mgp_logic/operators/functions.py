"""Python functions as operators. Their children are judged by the machine, like any other."""

from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs
from mgp_logic.errors import FitnessError
from mgp_logic.operators.interpreter import judge
from mgp_logic.operators.machine import Applications, Machine
from mgp_logic.operators.outcomes import FAILED, OUTSIDE_GRAMMAR, UNCHANGED
from mgp_logic.terms.term import Term


def call_on_trees(function: Any, trees: list[Term], generator: "np.random.Generator") -> Term | None:
    """Raises `FitnessError` if the function fails, or returns anything but a tree or None."""
    try:
        child = function(*trees, generator)
        if child is not None and not isinstance(child, Term):
            raise TypeError(f"it must return a Term or None, not {repr(child)[:100]}")
    except Exception as error:
        name = getattr(function, "__name__", function)
        given = " and ".join(map(repr, trees)) or "no tree"
        message = f"the operator {name} failed on {given}: {type(error).__name__}: {error}"
        raise FitnessError(message, trees[0] if trees else None) from error
    return child


def apply_function(
    machine: Machine, function: Any, places: Longs, firsts: Ints, seconds: Ints, made: Applications
) -> None:
    """Fill these places of `made` from `function(first, second, generator)`, which may return None to fail."""
    store = machine.target.store
    generator = machine.state.stream.generator()
    parents = store.terms(np.concatenate((firsts[places], seconds[places])))
    for place, first, second in zip(places.tolist(), parents, parents[len(places) :], strict=False):
        child = call_on_trees(function, [first, second], generator)
        if child is None or any(part.symbol not in store.numbers for part in child.subterms()):
            made.outcomes[place] = FAILED if child is None else OUTSIDE_GRAMMAR
            continue
        root = store.add(child)
        made.outcomes[place] = judge(machine.state, root, firsts[place], seconds[place])
        if made.outcomes[place] <= UNCHANGED:
            made.children[place] = root
            made.sources[place] = 3
