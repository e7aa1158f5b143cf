"""The charts of one run: its fitness, and its operators' shares of the children."""

from collections import Counter

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.explanation.ancestry import Provenance
from mgp_logic.evolution.explanation.operator_records import OperatorRecords
from mgp_logic.evolution.history import History
from mgp_logic.presentation.canvas import PALETTE
from mgp_logic.presentation.charts import Chart
from mgp_logic.presentation.numbers import AXES

OTHERS = "other operators, and those that died out"
# Shares are averaged over this many stretches of a run, since one generation may have few children.
_STRETCHES = 24
# A mean can be dragged far down by a few trees. It is shown as far as this many times the range of the best.
_FURTHEST_MEAN = 3


def _spent(log: History, x: str) -> Floats:
    """By the end of each generation."""
    if x not in AXES:
        raise InputError(unknown("axis", x, AXES))
    totals = log.columns("run")
    derived = {
        "generation": np.arange(len(totals["probes"])),
        "evaluations": totals["offspring"] + totals["probes"],
    }
    return np.asarray((totals | derived)[x], float)


def fitness_chart(log: History, provenance: Provenance, of: tuple[str, ...], x: str) -> Chart:
    """The `best` and `mean` fitness of the base populations. Of several, each has a line, or else their average."""
    spent = _spent(log, x)
    rows = log.columns("populations")
    lines = {}
    for name, sign in provenance.bases.items():
        if not len(spent):
            break
        own = np.flatnonzero(rows["population"] == log.populations.index(name))
        # A population that has finished logs nothing more.
        latest = own[np.searchsorted(rows["generation"][own], np.arange(len(spent)), "right") - 1]
        lines[name] = {each: sign * _finite_or_nan(rows[each][latest]) for each in of}
    if 1 < len(lines) <= len(PALETTE) // 2:
        series = {f"{name}: {each}": line[each] for name, line in lines.items() for each in of}
    else:
        series = {each: np.mean([line[each] for line in lines.values()], axis=0) for each in of if lines}
    label = "fitness"
    if all(sign < 0 for sign in provenance.bases.values()):
        label = "fitness (lower is better)"
    leading = [values for name, values in series.items() if name.endswith(of[0])]
    limits = _limits(np.ravel(leading), np.ravel(list(series.values())))
    return Chart(AXES[x], label, spent, series, limits)


def _finite_or_nan(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


def _limits(leading: Floats, every: Floats) -> tuple[float, float]:
    leading, every = (np.clip(values[np.isfinite(values)], -1e300, 1e300) for values in (leading, every))
    if not len(leading):
        return 0.0, 1.0
    reach = _FURTHEST_MEAN * (np.ptp(leading) or np.ptp(every))
    low = max(every.min(), leading.min() - reach)
    high = min(every.max(), leading.max() + reach)
    if low < high:
        margin = max((high - low) / 20, 1e-9 * abs(high))
    else:
        margin = abs(high) / 20 or 1
    return float(low - margin), float(high + margin)


def shares_chart(log: History, provenance: Provenance, records: OperatorRecords, x: str) -> Chart:
    """The share of the children that each of the busiest operators made, among those that the run ended with."""
    spent = _spent(log, x)
    uses = provenance.recording.usage.table()
    uses = uses[uses["generation"] + 1 < len(spent)]
    places = records.places()
    makers = [
        places.get((provenance.formatters[edge].population, key), -1)
        for edge, key in uses[["edge", "key"]].tolist()
    ]
    children: Counter[int] = Counter()
    for maker, count in zip(makers, uses["children"].tolist(), strict=True):
        children[maker] += count
    named = [maker for maker, _ in children.most_common() if maker >= 0][: len(PALETTE) - 1]
    generations, sample = np.unique(uses["generation"], return_inverse=True)
    stretch = np.arange(len(generations)) * min(len(generations), _STRETCHES) // max(len(generations), 1)
    made = np.zeros((len(named) + 1, min(len(generations), _STRETCHES)))
    row_of = {maker: row for row, maker in enumerate(named)}
    rows = np.array([row_of.get(maker, len(named)) for maker in makers], int)
    np.add.at(made, (rows, stretch[sample]), uses["children"])
    shown = [records[maker] for maker in named]
    if len({record["population"] for record in shown}) > 1:
        names = [f"{record['population']}: {record['simplest']}" for record in shown]
    else:
        names = [record["simplest"] for record in shown]
    series = {
        name: row / made.sum(axis=0) for name, row in zip([*names, OTHERS], made, strict=True) if row.any()
    }
    middles = np.bincount(stretch, spent[generations + 1]) / np.bincount(stretch)
    return Chart(AXES[x], "share of the children", middles, series, stacked=True)
