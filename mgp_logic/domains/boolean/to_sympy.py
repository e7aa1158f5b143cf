"""The connectives in sympy."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy

from mgp_logic.logic.connectives import MEANINGS


def meanings() -> dict[tuple[str, int], Callable[..., Any]]:
    return {
        (name, arity): getattr(sympy, counterpart) if arity else partial(getattr, sympy, counterpart)
        for name, (arity, _, counterpart) in MEANINGS.items()
    }
