"""The runs of an arm on one axis, though they end at different times."""

import warnings
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.errors import InputError, unknown
from mgp_logic.presentation.numbers import AXES
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import TRACED, Cell


class Curves(NamedTuple):
    """`values` has a row per run and a column per place in `x`. It is NaN where a run has no value."""

    x: Floats
    values: FloatTable

    def statistic(self, name: str, *arguments: float) -> Floats:
        """numpy's `mean`, `std` or `quantile` over the runs."""
        with warnings.catch_warnings(action="ignore"):
            return np.asarray(getattr(np, f"nan{name}")(self.values, *arguments, axis=0))


def curves(result: StudyTables, cell: Cell, column: str, x: str, *, carried: bool) -> Curves:
    """There is a place for each sampled generation, at what a run has typically spent by then.

    A run that has ended keeps its last value if `carried`. Otherwise it drops out, and the curves end when
    fewer than a quarter of the runs are left. Fitness has the sign that the user gave it.
    """
    columns = [*TRACED, *(f"share_{name}" for name in cell.primitives)]
    for kind, name, known in (("axis", x, list(AXES)), ("column", column, columns)):
        if name not in known:
            raise InputError(unknown(kind, name, known))
    across = columns.index(x)
    wanted = columns.index(column)
    traces = [record.table(cell) for record in result.records_of(cell)]
    traces = [trace for trace in traces if np.isfinite(trace[:, across]).all()]
    if not traces:
        return Curves(np.empty(0), np.empty((1, 0)))
    generations = max(traces, key=lambda trace: trace[-1, 0])[:, 0]
    spent = np.array(
        [np.interp(generations, trace[:, 0], trace[:, across], right=np.nan) for trace in traces]
    )
    places = np.nanmean(np.diff(spent, prepend=0), axis=0).cumsum()
    # Under a time limit, only the quickest runs reach the last generations.
    places = np.unique(np.minimum(places, np.nanmax(spent)))
    after = None if carried else np.nan
    values = np.array(
        [np.interp(places, trace[:, across], trace[:, wanted], right=after) for trace in traces]
    )
    kept = np.isfinite(values).sum(axis=0) * 4 >= len(traces)
    if column in ("best", "mean"):
        sign = cell.fitness_sign
    else:
        sign = 1
    return Curves(places[kept], sign * values[:, kept])
