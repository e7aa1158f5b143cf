"""A task at work in a run.

The search works on a few cases. A tree that is right on those is tried on all known cases, and then proved if the
task has more than can be listed. What refutes it joins the search's cases.
"""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.programs.deduction.conditionals import conditional_places
from mgp_logic.domains.programs.deduction.goals import ProgramGoal
from mgp_logic.domains.programs.deduction.matching import Matcher
from mgp_logic.domains.programs.deduction.pool import ProgramPool, SymbolShapes, grow
from mgp_logic.domains.programs.evaluation.judging import Judge, errors_by_case, run_constraints, score
from mgp_logic.domains.programs.evaluation.sheets import Sheet
from mgp_logic.domains.programs.evaluation.values import Values
from mgp_logic.domains.programs.prover import Verification, prove
from mgp_logic.domains.programs.sampling import cases_near
from mgp_logic.domains.programs.sygus.specification import Case
from mgp_logic.domains.programs.task import CompiledTask
from mgp_logic.domains.programs.tuning import Tuning
from mgp_logic.errors import Interrupted
from mgp_logic.languages.compiled import Grammar
from mgp_logic.problems.problem import Answer, Arrays, Champion, Evaluator, Limits, Members
from mgp_logic.problems.protocols import Revises
from mgp_logic.terms.store import SIZE_CEILING, Store

# The search starts with this many of the examples or, without examples, this many sampled cases.
FIRST_EXAMPLES = 128
FIRST_SAMPLES = 32
NEW_CASES = 8  # the most that one refuted tree adds
# The error of a tree that is right on the search's cases, and is not known to be right on all.
UNPROVED = 0.5
# When the prover gives up, the search goes on for about as long as it took. Then it gets twice the effort.
FIRST_EFFORT = 1_000_000
_MOST_EFFORT = 2**31
_EFFORT_PER_MEMBER = 100
_FIXED_COST = 20  # of trying a term for the pool, in cases
_POOL_VALUES = 8_000_000
_POOL_CHARACTERS = 24_000_000
_MOST_CACHED_BYTES = 64_000_000
_MOST_CACHED_ROWS = 100_000


class _CheckResults(msgspec.Struct):
    """What the checks have found so far. Trees are known by their digests."""

    cases: list[tuple[bool | int | str, ...]]
    pending: list[tuple[bool | int | str, ...]] = []  # cases that join at the next generation
    proved: set[int] = set()
    refuted: set[int] = set()  # with no case that could show it
    size_to_beat: int = SIZE_CEILING  # that of the smallest proved tree
    effort: int = FIRST_EFFORT
    members_to_wait: int = 0  # before the prover is asked again
    members_seen: int = 0  # since the cases last changed


