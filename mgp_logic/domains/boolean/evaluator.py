"""A truth table at work in a run: its values, and the pools that goal-directed primitives ask for."""

from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.boolean.goals import BooleanGoal
from mgp_logic.domains.boolean.pool import BooleanPool
from mgp_logic.domains.boolean.tuning import Tuning
from mgp_logic.domains.boolean.values import GATES, BooleanEvaluator
from mgp_logic.problems.problem import Answer, Champion, Limits, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term


class PooledEvaluator(BooleanEvaluator):
    """It tells each pool which trees are alive."""

    def __init__(self, store: Store, limits: Limits, inputs: Sequence[Symbol], *tables: WordTable):
        super().__init__(store, limits, inputs, *tables)
        self._inputs = inputs
        self._goals: dict[Tuning, BooleanGoal] = {}

    def goal(self, tuning: Tuning) -> BooleanGoal:
        """The goal and the pool that all primitives with this tuning share."""
        if tuning not in self._goals:
            gates = [symbol for symbol in self.values.store.symbols if symbol in GATES]
            pool = BooleanPool(self.values, gates, self._inputs, tuning.pool_size)
            self._goals[tuning] = BooleanGoal(pool, self.limits.max_depth, tuning)
        return self._goals[tuning]

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        for goal in self._goals.values():
            goal.pool.renew(populations)

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        """The search builds constants from gates, as in `x0 & ~x0`; an answer names them."""
        answer = super().answer(output, front)
        cares = self.values.cares[output]
        ones = self.values.targets[output] & cares
        if answer.solved and answer.size > 1 and (not ones.any() or np.array_equal(ones, cares)):
            constant = front[-1]._replace(term=Term("true" if ones.any() else "false"))
            return answer._replace(best=constant.term, front=[constant])
        return answer
