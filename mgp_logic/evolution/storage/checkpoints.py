"""The folder in which a run is saved as it goes."""

import dataclasses
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mgp_logic.errors import InputError
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result, is_run_report
from mgp_logic.evolution.storage.saving import note_cut, save_run
from mgp_logic.files import write_whole
from mgp_logic.problems.protocols import Reopens

FILE = "checkpoint.npz"
# Saves are this many seconds apart, or further if they would take more than a twentieth of the time.
INTERVAL = 2.0


class FailedWrites:
    """A full disk must not cost the search too, so a file that cannot be written only gives a warning, once."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    @contextmanager
    def survived(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if str(error) not in self._told:
                logging.getLogger("mgp_logic").warning("mgp: %s. The last checkpoint stands.", error)
            self._told.add(str(error))


class Checkpoints:
    """Call it after each generation; it saves when that is due."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._due = 0.0
        self._failed_writes = FailedWrites()

    def start(self, run: Run) -> None:
        taken = [name for name in (FILE, "result.json") if (self.folder / name).exists()]
        if taken:
            fix = f"continue it with `mgp resume {self.folder}`, or choose another folder"
            raise InputError(f"it already holds a run ({taken[0]}); {fix}", self.folder)
        save_run(run, self.folder / FILE)

    def __call__(self, run: Run) -> None:
        if time.monotonic() >= self._due:
            begun = time.monotonic()
            with self._failed_writes.survived():
                save_run(run, self.folder / FILE)
            self._due = time.monotonic() + max(INTERVAL, 20 * (time.monotonic() - begun))

    def with_reported_answers(self, result: Result) -> Result:
        """If the run has not gone on since it ended, its problems may keep what it reported then."""
        try:
            stored = json.loads((self.folder / "result.json").read_bytes())
            if stored["offspring"] != result.offspring:
                return result
            reported = {
                name: (stored["formulas"][name], stored["errors"][name], stored["details"].get(name, {}))
                for name in result.answers
            }
        except (OSError, ValueError, LookupError, TypeError):
            return result
        answers = dict(result.answers)
        for name, problem in result.problems.items():
            if name in answers and isinstance(problem, Reopens):
                answers[name] = problem.reopen(answers[name], *reported[name])
        return dataclasses.replace(result, answers=answers)

    def end(self, run: Run, result: Result) -> None:
        with self._failed_writes.survived():
            if run.is_mid_generation:
                note_cut(run, self.folder / FILE)
            else:
                save_run(run, self.folder / FILE)
            write_whole(self.folder / "result.json", json.dumps(result.to_data(), indent=1))
            report = self.folder / "report.html"
            if is_run_report(report) or not os.path.lexists(report):
                result.save_report(report)
