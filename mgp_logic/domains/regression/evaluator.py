"""A regression problem at work in one run."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.regression.data import WEIGHTED_ROUNDING, Data
from mgp_logic.domains.regression.finishing.answer import answer_of
from mgp_logic.domains.regression.finishing.choice import Chooser
from mgp_logic.domains.regression.formulas import constants_in, probabilities
from mgp_logic.domains.regression.functions import FUNCTIONS
from mgp_logic.domains.regression.noise import NOISE_ROWS, Noise, likeliest_noise
from mgp_logic.domains.regression.numerics.losses import HUBER, LINE, fit_line
from mgp_logic.domains.regression.numerics.table import OwnFunctions, Table
from mgp_logic.domains.regression.patterns import has_pattern
from mgp_logic.domains.regression.rows import Rows
from mgp_logic.domains.regression.search.pool import RegressionPool
from mgp_logic.domains.regression.search.scoring import Scorer, errors_on, fitness_of, score
from mgp_logic.domains.regression.search.settings import Tuning
from mgp_logic.domains.regression.verdict import PLAIN_SIZE, Verdict
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Answer, Champion, Evaluator, Limits, Members
from mgp_logic.problems.protocols import MOST_HASTE, Finishes, SeesNoise
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

LEXICASE_ROWS = 64
ROWS_PER_BATCH = 5_000_000
# The deviance that each node has to save, for a better fit to count as progress.
PROGRESS_PER_NODE = 3.0
# How many of a batch's exact trees are finished to see if they are solutions, and how many such answers are kept.
MAX_CONFIRMATIONS = 3
MAX_REMEMBERED = 4096


class RegressionEvaluator(Evaluator, Finishes, SeesNoise):
    # Finishing finds polynomials that the search misses. A run without a limit has given up by then.
    finish_after = 250

    def __init__(
        self,
        data: Data,
        language: Language,
        scaling: bool,
        write: Callable[[Term], str],
        store: Store,
        limits: Limits,
    ):
        """`write` gives a formula's text."""
        self.verdict = Verdict(data)
        data = data.for_search
        self.data = data
        self.language = language
        self.store = store
        self.limits = limits
        self._write = write
        self.own = OwnFunctions(list(data.functions.values())[len(FUNCTIONS) :])
        split = data.split
        searched = split.rows.part(slice(split.searched))
        scorer = Scorer(self._table(searched), limits)
        scorer.training = split.training
        scorer.freedom = LINE if scaling else 0
        scorer.baseline = data.baseline
        scorer.tolerance = data.tolerance
        scorer.most_rounding = self.verdict.most_rounding
        self.scorer = scorer
        self.batch = max(1, ROWS_PER_BATCH // split.searched)
        self._pools: dict[Tuning, RegressionPool] = {}
        self._confirmed: dict[Term, float] = {}
        self._haste = (0, 1)

    def _table(self, rows: Rows) -> Table:
        return self.data.table_of(rows, self.store, self.language, self.own)

    @property
    def crowded(self) -> bool:
        return self.scorer.cache.crowded

    @functools.cached_property
    def _chooser(self) -> Chooser:
        """It gives the rows no weights but the user's."""
        return self._new_chooser(self.verdict.data)

    def _chooser_for(self, data: Data) -> Chooser:
        if data is self.verdict.data:
            return self._chooser
        return self._new_chooser(data)

    def _new_chooser(self, data: Data) -> Chooser:
        return Chooser(self.verdict, data, self.language, bool(self.scorer.freedom), self.own, self.limits)

    def pool(self, grammar: Grammar, tuning: Tuning) -> RegressionPool:
        """Made for the first goal-directed primitive that asks, so that other runs do not pay for it."""
        if tuning not in self._pools:
            scorer = self.scorer
            scorer.wave_discount = tuning.wave_discount
            scorer.unit_discount = tuning.unit_discount
            scorer.remembered["digest"] = 0
            probe_rows = np.arange(min(tuning.probe_rows, scorer.training))
            probed = self._table(self.data.split.rows.part(probe_rows))
            if self.data.own_loss:
                # A fit of constants would call Python hundreds of times.
                probed.fit.loss = HUBER
                probed.fit.response = probed.fit.target
            groups = self.data.units.groups if self.data.units else np.zeros((0, 1))
            self._pools[tuning] = RegressionPool(
                probed, scorer.freedom, grammar, tuning, scorer.table, scorer.training, groups
            )
        return self._pools[tuning]

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        for pool in self._pools.values():
            pool.begin_generation(populations[0]["root"].copy(), stream)

    def score(self, members: Members, output: int) -> None:
        score(self.scorer, members)
        self.own.raise_failure()
        if self.data.own_loss:
            self.data.own_loss.raise_failure()
        self._confirm_solutions(members)

    def _confirm_solutions(self, members: Members) -> None:
        """An error of 0 ends the search, so it stands only if the verdict on the finished formula agrees."""
        data = self.data
        exact = np.flatnonzero(members["error"] == 0)
        if not len(exact) and data is not self.verdict.data:
            self._confirm_nearest(members)
        error = data.tolerance
        smallest_first = exact[np.argsort(members["size"][exact], kind="stable")]
        for rank, place in enumerate(smallest_first):
            if rank < MAX_CONFIRMATIONS:
                error = self._confirmed_error(self.store.term(members["root"].item(place)))
            if not error:
                return  # It keeps the larger ones off the front.
            members["error"][place] = error
            members["fitness"][place] = math.nan
            if error < math.inf:
                members["fitness"][place] = fitness_of(self.scorer, error)

    def _confirm_nearest(self, members: Members) -> None:
        """The best small tree may be a solution whose error is only the rounding that the weights stress."""
        errors = np.where(members["size"] <= PLAIN_SIZE, members["error"], math.inf)
        nearest = members[np.argmin(np.fmin(errors, math.inf))]
        is_near = nearest["size"] <= PLAIN_SIZE and nearest["error"] <= WEIGHTED_ROUNDING * self.data.baseline
        if is_near and not self._confirmed_error(self.store.term(int(nearest["root"]))):
            nearest["error"] = 0
            nearest["fitness"] = fitness_of(self.scorer, 0.0)

    def mark(self, front: Members, before: tuple[float, float]) -> tuple[float, float]:
        """Fitting the noise a little better with a larger formula is no progress."""
        costs = self._costs(front)
        if costs.min() < before[0] - PROGRESS_PER_NODE:
            return float(costs.min()), 0.0
        return before

    def _costs(self, front: Members) -> Floats:
        return np.asarray(
            2 * self.scorer.training * np.log(front["error"]) + PROGRESS_PER_NODE * front["size"]
        )

    def haste(self, front: Members) -> int:
        leader = front[np.argmin(self._costs(front) + PROGRESS_PER_NODE * front["size"])]
        digest = self.store.nodes["digest"].item(leader["root"])
        if self._haste[0] != digest:
            self._haste = digest, self._haste_after(self.store.term(int(leader["root"])))
        return self._haste[1]

    def _haste_after(self, tree: Term) -> int:
        if not self._leaves_only_noise(tree):
            return 1
        # With several constants, a tree may mimic a simpler law down to the noise.
        if sum(2 * each.value % 1 != 0 for each in constants_in(tree)) > 1:
            return MOST_HASTE // 2
        return MOST_HASTE

    def _leaves_only_noise(self, tree: Term) -> bool:
        data = self.data
        rows = data.split.rows.part(slice(min(data.split.searched, NOISE_ROWS)))
        values = data.values(tree, rows)
        fit = data.fit_of(rows)
        fit_line(fit, values, self.scorer.freedom)
        fitted = (fit.slope * values + fit.intercept) * data.unit
        if data.loss == "logistic":
            fitted = probabilities(fitted)
        return not has_pattern(rows, fitted)

    def _confirmed_error(self, tree: Term) -> float:
        """0 if it ends the search, and otherwise its error on all rows, or the tolerance if that is more."""
        data = self.data
        if len(self._confirmed) > MAX_REMEMBERED:
            self._confirmed.clear()
            # Its store is never reclaimed.
            del self._chooser
        if tree not in self._confirmed:
            error = 0.0
            if self._chooser.solution_from(tree) is None:
                squared = fit_line(data.fit_of(data.rows), data.values(tree, data.rows), self.scorer.freedom)
                error = max(math.sqrt(squared) * data.unit, data.tolerance)
            self._confirmed[tree] = error
        return self._confirmed[tree]

    def cases(self, members: Members, output: int, stream: Stream) -> FloatTable:
        training = self.scorer.training
        rows = np.sort(stream.generator().choice(training, min(training, LEXICASE_ROWS), replace=False))
        errors = np.empty((len(members), len(rows)))
        errors_on(self.scorer, members, rows.astype(np.int32), errors)
        return errors

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        noise, chooser = self._chooser_for_noise(front)
        choice = chooser.choose(front)
        if self.data.own_loss:
            self.data.own_loss.raise_failure()
        if choice is None:
            raise InputError("no formula that was found is defined on every row of the table; run longer")
        return answer_of(chooser, choice, noise, self._write, self._fitness)

    def _chooser_for_noise(self, front: Sequence[Champion]) -> tuple[Noise | None, Chooser]:
        """The search's weights were a guess. The misses of its best formula show what they should be."""
        data = self.verdict.data
        if not any(data.powers) or not front[-1].error:
            return None, self._chooser
        guessing = self._chooser_for(self.data)
        leader = guessing.leader(front)
        if leader is None:
            return None, guessing
        sample = data.split.rows
        fitted = data.values(leader, sample)
        judged = slice(NOISE_ROWS)
        _, noise = likeliest_noise(fitted[judged], sample.part(judged), data.powers)
        return noise, self._chooser_for(data.with_noise(noise, fitted))

    def _fitness(self, error: float) -> float:
        return fitness_of(self.scorer, error) if error < math.inf else -math.inf
