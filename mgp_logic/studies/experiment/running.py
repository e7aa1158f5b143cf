"""Running a study: plan it, check and skip what is stored, and keep each run as it finishes."""

import contextlib
import functools
import itertools
import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tqdm.auto import tqdm

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, holding
from mgp_logic.languages.language import Language
from mgp_logic.studies.experiment.controls import studied_populations, with_first_operators
from mgp_logic.studies.experiment.design import Design
from mgp_logic.studies.experiment.folder import (
    FILES,
    Folder,
    check_folder,
    keep_earlier,
    read_records,
    stored_runs,
)
from mgp_logic.studies.experiment.planning import Planned, make_plan
from mgp_logic.studies.experiment.records import (
    Record,
    Records,
    StudyPlan,
    Task,
    latest_editions,
    next_edition,
)
from mgp_logic.studies.experiment.reuse import carry_out, changed_keys
from mgp_logic.studies.experiment.sources import forgive_own_changes, source_digest
from mgp_logic.workers.jobs import Jobs
from mgp_logic.workers.local import reusing_workers
from mgp_logic.workers.pool import LOST, open_pool

_OPERATORS_PRINTED = 50
# Enough for machines that join a cluster later, without making its scheduler hold a whole large study.
_RUNS_QUEUED = 512


class CompletedRuns(NamedTuple):
    plan: StudyPlan
    records: Records
    reused: int
    interrupted: bool


@dataclass(frozen=True)
class Placement:
    """Where the runs happen, and whether a bar shows it."""

    jobs: Jobs
    progress: bool | None

    @contextlib.contextmanager
    def finishing(self, planned: Planned, tasks: list[Task], unit: str) -> Iterator[Iterator[Record]]:
        """The tasks' records, as they finish. Leaving the context ends what is still running."""
        if self.progress is None:
            shown = sys.stderr.isatty()
        else:
            shown = self.progress
        graphs = {task.key: planned.graphs[task.key] for task in tasks}
        pool = open_pool(functools.partial(carry_out, graphs), self.jobs if tasks else 1, "the study")
        with reusing_workers(), contextlib.closing(pool):
            records = itertools.starmap(_record_of, pool.as_finished(tasks, _RUNS_QUEUED))
            yield iter(tqdm(records, total=len(tasks), unit=unit, leave=False, disable=not shown))


def _record_of(task: Task, result: Record) -> Record:
    if result is LOST:
        return Record(key=task.key, seed=task.seed, failure="its process crashed, or was killed")
    return result


@contextlib.contextmanager
def running(
    design: Design, out: AnyPath | None, placement: Placement, trust_stored: bool
) -> Iterator[CompletedRuns]:
    """Complete the study. The folder stays held within the context, for the report."""
    if out is not None:
        check_folder(out)
    planned = make_plan(design)
    planned.sources.update({key: source_digest(planned.graphs[key]) for key in planned.code})
    _check_arms(planned)
    with contextlib.nullcontext() if out is None else holding(out, FILES) as path:
        if path is None:
            made = _complete(planned, placement, {}, lambda _: None)
        else:
            made = _complete_in(path, planned, placement, trust_stored)
        for key, before in planned.sources.items():
            forgive_own_changes(planned.graphs[key], before)
        yield made
    _report_failures(made)


def _complete_in(path: Path, planned: Planned, placement: Placement, trust_stored: bool) -> CompletedRuns:
    plan = planned.plan
    if planned.code:
        planned.rename_keys(latest_editions(record.key for record in stored_runs(path)))
        try:
            _set_changed_aside(path, planned, placement, trust_stored)
        except KeyboardInterrupt:
            return CompletedRuns(plan, {}, 0, interrupted=True)
    stored, others = read_records(path, plan)
    if others:
        plan.notes.append(
            f"The folder also keeps {others:,} runs of other settings, code, seeds or releases, left out here."
        )
    records = {task: record for task, record in stored.items() if not record.failure}
    keep_earlier(path, plan)
    folder = Folder(path, planned, records)
    made = _complete(planned, placement, records, folder.add)
    folder.write_table()
    return made


def _set_changed_aside(path: Path, planned: Planned, placement: Placement, trust_stored: bool) -> None:
    """Give a new key to each cell whose stored runs no longer hold, so that they never mix with its new ones."""

    def checked(tasks: list[Task]) -> list[Record]:
        with placement.finishing(planned, tasks, " checks") as finished:
            return list(finished)

    if trust_stored:
        planned.plan.notes.append(
            "Any stored runs were taken on trust, and may be those of other Python code."
        )
        return
    changed = changed_keys(planned, stored_runs(path), checked)
    if changed:
        names = [f"{cell.arm} on {cell.problem}" for cell in planned.plan.cells if cell.key in changed]
        planned.rename_keys({key: next_edition(key) for key in changed})
        more = ""
        if len(names) > 1:
            more = f" and {len(names) - 1:,} more"
        note = (
            f"The stored runs of {names[0]}{more} are made again, "
            "since their Python code or its data has changed, or they did not repeat. If the code is only noisy, "
            "or an edit cannot change a run, trust_stored (--trust-stored) keeps such runs."
        )
        planned.plan.notes.append(note)
        logging.getLogger("mgp_logic").warning("mgp: %s", note)


def _complete(
    planned: Planned, placement: Placement, records: Records, keep: Callable[[Record], None]
) -> CompletedRuns:
    plan = planned.plan
    reused = len(records)
    # Seed by seed, so that a study which is cut short still has pairs.
    tasks = [Task(key, seed) for seed in plan.seeds for key in planned.graphs if (key, seed) not in records]
    try:
        with placement.finishing(planned, tasks, " runs") as finished:
            for record in finished:
                record.source_digest = planned.sources.get(record.key, "")
                records[record.key, record.seed] = record
                keep(record)
    except KeyboardInterrupt:
        return CompletedRuns(plan, records, reused, interrupted=True)
    return CompletedRuns(plan, records, reused, interrupted=False)


def _check_arms(planned: Planned) -> None:
    """Refuse now what would fail runs later. An ambiguous grammar would fail only some, which is a bias."""
    printed: set[Language] = set()
    for cell in planned.plan.cells:
        try:
            for population in studied_populations(with_first_operators(planned.graphs[cell.key])):
                if population.language not in printed:
                    printed.add(population.language)
                    for operator in population.store.terms(population.members["root"][:_OPERATORS_PRINTED]):
                        population.language.format(operator)
        except InputError as error:
            raise InputError(f"{cell.arm} on {cell.problem}: {error}") from None


def _report_failures(made: CompletedRuns) -> None:
    failures = [record.failure for record in made.records.values() if record.failure]
    if failures and len(failures) == len(made.records) and not made.interrupted:
        raise InputError(f"every run failed; the first with {failures[0]}")
    if failures:
        logging.getLogger("mgp_logic").warning(
            "mgp: %d of %d runs failed; the first with %s", len(failures), len(made.records), failures[0]
        )
