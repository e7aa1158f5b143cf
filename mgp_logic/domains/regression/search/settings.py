"""The numbers that steer the goal-directed primitives. A set-up changes them as `base.tuning.NAME`."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from mgp_logic.evolution.settings import Settings

Count = Annotated[int, msgspec.Meta(ge=1, le=256)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


@dataclass(frozen=True, kw_only=True)
class Tuning(Settings):
    """The defaults were chosen on the tuned laws of docs/benchmarks/regression.md.

    Attributes:
        wave_discount: A formula's fitness is divided by 1 plus this much for each sine or cosine, and half as
            much for each exponential or logarithm. They mimic other curves so well that they would crowd them out.
        unit_discount: Where the columns have units, likewise for each constant that needs a dimension.
        group_share: Where they have, this share of new products of inputs have no dimension, or the output's.
        max_steps: The most steps that one fit of constants takes.
        least_gain: A fit ends once a step gains less than this share of the squared error.
        probe_rows: How many rows the primitives look at in a generation.
        probes: How many of the pool's terms a graft tries, besides the inputs.
        size_discount: A term's gain is divided by 1 plus this much for each of its nodes.
        max_term_size: The most nodes in a term of the pool.
    """

    wave_discount: Share = 0.03
    unit_discount: Share = 0.1
    group_share: Share = 0.7
    max_steps: Count = 14
    least_gain: Share = 0.03
    probes: Count = 40
    probe_rows: Count = 128
    size_discount: Share = 0.04
    max_term_size: Annotated[int, msgspec.Meta(ge=2, le=64)] = 13
