"""Primitives that change which holes a template has. They act on operators, as those that make templates do."""

from collections.abc import Iterator, Mapping

import numpy as np

from mgp_logic.logic.holes import HOLES, Kind
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.primitives.python import python_primitive
from mgp_logic.operators.templates import renamed
from mgp_logic.operators.vocabulary import Primitive, family
from mgp_logic.terms.term import Term

_LEAF_HOLES = [[name for name in HOLES if HOLES[name] == kind] for kind in (Kind.LEAF, Kind.UNUSED)]
_SWAPS: list[Mapping[str, str]] = [
    dict(zip(*_LEAF_HOLES, strict=True)),
    {"part1": "mate"},
    {"tree1": "mate"},
]


def detach(template: Term, generator: np.random.Generator) -> Term | None:
    """Put a hole for a leaf in place of its tree1."""
    used = {part.name for part in template.subterms()}
    kinds = [holes for holes in _LEAF_HOLES if used.intersection(holes)] or _LEAF_HOLES
    free = [name for name in kinds[generator.integers(len(kinds))] if name not in used]
    if not free:
        return None
    return renamed(template, {"tree1": free[0]})


def swap_holes(template: Term, generator: np.random.Generator) -> Term:
    """Give its holes of one kind a like kind."""
    swap = _SWAPS[generator.integers(len(_SWAPS))]
    return renamed(template, {**swap, **{new: old for old, new in swap.items()}})


@family
def _template_edits(_: Rules) -> Iterator[Primitive]:
    yield python_primitive(detach)
    yield python_primitive(swap_holes)
