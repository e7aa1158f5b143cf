"""A study as users hold it: a design that can be loaded and run."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.files import AnyPath
from mgp_logic.studies.experiment.design import Design
from mgp_logic.studies.experiment.folder import REPORT
from mgp_logic.studies.experiment.planning import make_plan
from mgp_logic.studies.experiment.running import Placement, running
from mgp_logic.studies.experiment.study_files import load_design
from mgp_logic.studies.result import StudyResult
from mgp_logic.workers.jobs import Jobs, checked_jobs, is_cluster


@dataclass(frozen=True, eq=False)
class Study(Design):
    """Arms, each run on every problem with every seed. An arm is one way to run.

    Wherever a list is wanted, one value stands for a list of one.

    >>> study = Study("majority:3", grammars=["edmonds", "edmonds_full"], seeds=3, generations=2)
    >>> study.run().runs.groupby("arm").size().to_dict()
    {'edmonds': 3, 'edmonds_full': 3}

    Attributes:
        problems: Each is a `Problem`, a source as for `mgp run`, or a dictionary of `source` and any of `name`,
            `target`, `inputs`, `language` and `functions`.
        name: The report's name.
        target: The column to predict, for every table that names none of its own.
        functions: What formulas are made of, for every problem that names none of its own.
        seeds: N for the seeds 1 to N, or a list of seeds.
        arms: Further arms, each an `Arm`.
        setups: Set-ups, by name, path or graph. There is an arm for each, with each of `grammars`.
        grammars: Languages for the operators that act on the base population.
        rules: Rule files for every arm.
        settings: Settings for every arm, with the keys of `configure`, or `functions`.
        vary: For each such key, values by which each arm is split.
        sweep: For each primitive, weights by which each arm is split. `"up1+up2"` moves two together.
        remove: Primitives, for each of which there is an arm without it.
        factorial: Whether there is also an arm without each combination of them.
        controls: The twins of each arm: `shuffled`, `frozen`, `redrawn` or `size-matched`.
        matched_size: The size of the operators under `size-matched`. By default, the baseline's mean.
        generations: A limit for every arm, as in `Budget`. So are `offspring`, `evaluations`, `fitness_calls`,
            `time_limit` and `cpu_limit`.
        stop: When a solved run ends, as in `Budget`.
        baseline: The arm that the others are tested against. By default, the first.
        measure: What makes one run better than another.
        cost: The unit in which runs are compared and plotted. By default, that of the budget.
        alpha: The chance of any false difference that the tests allow.

    Raises:
        InputError: If a setting is unknown or unusable.
    """

    @classmethod
    def load(cls, path: AnyPath, **changes: Any) -> "Study":
        """Read a study from a TOML file.

        Args:
            path: The file. Paths in it start from its own folder.
            **changes: Settings that replace the file's.

        Raises:
            InputError: If the file is not a valid study.
        """
        return load_design(cls, path, changes)

    def graph(self, arm: str, problem: str | None = None) -> Graph:
        """What an arm runs on a problem, so that `evolve(graph, seed=seed)` repeats a row.

        Args:
            arm: The arm's name, as in the tables.
            problem: The problem's name. It may be left out if there is only one.

        Raises:
            InputError: If there is no such arm or problem.
        """
        planned = make_plan(self)
        return planned.graphs[planned.plan.cell(problem, arm).key]

    def run(
        self,
        out: AnyPath | None = None,
        *,
        jobs: Jobs = None,
        scheduler: Jobs = None,
        progress: bool | None = None,
        report: bool = True,
        trust_stored: bool = False,
    ) -> StudyResult:
        """Make the runs that the folder does not hold yet.

        Args:
            out: A folder for the runs, runs.csv and report.html. Without one, nothing is written.
            jobs: The processes that make the runs, as for `evolve`. By default, this one makes them.
            scheduler: A Dask cluster, client or address. It means the same as it does as `jobs`.
            progress: Whether to show a bar. By default, only on a terminal.
            report: Whether to write report.html.
            trust_stored: Reuse stored runs without checking that your Python code still gives them. A noisy
                fitness needs this to continue a study, since its runs never repeat.

        Returns:
            The runs and their statistics. After Ctrl-C, those that had finished, with `interrupted` set.

        Raises:
            InputError: If an arm cannot run, the folder holds other files of those names, or every run fails.
        """
        if scheduler is not None:
            if jobs is not None:
                raise InputError("give jobs or a scheduler, not both")
            if not is_cluster(scheduler):
                raise InputError(
                    f"a scheduler is a Dask client or an address such as tcp://HOST:8786, not {scheduler!r}"
                )
            jobs = scheduler
        with running(self, out, Placement(checked_jobs(jobs), progress), trust_stored) as made:
            result = StudyResult(*made)
            if out is not None and report and not result.interrupted:
                result.save_report(Path(out, REPORT))
        return result
