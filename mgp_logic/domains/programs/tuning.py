"""The numbers that steer the deductive primitives. A set-up changes them as `base.tuning.NAME`."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from mgp_logic.evolution.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Tuning(Settings):
    """
    Attributes:
        pool_start: The terms that are tried for the pool at first.
        pool_growth: The terms that are tried in each generation, for each member, if there are ten cases.
        pool_size: The most terms in the pool. With many cases it holds fewer.
    """

    pool_start: Annotated[int, msgspec.Meta(ge=1, le=10_000_000)] = 500
    pool_growth: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 16
    pool_size: Annotated[int, msgspec.Meta(ge=1, le=2_000_000)] = 250_000
