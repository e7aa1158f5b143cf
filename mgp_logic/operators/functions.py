"""Python functions as operators. Their children are judged by the machine, like any other."""

from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs
from mgp_logic.errors import FitnessError, InputError
from mgp_logic.operators.interpreter import judge
from mgp_logic.operators.machine import Applications, Machine
from mgp_logic.operators.outcomes import FAILED, OUTSIDE_GRAMMAR, UNCHANGED
from mgp_logic.terms.term import Term


def apply_function(
    machine: Machine, function: Any, places: Longs, firsts: Ints, seconds: Ints, made: Applications
) -> None:
    """Fill these places of `made` from `function(first, second, generator)`, which may return None to fail."""
    store, generator = machine.target.store, machine.state.stream.generator()
    parents = store.terms(np.concatenate((firsts[places], seconds[places])))
    for place, first, second in zip(places.tolist(), parents, parents[len(places) :], strict=False):
        try:
            child = function(first, second, generator)
        except Exception as error:
            name, fault = getattr(function, "__name__", function), f"{type(error).__name__}: {error}"
            raise FitnessError(
                f"the operator {name} failed on {first!r} and {second!r}: {fault}", first
            ) from error
        if child is not None and not isinstance(child, Term):
            raise InputError(f"an operator function must return a Term or None, not {child!r}")
        if child is None or any(part.symbol not in store.numbers for part in child.subterms()):
            made.outcomes[place] = FAILED if child is None else OUTSIDE_GRAMMAR
            continue
        root = store.add(child)
        made.outcomes[place] = judge(machine.state, root, firsts[place], seconds[place])
        if made.outcomes[place] <= UNCHANGED:
            made.children[place], made.sources[place] = root, 3
