"""A run's result as a notebook shows it."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

from mgp_logic.terms.drawing import to_svg

if TYPE_CHECKING:
    from mgp_logic.evolution.result import Result

_ROWS_SHOWN = 20
_OPERATORS_SHOWN = 5
_LARGEST_WRITTEN = 300
_LARGEST_DRAWN = 60


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "".join(f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)

    body = "".join(f"<tr>{line('td', row)}</tr>" for row in rows)
    return f"<table><thead><tr>{line('th', headings)}</tr></thead><tbody>{body}</tbody></table>"


def result_html(result: "Result") -> str:
    outputs = [
        (
            name,
            "yes" if answer.solved else "no",
            f"{answer.error:g}",
            f"{answer.best.size:,}",
            result.problems[name].format(answer.best)
            if answer.best.size <= _LARGEST_WRITTEN
            else "(long: see result.formulas)",
        )
        for name, answer in list(result.answers.items())[:_ROWS_SHOWN]
    ]
    parts = [
        f"<p><b>{'Solved' if result.solved else 'Not solved'}</b> after {result.generations:,} generations, "
        f"{result.offspring:,} offspring and {result.cpu_seconds:.2f} CPU seconds. Seed {result.seed}; "
        f"stopped: {result.stop_reason.replace('_', ' ')}.</p>",
        _table(("output", "solved", "error", "size", "formula"), outputs),
    ]
    if (more := len(result.answers) - _ROWS_SHOWN) > 0:
        parts.append(f"<p>And {more} more outputs.</p>")
    if len(result.problems) == len(result.answers) == 1 and result.best.size <= _LARGEST_DRAWN:
        parts.append(f'<div style="overflow-x:auto">{to_svg(result.best)}</div>')
    if scored := [record for record in result.operator_records if record["score"] is not None]:
        rows = [
            (f"{each['score']:.4g}", each["trials"], each["operator"]) for each in scored[:_OPERATORS_SHOWN]
        ]
        parts.append(_table(("score", "trials", "best operators"), rows))
    return f"<div>{''.join(parts)}</div>"
