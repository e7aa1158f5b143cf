"""Numbers and their units as people read them."""

import math

# What a run can be measured in, and what reports call it. All but the first can be a study's cost.
AXES = {
    "generation": "generation",
    "offspring": "offspring",
    "evaluations": "offspring plus probes",
    "fitness_calls": "fitness calls",
    "cpu_seconds": "CPU seconds",
}


def number(value: float) -> str:
    """Three figures, or a whole number if it has more."""
    if math.isnan(value):
        return "unknown"
    if 100 <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0:.3g}"


def near_one(share: float) -> str:
    """With enough places to show how far it is from 1."""
    places = 2 - math.floor(math.log10(min(max(1 - share, 1e-12), 0.5)))
    return f"{share:.{places}f}"


def percent(share: float) -> str:
    if 0.00001 < share < 0.005:
        return "< 1%"
    return f"{round(100 * share)}%"


def p_value(value: float) -> str:
    if value < 0.0001:
        return "< 0.0001"
    return f"{value:.2g}"
