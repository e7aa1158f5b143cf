"""Running a study: plan it, skip what is stored, keep each run as it finishes, and report."""

import contextlib
import logging
import sys
from collections.abc import Callable

from tqdm.auto import tqdm

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, holding
from mgp_logic.languages.language import Language
from mgp_logic.studies.analysis.results import StudyResult
from mgp_logic.studies.experiment.controls import found_operators, studied_demes
from mgp_logic.studies.experiment.design import Study
from mgp_logic.studies.experiment.folder import PLAN, REPORT, STORE, TABLE, Folder, check_folder, read_records
from mgp_logic.studies.experiment.planning import Planned, make_plan
from mgp_logic.studies.experiment.records import Record, Records
from mgp_logic.studies.experiment.workers import Finished, Task, run_here, run_locally, run_on_cluster

MAX_JOBS = 512
_OPERATORS_PRINTED = 50


def run_study(
    study: Study,
    out: AnyPath | None,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
    report: bool,
) -> StudyResult:
    if jobs is not None and scheduler is not None:
        raise InputError("give jobs or a scheduler, not both")
    if jobs is not None and (not isinstance(jobs, int) or not 1 <= jobs <= MAX_JOBS):
        raise InputError(f"jobs is a number from 1 to {MAX_JOBS}, not {jobs!r}")
    if out is not None:
        check_folder(out)
    planned = make_plan(study)
    plan = planned.plan
    _check_arms(planned)

    def complete(records: Records, keep: Callable[[Record], None]) -> StudyResult:
        # Seed by seed, so that a study which is cut short still has pairs.
        tasks = [(key, seed) for seed in plan.seeds for key in planned.graphs if (key, seed) not in records]
        result = StudyResult(plan, records, reused=len(records))
        shown = sys.stderr.isatty() if progress is None else progress
        try:
            with contextlib.closing(_finishing(planned, tasks, jobs or 1, scheduler)) as finished:
                for record in tqdm(finished, total=len(tasks), unit=" runs", leave=False, disable=not shown):
                    records[record.key, record.seed] = record
                    keep(record)
        except KeyboardInterrupt:
            result.interrupted = True
        return result

    if out is None:
        return _checked(complete({}, lambda _: None))
    with holding(out, (PLAN, STORE, TABLE, REPORT)) as path:
        stored, others = read_records(path, plan)
        if others:
            plan.notes.append(
                f"The folder also keeps {others:,} runs of other settings, seeds or releases, left out here."
            )
        records = {task: record for task, record in stored.items() if not record.failure}
        folder = Folder(path, planned, records)
        result = complete(records, folder.add)
        folder.write_table()
        if report and not result.interrupted:
            result.save_report(path / REPORT)
        return _checked(result)


def _check_arms(planned: Planned) -> None:
    """Refuse now what would fail runs later. An ambiguous grammar would fail only some, which is a bias."""
    printed: set[Language] = set()
    for cell in planned.plan.cells:
        try:
            for population in studied_demes(found_operators(planned.graphs[cell.key])):
                if population.language not in printed:
                    printed.add(population.language)
                    for operator in population.store.terms(population.members["root"][:_OPERATORS_PRINTED]):
                        population.language.format(operator)
        except InputError as error:
            raise InputError(f"{cell.arm} on {cell.problem}: {error}") from None


def _finishing(planned: Planned, tasks: list[Task], jobs: int, scheduler: str | None) -> Finished:
    missing = {key for key, _ in tasks}
    graphs = {key: graph for key, graph in planned.graphs.items() if key in missing}
    kinds = {
        (cell.problem, cell.factors["setup"], cell.factors["grammar"], cell.control): cell.key
        for cell in planned.plan.cells
        if cell.key in missing
    }
    if tasks and scheduler is not None:
        return run_on_cluster(graphs, tasks, scheduler, list(kinds.values()))
    if jobs > 1 and len(tasks) > 1:
        return run_locally(graphs, tasks, jobs, list(kinds.values()))
    return run_here(graphs, tasks)


def _checked(result: StudyResult) -> StudyResult:
    failures = [record.failure for record in result.records.values() if record.failure]
    if failures and len(failures) == len(result.records) and not result.interrupted:
        raise InputError(f"every run failed; the first with {failures[0]}")
    if failures:
        logging.getLogger("mgp_logic").warning(
            "mgp: %d of %d runs failed; the first with %s", len(failures), len(result.records), failures[0]
        )
    return result
