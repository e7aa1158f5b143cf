"""The numbers that steer the goal-directed primitives. A set-up changes them as `base.tuning.NAME`."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from mgp_logic.evolution.settings import Settings

Amount = Annotated[int, msgspec.Meta(ge=1, le=4096)]


@dataclass(frozen=True, kw_only=True)
class Tuning(Settings):
    """The defaults were chosen on the tuned functions of docs/benchmarks/default.md.

    Attributes:
        pool_size: The most terms in the pool, besides the inputs and the negations.
        nodes_per_error: How much larger a fit may be for each row that it mends.
        nodes_per_cover: In `cover`, how much larger a factor may be if it keeps all the wanted rows, or
            sheds all the others.
        cover_factors: The most factors in a product that `cover` adds.
        donor_subterms: The most subterms that `fit_from` tries.
        simplify_factors: The most terms that `simplify` tries as the first of a pair.
        visits: The most nodes that `tidy` and `merge` go through.
    """

    pool_size: Amount = 512
    nodes_per_error: Amount = 8
    nodes_per_cover: Amount = 100
    cover_factors: Amount = 24
    donor_subterms: Amount = 64
    simplify_factors: Amount = 48
    visits: Amount = 256