class ProgramEvaluator(Evaluator, Revises):
    has_cases = True

    def __init__(self, task: CompiledTask, store: Store, limits: Limits):
        self.task = task
        self._store = store
        self._limits = limits
        self._matchers: dict[Grammar, tuple[Matcher, SymbolShapes, Tuning]] = {}
        self._checks = _CheckResults(self._first_cases())
        self._use_cases()

    def _first_cases(self) -> list[Case]:
        cases = self.task.cases
        if self.task.specification.examples is not None:
            step = math.ceil(len(cases) / FIRST_EXAMPLES)
            return cases[::step]
        if not self.task.specification.is_pointwise:
            return cases[:FIRST_SAMPLES]
        # A case that any result meets says nothing.
        informative = np.flatnonzero(~self._full_judge.is_free & self._full_judge.is_defined)
        return [cases[place] for place in informative[:FIRST_SAMPLES]] or cases[:1]

    def _judge_for(self, sheet: Sheet, row_count: int) -> Judge:
        task = self.task
        values = Values(sheet, self._store, row_count, self._limits.max_depth)
        return Judge(values, sheet, task.specification, task.sort)

    @functools.cached_property
    def _full_judge(self) -> Judge:
        return self._judge_for(self.task.sheet(self.task.cases), 0)

    def _use_cases(self) -> None:
        self._sheet = self.task.sheet(self._checks.cases)
        row_count = min(self._limits.memory, _MOST_CACHED_BYTES) // (8 * self._sheet.row_length)
        self._keeps_values = self.task.specification.is_pointwise and row_count > 0
        cached_rows = min(row_count, _MOST_CACHED_ROWS) if self._keeps_values else 0
        self._judge = self._judge_for(self._sheet, cached_rows)
        for matcher, shapes, tuning in self._matchers.values():
            self._renew_pool(matcher, shapes, tuning)

    def matcher(self, grammar: Grammar, tuning: Tuning) -> Matcher | None:
        """What the deductive primitives of one population share. Without a wanted result they have no goal."""
        if not self.task.specification.is_pointwise:
            return None
        if grammar not in self._matchers:
            shapes = SymbolShapes(grammar, conditional_places(self.task.functions, self._store.symbols))
            self._matchers[grammar] = Matcher(), shapes, tuning
            self._renew_pool(*self._matchers[grammar])
        matcher, _, _ = self._matchers[grammar]
        return matcher

    def _renew_pool(self, matcher: Matcher, shapes: SymbolShapes, tuning: Tuning) -> None:
        capacity = min(tuning.pool_size, _POOL_VALUES // self._sheet.row_length)
        code = self._sheet.code(self._store.symbols, capacity + 3, _POOL_CHARACTERS)
        pool = ProgramPool(shapes, code, capacity)
        self._grow(pool, tuning)
        matcher.use(ProgramGoal(self._judge, self.task.functions), pool)

    @property
    def crowded(self) -> bool:
        return self._keeps_values and self._judge.values.cache.crowded

    def revise(self) -> bool:
        checks = self._checks
        if not checks.pending:
            return False
        checks.cases += checks.pending
        checks.pending = []
        checks.members_seen = 0
        self._use_cases()
        return True

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        self._checks.members_seen += len(populations[0])
        self._checks.members_to_wait -= len(populations[0])
        for matcher, _, tuning in self._matchers.values():
            before = matcher.pool.steps
            self._grow(matcher.pool, tuning)
            matcher.new_probes = matcher.pool.steps - before

    def _grow(self, pool: ProgramPool, tuning: Tuning) -> None:
        """A term costs more with more cases, and the pool must not take the search's time."""
        share = (_FIXED_COST + 10) / (_FIXED_COST + len(self._checks.cases))
        grow(pool, tuning.pool_start + int(share * tuning.pool_growth * self._checks.members_seen))

    def score(self, members: Members, output: int) -> None:
        score(self._judge, members)
        if self.task.specification.examples is not None and len(self._checks.cases) == len(self.task.cases):
            return
        passing = np.flatnonzero(members["error"] == 0)
        if len(passing):
            smallest_first = passing[np.argsort(members["size"][passing], kind="stable")]
            self._check(members, smallest_first.tolist())

    def _check(self, members: Members, passing: list[int]) -> None:
        checks = self._checks
        roots = members["root"][passing]
        digests = self._store.nodes["digest"][roots].tolist()
        sizes = members["size"][passing].tolist()
        for place, root, digest, size in zip(passing, roots.tolist(), digests, sizes, strict=True):
            is_ready = not checks.pending and checks.members_to_wait <= 0
            if is_ready and size < checks.size_to_beat and digest not in checks.refuted:
                self._verify(root, digest, size)
            if digest in checks.refuted:
                members["fitness"][place] = -1
                members["error"][place] = 1
            elif digest not in checks.proved:
                members["error"][place] = UNPROVED

    def _failures(self, root: int, cases: Sequence[Case] | None = None) -> list[Case]:
        """Of these cases, or of all that are known. Where the tree is undefined, only an example counts."""
        if cases is None:
            judge = self._full_judge
        else:
            judge = self._judge_for(self.task.sheet(cases), 0)
        run_constraints(judge, root)
        failing = ~judge.holding()
        if self.task.specification.examples is None:
            failing &= ~judge.undefined()
        return list(itertools.compress(cases or self.task.cases, failing))

    def _verify(self, root: int, digest: int, size: int) -> None:
        checks = self._checks
        task = self.task
        checks.pending = self._failures(root)[:NEW_CASES]
        if checks.pending:
            return
        verification = Verification(is_proved=True)
        if task.specification.examples is None:
            program = task.function_of(self._store.term(root))
            verification = prove(task.specification, program, checks.effort, self._must_stop)
        if verification.is_proved:
            checks.proved.add(digest)
            checks.size_to_beat = size
            return
        if not verification.is_refuted:
            checks.members_to_wait = checks.effort // _EFFORT_PER_MEMBER
            checks.effort = min(2 * checks.effort, _MOST_EFFORT)
            return
        if verification.counterexample:
            near = cases_near(verification.counterexample, task.specification, task.cases, len(checks.cases))
            checks.pending = self._failures(root, near)[:NEW_CASES]
        # No case shows a fault that lies past our bounds, or in a division by 0.
        if not checks.pending:
            checks.refuted.add(digest)

    def _must_stop(self) -> bool:
        """The generation is finished without the prover, since the members may be between two scores."""
        try:
            self.check_in()
        except Interrupted:
            return True
        return False

    def cases(self, members: Members, output: int, stream: Stream) -> FloatTable:
        errors = np.empty((len(members), len(self._checks.cases)))
        errors_by_case(self._judge, members, errors)
        return errors

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        best = front[-1]
        examples = self.task.specification.examples
        details: dict[str, Any] = {}
        if not best.error:
            return Answer(best.term, 0.0, True, front)
        error = float(len(self._failures(self._store.add(best.term))))
        if examples is not None:
            return Answer(best.term, error, not error, front)
        if best.error == UNPROVED and not error and not self._checks.pending:
            details["why_not_solved"] = (
                "It is right on every case that was tried, but Z3 could neither prove nor refute it."
            )
        return Answer(best.term, max(error, best.error), False, front, details)

    def snapshot(self) -> Arrays:
        encoded = msgspec.msgpack.encode(self._checks, order="deterministic")
        return {"standing": np.frombuffer(encoded, np.uint8)}

    def restore(self, arrays: Arrays) -> None:
        self._checks = msgspec.msgpack.decode(arrays["standing"].tobytes(), type=_CheckResults)
        self._use_cases()
