"""A regression problem at work in one run."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mgp_logic.compiled.arrays import FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.regression.choice import Finisher
from mgp_logic.domains.regression.formulas import format_arithmetic
from mgp_logic.domains.regression.functions import codes_of
from mgp_logic.domains.regression.least_squares import scale
from mgp_logic.domains.regression.pool import Pool
from mgp_logic.domains.regression.scoring import NumberValues, errors_on, fitness_of, score
from mgp_logic.domains.regression.tape import Tape
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import Grammar
from mgp_logic.problems.problem import Answer, Champion, Evaluator, Limits, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    from mgp_logic.domains.regression.problem import Regression

LEXICASE_ROWS = 64
ROWS_PER_BATCH = 5_000_000


class RegressionEvaluator(Evaluator):
    def __init__(self, problem: "Regression", store: Store, limits: Limits):
        self.problem, split = problem, problem.split
        values = NumberValues()
        self.values: NumberValues = values
        values.store, values.code_of = store, codes_of(store.symbols, problem.leaves)
        values.columns, values.target = split.rows.part(slice(split.searched))
        values.training, values.scaling = split.training, problem.scaling
        values.spread, values.tolerance = problem.spread, problem.tolerance
        values.allocate(limits)
        self.batch = max(1, ROWS_PER_BATCH // split.searched)
        self._pool: Pool | None = None
        self._error_on_all_rows = functools.lru_cache(4096)(self._scaled_error)

    @property
    def crowded(self) -> bool:
        return self.values.cache.crowded

    @functools.cached_property
    def _finisher(self) -> Finisher:
        return Finisher(self.problem)

    def pool(self, grammar: Grammar) -> Pool:
        """Made for the first goal-directed primitive that asks, so that other runs do not pay for it."""
        if self._pool is None:
            values = self.values
            tape = Tape(values.store, values.code_of, values.columns, values.target, values.scaling)
            self._pool = Pool(tape, grammar, values.training)
        return self._pool

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        if self._pool is not None:
            self._pool.begin_generation(populations[0]["root"].copy(), stream)

    def score(self, members: Members, output: int) -> None:
        score(self.values, members)
        if len(self.values.target) < len(self.problem.values):
            # What is exact on a sample of the rows is a solution only if it is exact on the rest.
            exact = np.flatnonzero(members["error"] == 0)
            for place in exact[np.argsort(members["size"][exact], kind="stable")]:
                error = self._error_on_all_rows(self.values.store.term(members["root"].item(place)))
                if error <= self.problem.tolerance:
                    break  # It keeps the larger ones off the front.
                fitness = fitness_of(self.values, error) if error < math.inf else math.nan
                members["error"][place], members["fitness"][place] = error, fitness

    def _scaled_error(self, term: Term) -> float:
        rows = self.problem.split.rows
        return math.sqrt(scale(self._finisher.values(term, rows), rows.target, self.problem.scaling)[2])

    def cases(self, members: Members, output: int, stream: Stream) -> FloatTable:
        training = self.values.training
        rows = np.sort(stream.generator().choice(training, min(training, LEXICASE_ROWS), replace=False))
        errors = np.empty((len(members), len(rows)))
        errors_on(self.values, members, rows.astype(np.int32), errors)
        return errors

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        finisher, problem = self._finisher, self.problem
        models = finisher.candidates(front)
        if not models:
            raise InputError(
                f"no formula that was found is defined on every row of {problem.name}; run longer"
            )
        chosen = finisher.final(models[0].term)
        best = self._champion(chosen, finisher.whole_error(chosen))
        others = [
            self._champion(each.term, finisher.error(each.term, finisher.final_rows)) for each in models[1:]
        ]
        others.sort(key=lambda each: each.error)
        kept: list[Champion] = []
        for each in sorted([best, *others], key=lambda each: each.term.size):
            # Between solutions, a smaller error is only rounding.
            least = kept[-1].error if kept else math.inf
            if each is best or (each.error < least * (1 - 1e-6) and least > problem.tolerance):
                kept.append(each)
        details: dict[str, Any] = {"r_squared": 1 - (best.error / problem.spread) ** 2}
        if problem.split.training < len(problem.values):
            details["held_out_error"] = models[0].held_out_error
        details["protected_formula"] = format_arithmetic(best.term, protected=True)
        details["front"] = [
            {"size": each.term.size, "error": each.error, "formula": problem.format(each.term)}
            for each in kept
        ]
        return Answer(best.term, best.error, best.error <= problem.tolerance, kept, details)

    def _champion(self, term: Term, error: float) -> Champion:
        return Champion(term, error, fitness_of(self.values, error) if error < math.inf else -math.inf)
