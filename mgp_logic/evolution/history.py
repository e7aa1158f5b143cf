"""What each population and edge did in each generation."""

from array import array
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.hash_table import enter, new_table
from mgp_logic.compiled.kernel import kernel
from mgp_logic.operators.outcomes import OUTCOMES, REJECTIONS
from mgp_logic.problems.problem import Arrays, Members
from mgp_logic.terms.store import Store, depth_of, digest_of

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY = (
    "best",
    "mean",
    "deviation",
    "error",
    "size",
    "depth",
    "structural_variety",
    "behavioural_variety",
)
_RUN_COLUMNS = ("offspring", "probes", "cpu_seconds", "fitness_calls")
_EDGE_COLUMNS = (*OUTCOMES, "probes")
_COLUMNS = {
    "run": _RUN_COLUMNS,
    "populations": ("generation", "population", *_SUMMARY),
    "edges": ("generation", "edge", *_EDGE_COLUMNS),
}


class History:
    """Flat logs of numbers, which become tables on request. Edges log running totals."""

    def __init__(self, populations: Sequence[str], edges: Sequence[tuple[str, str]]):
        self.populations = populations
        self.edges = edges
        self._logs: dict[str, array[Any]] = {
            "run": array("d"),
            "populations": array("d"),
            "edges": array("q"),
        }

    def record_run(self, offspring: int, probes: int, cpu_seconds: float, fitness_calls: int) -> None:
        self._logs["run"].extend((offspring, probes, cpu_seconds, fitness_calls))

    def record_population(self, generation: int, population: int, store: Store, members: Members) -> None:
        row = np.empty(2 + len(_SUMMARY))
        row[0] = generation
        row[1] = population
        _summarise(store, members, row[2:])
        self._logs["populations"].frombytes(row.tobytes())

    def record_edge(self, generation: int, edge: int, counts: Sequence[int], probes: int) -> None:
        self._logs["edges"].extend((generation, edge, *counts, probes))

    def forget_scores(self, populations: Sequence[int]) -> None:
        """Blank the fitness and error that were logged for these populations."""
        rows = np.frombuffer(self._logs["populations"]).reshape(-1, 2 + len(_SUMMARY))
        rows[np.isin(rows[:, 1], populations), 2 : 3 + _SUMMARY.index("error")] = np.nan

    def snapshot(self) -> Arrays:
        return {name: np.array(log) for name, log in self._logs.items()}

    def restore(self, arrays: Mapping[str, FloatTable]) -> None:
        self._logs = {name: array(log.typecode, arrays[name].tobytes()) for name, log in self._logs.items()}

    def copy(self) -> "History":
        copied = History(self.populations, self.edges)
        copied.restore(self.snapshot())
        return copied

    def columns(self, log: str) -> Arrays:
        """The log `run`, `populations` or `edges` by column, for callers that cannot wait for pandas."""
        names = _COLUMNS[log]
        return dict(zip(names, np.array(self._logs[log]).reshape(-1, len(names)).T, strict=True))

    def _table(self, log: str) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.columns(log))

    def edge_table(self) -> "pd.DataFrame":
        table = self._table("edges")
        counts = list(_EDGE_COLUMNS)
        table[counts] -= table.groupby("edge")[counts].shift(fill_value=0)
        ends = np.array(self.edges, object).reshape(-1, 2)[table.pop("edge")]
        table.insert(1, "source", ends[:, 0])
        table.insert(2, "target", ends[:, 1])
        table["rejected"] = table[list(REJECTIONS)].sum(axis=1)
        return table

    def population_table(self) -> "pd.DataFrame":
        table = self._table("populations").astype({"generation": int})
        table["population"] = np.array(self.populations, object)[table["population"].astype(int)]
        counts = [*OUTCOMES, "rejected"]
        incoming = self.edge_table().groupby(["generation", "target"])[counts].sum()
        table = table.join(incoming, on=["generation", "population"])
        table[counts] = table[counts].fillna(0).astype(int)
        totals = self._table("run").astype({"offspring": int, "probes": int, "fitness_calls": int})
        return table.join(totals, on="generation")


@kernel
def _summarise(store: Store, members: Members, row: Floats) -> None:
    """Fill in the columns of `_SUMMARY`."""
    # Spare room saves collisions, which are branches that the processor cannot predict.
    trees = new_table(2 * len(members))
    behaviours = new_table(2 * len(members))
    best = -np.inf
    least = np.inf
    total = 0.0
    squares = 0.0
    finite = sizes = depths = tree_count = behaviour_count = 0
    for index in range(len(members)):
        member = members[index]
        best = max(best, member["fitness"])
        least = min(least, member["error"])
        if np.isfinite(member["fitness"]):
            finite += 1
            total += member["fitness"]
        sizes += member["size"]
        depths += depth_of(store, member["root"])
        tree_count += enter(trees, digest_of(store, member["root"]))[1]
        behaviour_count += enter(behaviours, member["behaviour"])[1]
    mean = total / finite
    count = len(members)
    for index in range(count):
        if np.isfinite(members[index]["fitness"]):
            squares += (members[index]["fitness"] - mean) ** 2
    row[0] = best
    row[1] = mean
    row[2] = np.sqrt(squares / finite)
    row[3] = least if least < np.inf else np.nan
    row[4] = sizes / count
    row[5] = depths / count
    row[6] = tree_count / count
    row[7] = behaviour_count / count
