"""A model's details in plain words."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from mgp_logic.problems.problem import Answer

# What the reported error is under each named loss.
ERRORS = {
    "relative": "the root of the mean squared relative miss",
    "poisson": "the mean Poisson deviance",
    "absolute": "the mean absolute miss",
    "huber": "the mean absolute miss",
    "logistic": "the log loss",
    "own": "the mean of your loss",
}
SQUARED_ERROR = "the root of the mean squared miss"


def notes_on(details: Mapping[str, Any]) -> Iterator[str]:
    """What was done to the rows that the user should know of."""
    dropped = details.get("rows", {}).get("dropped")
    if dropped:
        yield f"{dropped:,} incomplete {'row was' if dropped == 1 else 'rows were'} left out."
    wild = details.get("rows", {}).get("wild")
    if wild:
        rows = "row lies" if wild == 1 else "rows lie"
        yield f'{wild:,} {rows} far off the formula. The loss "huber" leaves such rows aside.'
    if details.get("units"):
        listed = (f"{unit or 'none'} for {name}" for name, unit in details["units"].items())
        yield f"The units are {', '.join(listed)}. Any other column is a plain number."
    noise = details.get("noise")
    if noise and noise["was_noticed"]:
        if noise["power"] == 1:
            growth = f"with the value, at about {_two_digits(100 * noise['scale'])}% of it"
        else:
            growth = "with the root of the value, as those of counts do"
        yield f'The errors grow {growth}, so the fit weighs the rows by that. The loss "squared" does not.'


def standard_error(constant: Mapping[str, Any]) -> str:
    error = constant["standard_error"]
    if error is None:
        return ""
    if not error < 1e6 * abs(constant["value"]) or not math.isfinite(error):
        return "undetermined"
    return _two_digits(error)


def _two_digits(value: float) -> str:
    return format(float(f"{value:.2g}"), "g")


def constant_lines(details: Mapping[str, Any]) -> Iterator[str]:
    """Of those that have an error or a unit."""
    for constant in details.get("constants", ()):
        error = standard_error(constant)
        if error or constant["unit"]:
            yield " ".join(filter(None, [constant["text"], error and f"+- {error}", constant["unit"]]))


def front_lines(answer: Answer, chosen: str) -> Iterator[str]:
    front = answer.details.get("front", ())
    if len(front) < 2:
        return
    yield f"entry  size      error   held out{'   weighted' * ('noise' in answer.details)}  formula"
    for entry, each in enumerate(front):
        mark = "*" if each["formula"] == chosen else " "
        yield f"{mark}{entry:4}  {each['size']:4} {_errors(each)}  {each['formula']}"
    linear = answer.details.get("linear_model")
    if linear and not answer.solved:
        yield f"{'':11} {_errors(linear)}  (a linear model of all inputs, for comparison)"


def _errors(entry: Mapping[str, Any]) -> str:
    held_out = ""
    if entry["held_out_error"] is not None:
        held_out = f"{entry['held_out_error']:.4g}"
    weighted = ""
    if "weighted_error" in entry:
        weighted = f" {entry['weighted_error']:10.4g}"
    return f"{entry['error']:10.4g} {held_out:>10}{weighted}"
