"""Sentences and tables, laid out for a terminal or a notebook."""

import html
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

if TYPE_CHECKING:
    import pandas as pd

Parts: TypeAlias = "Sequence[str | pd.DataFrame]"
MAX_ROWS = 200


def table(rows: Sequence[Mapping[str, Any]]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(rows)


def _number(value: float) -> str:
    if abs(value) < 1000:
        return f"{value:.3f}"
    return f"{value:,.0f}"


def as_text(parts: Parts) -> str:
    blocks = []
    for part in parts:
        if isinstance(part, str):
            blocks.append(part)
        else:
            blocks.append(part.to_string(index=False, float_format=_number, na_rep="", max_rows=MAX_ROWS))
    return "\n\n".join(blocks)


def as_html(parts: Parts) -> str:
    blocks = []
    for part in parts:
        if isinstance(part, str):
            blocks.append(f'<p style="white-space: pre-wrap">{html.escape(part)}</p>')
        else:
            blocks.append(part.to_html(index=False, float_format=_number, na_rep="", max_rows=MAX_ROWS))
    return "\n".join(blocks)
