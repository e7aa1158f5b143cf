"""A study's runs as tables: one by one, by generation, summarised, and compared."""

import functools
from typing import TYPE_CHECKING, Any

from mgp_logic.studies.analysis.pools import find_pools
from mgp_logic.studies.experiment.records import TRACED, Cell, Record, Records, StudyPlan

if TYPE_CHECKING:
    import pandas as pd


class StudyTables:
    """The part of a `StudyResult` that findings and plots are made from. Each table is made on first use."""

    def __init__(self, plan: StudyPlan, records: Records):
        self.plan = plan
        self.records = records

    @functools.cached_property
    def runs(self) -> "pd.DataFrame":
        """A row per run, as in runs.csv."""
        import pandas as pd

        table = pd.DataFrame(
            self.plan.rows(self.records, self.plan.seeds), columns=self.plan.columns(self.records)
        )
        return table.assign(solved=table["solved"].eq(True))

    @functools.cached_property
    def _finished(self) -> dict[Any, "pd.DataFrame"]:
        return dict(iter(self.runs[self.runs["failure"] == ""].groupby(["problem", "arm"])))

    def runs_of(self, cell: Cell) -> "pd.DataFrame":
        """One arm's rows on one problem, less those that failed."""
        return self._finished.get((cell.problem, cell.arm), self.runs[:0])

    def records_of(self, cell: Cell) -> list[Record]:
        found = (self.records.get((cell.key, seed)) for seed in self.plan.seeds)
        return [record for record in found if record and not record.failure]

    @functools.cached_property
    def history(self) -> "pd.DataFrame":
        """A row per run and generation. Long runs keep up to 64 generations, evenly spaced, and their last."""
        import numpy as np
        import pandas as pd

        tables = []
        for cell in self.plan.cells:
            records = self.records_of(cell)
            if records:
                traces = [record.table(cell) for record in records]
                table = pd.DataFrame(
                    np.vstack(traces), columns=[*TRACED, *(f"share_{p}" for p in cell.primitives)]
                )
                seeds = np.repeat([record.seed for record in records], list(map(len, traces)))
                labels = pd.DataFrame({"problem": cell.problem, "arm": cell.arm, "seed": seeds})
                tables.append(labels.join(table.astype({"generation": int})))
        if tables:
            return pd.concat(tables, ignore_index=True)
        return pd.DataFrame()

    @functools.cached_property
    def summary(self) -> "pd.DataFrame":
        """A row per problem and arm: success, cost, effort, error, sizes and rejections."""
        import pandas as pd

        from mgp_logic.studies.analysis.statistics import summarise

        return pd.DataFrame(
            {"problem": cell.problem, "arm": cell.arm} | summarise(self.runs_of(cell), self.plan.cost)
            for cell in self.plan.cells
        )

    @functools.cached_property
    def comparisons(self) -> "pd.DataFrame":
        """The study's own tests: each arm against the baseline, and each control against its arm."""
        return self.compare()

    def compare(self, baseline: str | None = None, measure: str | None = None) -> "pd.DataFrame":
        """Test the same runs in another way. The tests are paired by seed, with Holm's correction over them all.

        Args:
            baseline: An arm to test every other against. By default, each meets the one that the study chose.
            measure: What makes a run better: `outcome`, `solved`, `cost`, `error` or `size`.

        Returns:
            A table like `comparisons`.

        Raises:
            InputError: If there is no such arm or measure.
        """
        from mgp_logic.studies.analysis.statistics import compare, with_verdicts

        plan = self.plan
        rows = []
        for cell in plan.cells:
            against = baseline or cell.against
            if against not in (None, cell.arm):
                pair = self.runs_of(cell), self.runs_of(plan.cell(cell.problem, str(against)))
                names = {"problem": cell.problem, "arm": cell.arm, "against": against}
                rows.append(names | compare([pair], measure or plan.measure, plan.cost))
        return with_verdicts(rows, plan.alpha)

    @functools.cached_property
    def pooled(self) -> "pd.DataFrame":
        """A row per question that several comparisons ask, across problems or arms, with one test for them all."""
        from mgp_logic.studies.analysis.statistics import compare, with_verdicts

        rows = []
        for arm, against, cells in find_pools(self.plan):
            pairs = [(self.runs_of(first), self.runs_of(second)) for first, second in cells]
            names = {"arm": arm, "against": against, "comparisons": len(cells)}
            names["problems"] = len({cell.problem for cell, _ in cells})
            rows.append(names | compare(pairs, self.plan.measure, self.plan.cost))
        return with_verdicts(rows, self.plan.alpha).drop(columns="problem", errors="ignore")
