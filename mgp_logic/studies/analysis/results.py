"""What a study found: its runs, their statistics, and the finding in words."""

import functools
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, write_whole
from mgp_logic.studies.experiment.folder import PLAN, read_plan, read_records
from mgp_logic.studies.experiment.records import TRACED, Cell, Plan, Record, Records

if TYPE_CHECKING:
    import pandas as pd


class StudyResult:
    """`reused` runs were in the folder already, and `interrupted` says that Ctrl-C ended the study."""

    def __init__(self, plan: Plan, records: Records, reused: int = 0):
        self.plan, self.records, self.reused = plan, records, reused
        self.interrupted = False

    @staticmethod
    def load(folder: AnyPath) -> "StudyResult":
        """The study that last ran in a folder, as far as it got. Its grammars and problems are not needed."""
        if not Path(folder, PLAN).is_file():
            raise InputError(f"there is no {PLAN} here; name the folder that a study wrote", folder)
        plan = read_plan(folder)
        records, _ = read_records(folder, plan)
        return StudyResult(plan, records, len(records))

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
            if records := self.records_of(cell):
                traces = [record.table(cell) for record in records]
                table = pd.DataFrame(
                    np.vstack(traces), columns=[*TRACED, *(f"share_{p}" for p in cell.primitives)]
                )
                seeds = np.repeat([record.seed for record in records], list(map(len, traces)))
                labels = pd.DataFrame({"problem": cell.problem, "arm": cell.arm, "seed": seeds})
                tables.append(labels.join(table.astype({"generation": int})))
        return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()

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
        """Tests paired by seed, with Holm's correction over all of them. A `baseline` meets every other arm."""
        import pandas as pd
        from statsmodels.stats.multitest import multipletests

        from mgp_logic.studies.analysis.statistics import compare

        plan = self.plan
        rows: list[dict[str, Any]] = []
        for cell in plan.cells:
            if (against := baseline or cell.against) not in (None, cell.arm):
                runs = self.runs_of(cell), self.runs_of(plan.cell(cell.problem, str(against)))
                names = {"problem": cell.problem, "arm": cell.arm, "against": against}
                rows.append(names | compare(*runs, measure or plan.measure, plan.cost))
        if not rows:
            return pd.DataFrame(columns=["problem", "arm", "against", "p", "p_holm", "verdict"])
        table = pd.DataFrame(rows)
        table.insert(len(table.columns) - 1, "p_holm", multipletests(table["p"], method="holm")[1])
        table.loc[table["p_holm"] >= plan.alpha, "verdict"] = "no difference shown"
        return table

    @property
    def finding(self) -> str:
        """What the study shows, in words, with what might mislead."""
        from mgp_logic.studies.analysis.findings import find

        return str(find(self))

    def save_report(self, path: AnyPath) -> None:
        """Write the report, one HTML file that needs no other."""
        from mgp_logic.studies.report.report import render_report

        write_whole(path, render_report(self))

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "finding": self.finding,
            "runs": len(self.runs),
            "reused": self.reused,
            "failed": int((self.runs["failure"] != "").sum()),
            "summary": self.summary.to_dict("records"),
            "comparisons": self.comparisons.to_dict("records"),
        }

    def _repr_html_(self) -> str:
        from mgp_logic.studies.report.report import render_overview

        return render_overview(self)

    def __str__(self) -> str:
        return self.finding

    def __repr__(self) -> str:
        arms = len({cell.arm for cell in self.plan.cells})
        return f"<StudyResult {self.plan.name}: {len(self.records):,} runs of {arms} arms>"
