"""The part of a run's report that is about a table's model."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.formulas import inputs_of, probabilities
from mgp_logic.domains.regression.noise import Noise
from mgp_logic.domains.regression.problem import Regression
from mgp_logic.domains.regression.report.typeset import typeset
from mgp_logic.domains.regression.report.words import ERRORS, SQUARED_ERROR, notes_on, standard_error
from mgp_logic.presentation.charts import Scatter
from mgp_logic.presentation.pages import render
from mgp_logic.problems.problem import Answer

_MOST_POINTS = 1000
_MOST_INPUTS_SHOWN = 6
_LARGEST_TYPESET = 300
_CALIBRATION_BINS = 10


def model_section(problem: Regression, answer: Answer, is_brief: bool = False) -> str:
    """As HTML. A brief one has only the formula and its notes."""
    details = answer.details
    (output,) = problem.outputs
    is_for_odds = problem.loss == "logistic"
    equation = []
    if answer.best.size <= _LARGEST_TYPESET:
        left = f"log odds of {output}" if is_for_odds else output
        equation = typeset(left, problem.with_absolute_values(answer.best), problem.labels)
    return render(
        __package__,
        "model.html",
        problem=problem,
        answer=answer,
        equation=equation,
        formula=problem.format(answer.best),
        notes=list(notes_on(details)),
        constants=[each | {"error": standard_error(each)} for each in details.get("constants", ())],
        error_words=ERRORS.get("own" if callable(problem.loss) else problem.loss, SQUARED_ERROR),
        is_brief=is_brief,
        plots=list(_plots(problem, answer)) if problem.has_rows and not is_brief else [],
    )


def _plots(problem: Regression, answer: Answer) -> Iterator[tuple[str, Scatter]]:
    """Each with its caption."""
    data = problem.data
    split = data.split
    count = len(split.rows.target)
    shown = np.unique(np.linspace(0, split.searched - 1, min(count, _MOST_POINTS)).astype(np.int64))
    rows = split.rows.part(shown)
    is_held_out = shown >= split.training
    predicted = data.values(answer.best, rows)
    (output,) = problem.outputs
    if data.loss == "logistic":
        predicted = probabilities(predicted)
        groups = np.array_split(np.argsort(predicted), min(_CALIBRATION_BINS, len(predicted)))
        weights = np.ones(len(shown)) if rows.weights is None else rows.weights
        pairs = np.array([rows.target, predicted])
        shares, chances = np.array([np.average(pairs[:, each], 1, weights[each]) for each in groups]).T
        plot = Scatter(
            "observed share", "predicted chance", shares, chances, np.zeros(len(groups), bool), "diagonal"
        )
        yield "Predicted against observed, for groups of rows with like predictions.", plot
    else:
        plot = Scatter(f"observed {output}", "predicted", rows.target, predicted, is_held_out, "diagonal")
        yield "Predicted against observed.", plot
    label, residuals = _residuals(answer.details.get("noise"), rows.target, predicted)
    yield (
        "The residuals. A pattern in them is something that the formula lacks.",
        Scatter("predicted", label, predicted, residuals, is_held_out, "zero"),
    )
    for name in inputs_of(answer.best)[:_MOST_INPUTS_SHOWN]:
        column = rows.columns[data.inputs.index(name)]
        yield f"The residuals along {name}.", Scatter(name, label, column, residuals, is_held_out, "zero")


def _residuals(noise: Any, observed: Floats, predicted: Floats) -> tuple[str, Floats]:
    residuals = observed - predicted
    if not noise:
        return "observed \N{MINUS SIGN} predicted", residuals
    label = "relative residual" if noise["power"] == 1 else "residual over the root of the value"
    return label, residuals / Noise(noise["power"], noise["floor"]).scales(predicted)
