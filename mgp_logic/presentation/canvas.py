"""What every plot and diagram shares."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

# Okabe and Ito's colours, which stay apart for the colour-blind, with a violet for their yellow.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6a3d9a", "#222222")
GREY = "#7d8791"


def figure_or_new(figure: "FigureBase | None", size: tuple[float, float]) -> "FigureBase":
    if figure is not None:
        return figure
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="constrained")


def axes_or_new(ax: "Axes | None") -> "Axes":
    if ax is None:
        return figure_or_new(None, (6.4, 4)).add_subplot()
    return ax


def literal(text: str, longest: int = 48) -> str:
    """A user's name as matplotlib must get it, which takes `$` for mathematics and `_` for a hidden label."""
    if len(text) <= longest:
        shown = text
    else:
        shown = f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
    shown = "".join(letter if letter.isprintable() else " " for letter in shown).replace("$", r"\$")
    if shown.startswith("_"):
        return f" {shown}"
    return shown


def tidy(ax: "Axes") -> "Axes":
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color="#e6e9ec", lw=0.7)
    ax.set_axisbelow(True)
    return ax
