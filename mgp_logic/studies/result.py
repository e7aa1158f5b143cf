"""What a study found: its tables, its finding in words, and its report."""

from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, write_export
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.folder import PLAN, read_plan, read_records
from mgp_logic.studies.experiment.records import Records, StudyPlan


class StudyResult(StudyTables):
    """The runs of a study, with their statistics. It displays itself in a notebook.

    Attributes:
        reused: How many of the runs were in the folder already.
        interrupted: Whether Ctrl-C ended the study before all its runs were made.
    """

    def __init__(self, plan: StudyPlan, records: Records, reused: int = 0, interrupted: bool = False):
        super().__init__(plan, records)
        self.reused = reused
        self.interrupted = interrupted

    @staticmethod
    def load(folder: AnyPath) -> "StudyResult":
        """Open the study that last ran in a folder, as far as it got. Its grammars and problems are not needed.

        Raises:
            InputError: If the folder holds no study, or one of a later release.
        """
        if not Path(folder, PLAN).is_file():
            raise InputError(f"there is no {PLAN} here; name the folder that a study wrote", folder)
        plan = read_plan(folder)
        records, _ = read_records(folder, plan)
        return StudyResult(plan, records, len(records))

    @property
    def finding(self) -> str:
        """What the study shows, in words, with what might mislead."""
        from mgp_logic.studies.analysis.findings import finding_of

        return str(finding_of(self))

    def save_report(self, path: AnyPath) -> None:
        """Write the report to `path`, as one HTML file that needs no other."""
        from mgp_logic.studies.report.report import render_report

        write_export(path, render_report(self))

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        return {
            "finding": self.finding,
            "runs": len(self.runs),
            "reused": self.reused,
            "failed": int((self.runs["failure"] != "").sum()),
            **{name: getattr(self, name).to_dict("records") for name in ("summary", "comparisons", "pooled")},
        }

    def _repr_html_(self) -> str:
        from mgp_logic.studies.report.report import render_overview

        return render_overview(self)

    def __str__(self) -> str:
        return self.finding

    def __repr__(self) -> str:
        arms = len({cell.arm for cell in self.plan.cells})
        return f"<StudyResult {self.plan.name}: {len(self.records):,} runs of {arms} arms>"
