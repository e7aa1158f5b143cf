"""Shortens the proofs of a database: every chosen theorem with little effort, and then all again with more."""

import fnmatch
import inspect
import os
import sys
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from typing import Any

from tqdm import tqdm

from mgp_logic.clocks import search_clocks
from mgp_logic.domains.proofs.databases.database import Database, Statement
from mgp_logic.domains.proofs.databases.reader import read_database
from mgp_logic.domains.proofs.databases.results import ShortenedDatabase, Theorem
from mgp_logic.domains.proofs.databases.search import EFFORTS, Attempt, Finding, Length, Search, Size
from mgp_logic.domains.proofs.databases.verifier import Verifier
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.files import AnyPath
from mgp_logic.interrupts import deferring_interrupts
from mgp_logic.workers.jobs import Jobs, checked_jobs
from mgp_logic.workers.pool import LOST, Pool, open_pool

_DEFAULT_BUDGET = Budget(time_limit=60, stop="budget")
_BUDGET_OPTIONS = ("time_limit", "cpu_limit", "stop")
_SHORTEN_OPTIONS = {*inspect.signature(evolve).parameters, "axioms", "premises", "hints", "minimise"}


def shorten_database(
    path: AnyPath,
    theorems: Sequence[str],
    avoid: Sequence[str],
    jobs: Jobs = None,
    progress: bool | None = None,
    **options: Any,
) -> ShortenedDatabase:
    # The search draws nothing, so any seed gives the same result.
    options.pop("seed", None)
    for name, value in options.items():
        if name not in _SHORTEN_OPTIONS:
            raise InputError(unknown("option", name, ["theorems", "avoid", *_BUDGET_OPTIONS]))
        if value is not None and name not in _BUDGET_OPTIONS:
            raise InputError(
                f"the option {name.replace('_', '-')} is not for a Metamath database; leave it out"
            )
    budget = _DEFAULT_BUDGET.overridden(**options)
    checked_jobs(jobs)
    database = read_database(path)
    avoided = [number for pattern in avoid for number in _matching(database, pattern, ("$a", "$p"))]
    searcher = _Searcher(database, avoided)
    chosen = _choose(searcher, theorems)
    if progress is None:
        progress = sys.stderr.isatty()
    with closing(open_pool(searcher, jobs, "the search")) as pool:
        return _Rounds(searcher, chosen, budget, progress).run(pool)


class _Searcher:
    """It makes attempts. A worker is sent only the path, and reads the database for itself."""

    def __init__(self, database: Database, avoided: Collection[int]):
        self.database = database
        self.avoided = avoided
        self.verifier = Verifier(database)
        self.proofs = self.verifier.verify_all()
        self.search = Search(database, self.verifier.frames, self.proofs, avoided)

    def __call__(self, attempt: Attempt) -> Finding | None:
        return self.search.shorten(attempt)

    def __reduce__(self) -> Any:
        return _searcher_for, (os.path.abspath(self.database.source.path), self.avoided)


def _searcher_for(path: str, avoided: Collection[int]) -> _Searcher:
    return _Searcher(read_database(path), avoided)


def _matching(database: Database, pattern: str, keywords: Sequence[str]) -> list[int]:
    labels = [each.label for each in database.statements if each.keyword in keywords]
    found = [label for label in labels if fnmatch.fnmatchcase(label, pattern)]
    if not found:
        raise InputError(unknown(f"{' or '.join(keywords)} statement", pattern, labels), database.source.path)
    return [database.numbers[label] for label in found]


def _obstacle(searcher: _Searcher, theorem: int) -> str | None:
    """Why its proof must stay as it is."""
    database = searcher.database
    statement = database.statements[theorem]
    if statement.source is not database.source:
        return f"it stands in the included file {statement.source.path}; shorten that file"
    if statement.is_fixed:
        return "its comment says that proof modification is discouraged; remove that mark first"
    if searcher.proofs[theorem] is None:
        return "its proof is incomplete"
    if not database.is_logical(statement):
        return "it does not start with |-, and so has no logical steps"
    return None


def _choose(searcher: _Searcher, patterns: Sequence[str]) -> list[int]:
    """Those that are named, or else those without distinct-variable conditions."""
    database = searcher.database
    if not database.theorems:
        raise InputError("it has no theorem ($p), and so no proof to shorten", database.source.path)
    chosen = set()
    for pattern in patterns:
        matching = _matching(database, pattern, ("$p",))
        if all(_obstacle(searcher, theorem) for theorem in matching):
            statement = database.statements[matching[0]]
            reason = f"{statement.label} cannot be shortened: {_obstacle(searcher, matching[0])}"
            raise statement.source.error(reason, statement.position)
        chosen.update(matching)
    if not patterns:
        conditions = searcher.search.patterns.condition_counts
        chosen = {theorem for theorem in database.theorems if not conditions[theorem]}
    free = [theorem for theorem in sorted(chosen) if not _obstacle(searcher, theorem)]
    if not free:
        raise InputError(
            "it has no theorem of its own that may be changed and needs no distinct-variable conditions; "
            "name some with --theorem, or give the included file that holds them",
            database.source.path,
        )
    return free


