"""Simple charts of one run. A page draws them itself, since loading matplotlib takes longer than a short run."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats
from mgp_logic.presentation.canvas import GREY, PALETTE, axes_or_new, literal, tidy
from mgp_logic.presentation.numbers import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 500


class Chart(NamedTuple):
    """Lines by name over common `x`, seen between `limits`; or, if `stacked`, shares that add up to 1."""

    x_label: str
    y_label: str
    x: Floats
    series: Mapping[str, Floats]
    limits: tuple[float, float] = (0.0, 1.0)
    stacked: bool = False

    @property
    def is_empty(self) -> bool:
        return len(np.unique(self.x)) < 2 or not any(np.isfinite(each).any() for each in self.series.values())

    @property
    def colours(self) -> list[str]:
        """The last of the palette is nearly black, which is too heavy for a band."""
        return [*PALETTE[:-1], GREY][: len(self.series)]

    def draw(self, ax: "Axes | None" = None) -> "Axes":
        from matplotlib.ticker import PercentFormatter

        ax = axes_or_new(ax)
        labels = [literal(name) for name in self.series]
        if self.stacked:
            ax.stackplot(self.x, *self.series.values(), labels=labels, colors=self.colours, alpha=0.85)
            ax.yaxis.set_major_formatter(PercentFormatter(1))
            ax.legend(frameon=False, fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.18))
        elif self.series:
            for values, label, colour in zip(self.series.values(), labels, self.colours, strict=True):
                ax.plot(self.x, values, label=label, color=colour, lw=1.5)
            ax.legend(frameon=False, fontsize="small")
        ax.set(xlabel=self.x_label, ylabel=self.y_label, ylim=self.limits)
        ax.margins(x=0)
        return tidy(ax)

    def geometry(self, width: float, height: float) -> dict[str, Any]:
        """For an SVG picture of this size: each series' points, and the ticks as places with their labels."""
        kept = np.linspace(0, len(self.x) - 1, min(len(self.x), _MOST_POINTS)).astype(int)
        left = float(self.x.min())
        right = float(self.x.max())
        low, high = self.limits
        across = (self.x[kept] - left) / (right - left) * width
        values = np.array(list(self.series.values()))[:, kept]
        if self.stacked:
            values = values.cumsum(axis=0)
        heights = np.clip((high - values) / (high - low), -1, 2) * height
        lines = [
            " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, row, strict=True) if math.isfinite(y))
            for row in heights
        ]
        if self.stacked:
            y_ticks = [(share, percent(share)) for share in (0, 0.25, 0.5, 0.75, 1)]
        else:
            y_ticks = _ticks(low, high)
        return {
            "lines": list(zip(lines, self.colours, strict=True)),
            "x_ticks": [((at - left) / (right - left) * width, text) for at, text in _ticks(left, right)],
            "y_ticks": [((high - at) / (high - low) * height, text) for at, text in y_ticks],
        }


class Scatter(NamedTuple):
    """Points, of which some are marked, with a line where they should lie."""

    x_label: str
    y_label: str
    x: Floats
    y: Floats
    is_marked: Flags
    guide: Literal["diagonal", "zero"]

    def geometry(self, width: float, height: float) -> dict[str, Any]:
        """For an SVG picture of this size: paths for the points and the line, and the ticks."""
        if self.guide == "diagonal":
            across = up = _Axis(np.append(self.x, self.y))
            guide = f"M0 {height}L{width} 0"
        else:
            across = _Axis(self.x)
            up = _Axis(np.append(self.y, -self.y))
            guide = f"M0 {height / 2}h{width}"
        places = np.column_stack([across.shares(self.x) * width, (1 - up.shares(self.y)) * height])
        points = [
            "".join(f"M{x:.1f} {y:.1f}h0" for x, y in places[chosen])
            for chosen in (~self.is_marked, self.is_marked)
        ]
        return {
            "points": list(zip(points, PALETTE, strict=False)),
            "guide": guide,
            "x_ticks": [(across.shares(at) * width, text) for at, text in across.ticks(4)],
            "y_ticks": [((1 - up.shares(at)) * height, text) for at, text in up.ticks(7)],
        }


class _Axis:
    """It is logarithmic for values of one sign that crowd at the small end of a wide range."""

    def __init__(self, values: Floats):
        sizes = np.abs(values)
        self.sign = float(np.sign(values[0]))
        self.is_logarithmic = (self.sign * values).min() > 0 and sizes.max() > max(
            50 * sizes.min(), 5 * np.median(sizes)
        )
        scaled = self._scaled(values)
        margin = 0.04 * (np.ptp(scaled) or sizes.max() or 1)
        self.low = float(scaled.min() - margin)
        self.high = float(scaled.max() + margin)

    def _scaled(self, values: Any) -> Any:
        if self.is_logarithmic:
            return self.sign * np.log10(np.abs(values))
        return values

    def shares(self, values: Any) -> Any:
        return (self._scaled(values) - self.low) / (self.high - self.low)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        places = _ticks(self.low, self.high)
        if self.is_logarithmic:
            values = [self.sign * 10.0 ** (self.sign * at) for at, _ in places if at % 1 == 0]
            places = [(value, f"{value:g}") for value in values]
        is_crowded = len(places) > most and max(len(text) for _, text in places) > 4
        return places[:: 1 + is_crowded]


def _ticks(low: float, high: float) -> list[tuple[float, str]]:
    """Three to seven round numbers in the range."""
    unit = 10.0 ** math.floor(math.log10((high - low) / 3))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 7)
    return [
        (n * step, f"{n * step:,.10g}") for n in range(math.ceil(low / step), math.floor(high / step) + 1)
    ]
