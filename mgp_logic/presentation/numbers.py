"""Numbers as people read them."""

import math


def number(value: float) -> str:
    """Three figures, or a whole number if it has more."""
    if math.isnan(value):
        return "unknown"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value + 0:.3g}"


def percent(share: float) -> str:
    return "< 1%" if 0.00001 < share < 0.005 else f"{round(100 * share)}%"


def p_value(value: float) -> str:
    return "< 0.0001" if value < 0.0001 else f"{value:.2g}"