def _written_size(statement: Statement) -> Size | None:
    words = statement.proof_text.split()
    if words[0] != "(":
        return None
    return Size(words.index(")") - 1, len("".join(words)) - len("()"))


class _Rounds:
    def __init__(self, searcher: _Searcher, chosen: Sequence[int], budget: Budget, progress: bool):
        self._searcher = searcher
        self._statements = searcher.database.statements
        self._budget = budget
        self._progress = progress
        self._steps = {
            theorem: steps for theorem in chosen if (steps := searcher.proofs[theorem]) is not None
        }
        self._given: dict[int, Length] = {}
        self._shorter: dict[int, tuple[str, Length]] = {}
        self._unreadable: list[int] = []
        self._waiting: deque[Attempt] = deque()
        self._is_interrupted = False
        self._has_gained = False

    def run(self, pool: Pool) -> ShortenedDatabase:
        self._begun = search_clocks()
        with deferring_interrupts(lambda: setattr(self, "_is_interrupted", True)):
            for effort in EFFORTS:
                self._has_gained = False
                self._take_round(pool, effort)
                stop_reason = self._stop_reason()
                if not (stop_reason or self._has_gained or self._budget.stop in ("first", "budget")):
                    stop_reason = "stalled"
                if stop_reason:
                    break
        return self._result(stop_reason or "exhausted")

    def _stop_reason(self) -> str | None:
        wall, cpu = search_clocks()
        if self._is_interrupted:
            return "interrupted"
        if self._budget.stop == "first" and self._shorter:
            return "solved"
        return self._budget.reached(time_limit=wall - self._begun[0], cpu_limit=cpu - self._begun[1])

    def _take_round(self, pool: Pool, effort: int) -> None:
        """The shortest proofs come first, since they are the quickest to try."""
        order = sorted(self._steps, key=lambda theorem: len(self._steps[theorem]))
        self._waiting.extend(
            Attempt(theorem, self._steps[theorem], self._size_limit(theorem), effort) for theorem in order
        )
        with tqdm(
            total=len(order),
            desc=f"effort {effort}",
            unit=" theorems",
            leave=False,
            disable=not self._progress,
        ) as bar:
            while self._waiting and not self._stop_reason():
                for attempt, finding in pool.as_finished(self._attempts()):
                    bar.set_postfix_str(f"{len(self._shorter):,} shorter", refresh=False)
                    bar.update(self._take(attempt, finding))

    def _attempts(self) -> Iterator[Attempt]:
        while self._waiting and not self._stop_reason():
            yield self._waiting.popleft()

    def _size_limit(self, theorem: int) -> Size | None:
        if theorem in self._given:
            return self._given[theorem].size
        return _written_size(self._statements[theorem])

    def _take(self, attempt: Attempt, finding: Finding | None) -> bool:
        """Whether the theorem is done with in this round."""
        theorem = attempt.theorem
        if finding is LOST:
            return True
        if finding is None:
            del self._steps[theorem]
            self._unreadable.append(theorem)
            return True
        self._given.setdefault(theorem, finding.before._replace(size=attempt.given or finding.before.size))
        if finding.shorter and not self._accept(theorem, *finding.shorter):
            return True
        if finding.line is None:
            return True
        rest = Attempt(theorem, self._steps[theorem], self._size_limit(theorem), attempt.effort, finding.line)
        self._waiting.appendleft(rest)
        return False

    def _accept(self, theorem: int, text: str, length: Length) -> bool:
        try:
            steps = self._searcher.verifier.verify(theorem, text)
        except InputError:
            # The search tells apart only so many variables, and takes every formula after |- to be of one type.
            return False
        assert steps is not None
        self._steps[theorem] = steps
        self._shorter[theorem] = text, length
        self._has_gained = True
        return True

    def _result(self, stop_reason: str) -> ShortenedDatabase:
        cpu_seconds = search_clocks()[1] - self._begun[1]
        statements = self._statements
        goals = [self._outcome(theorem) for theorem in sorted(self._given)]
        untried = [statements[theorem].label for theorem in self._steps if theorem not in self._given]
        unreadable = [statements[theorem].label for theorem in self._unreadable if theorem not in self._given]
        return ShortenedDatabase(
            self._searcher.database, goals, untried, unreadable, cpu_seconds, stop_reason
        )

    def _outcome(self, theorem: int) -> Theorem:
        statement = self._statements[theorem]
        given = self._given[theorem]
        text, best = self._shorter.get(theorem) or (" ".join(statement.proof_text.split()), given)
        return Theorem(
            name=statement.label,
            formula=self._searcher.database.spell(statement.symbols),
            proof=text,
            steps=best.steps,
            lines=best.lines,
            size=best.size.characters,
            given_steps=given.steps,
            given_lines=given.lines,
            given_size=given.size.characters,
        )
