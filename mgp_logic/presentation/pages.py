"""The templates of HTML pages, with the filters that write numbers and draw trees."""

import functools
import math
from collections.abc import Callable, Mapping
from typing import Any

import jinja2

from mgp_logic.presentation.numbers import near_one, number, p_value, percent
from mgp_logic.terms.drawing import to_svg

_DASH = "\N{EN DASH}"
_FORMATS: dict[str, Callable[[float], str]] = {
    "number": number,
    "precise": "{:.4g}".format,
    "share": near_one,
    "count": "{:,}".format,
    "signed": lambda value: "+" * (value > 0) + number(value),
    "percent": percent,
    "points": lambda share: f"{round(100 * share):+}".replace("+0", "0"),
    "fixed": "{:.2f}".format,
    "p": p_value,
}


def _written(form: str, value: float | None) -> str:
    if value is None or math.isnan(value):
        return _DASH
    return _FORMATS[form](value)


def _interval(row: Mapping[str, float], name: str, form: str) -> tuple[str, str]:
    """The texts of an estimate and of its interval, in which an unknown end is a question mark."""
    value, low, high = (_written(form, row[key]) for key in (name, f"{name}_low", f"{name}_high"))
    if value == _DASH or low == high == _DASH:
        return value, ""
    return value, f"{low} to {high}".replace(_DASH, "?")


@functools.cache
def _environment(package: str) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(
            [jinja2.PackageLoader(name) for name in (package, "mgp_logic.presentation")]
        ),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {form: functools.partial(_written, form) for form in _FORMATS}
    environment.filters |= {"interval": _interval, "svg": to_svg}
    return environment


def render(package: str, template: str, /, **context: Any) -> str:
    """Fill in a file of the package's folder `templates`. It may extend page.html."""
    return _environment(package).get_template(template).render(context)
