"""How a run's answer does on a test that the search never saw."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from mgp_logic.domains.custom.calling import Blame
from mgp_logic.domains.custom.fitness_pool import FitnessPool
from mgp_logic.errors import MgpError
from mgp_logic.terms.term import Term


class Test:
    def __init__(self, pool: FitnessPool, maximise: Sequence[bool], goals: Sequence[float] | None):
        self.pool = pool
        self.signs = np.where(maximise, -1.0, 1.0)
        self.goals = goals

    def details(self, tree: Term, samples: int, width: int) -> dict[str, Any]:
        """`width` is how many numbers the fitness gives. A test that fails is reported, so that the run is not lost."""
        try:
            results = list(self.pool.results([tree] * samples, lambda: None))
            values = np.mean([np.atleast_1d(each) for each in results], axis=0)
        except (Blame, MgpError, ValueError) as error:
            cause = error.__cause__ or error
            return self._untested(f"the test failed: {type(cause).__name__}: {cause}")
        finally:
            self.pool.close()
        if self.pool.lost:
            return self._untested("the test timed out or killed its process")
        if len(self.signs) == 1:
            return self._of_cases(values, width)
        return self._of_objectives(values)

    def _untested(self, reason: str) -> dict[str, Any]:
        return self._verdict(False) | {"why_not_tested": reason}

    def _verdict(self, holds: Any) -> dict[str, Any]:
        if self.goals is None:
            return {}
        return {"holds": bool(holds)}

    def _of_cases(self, values: Any, width: int) -> dict[str, Any]:
        """The goal is for the sum over the search's cases, so the test's cases are held to the same mean."""
        (sign,) = self.signs
        # As in the search, an infinitely good value is an overflow.
        errors = np.where(np.isfinite(values), sign * values, math.inf)
        details: dict[str, Any] = {"test_fitness": _plain(sign * errors.sum())}
        if len(errors) > 1:
            details["test_cases"] = len(errors)
        if self.goals is None:
            return details
        goal = sign * self.goals[0]
        if len(errors) == 1:
            return details | self._verdict(errors[0] <= goal)
        if width == 1:
            width = len(errors)
        details["test_misses"] = int((errors > goal / width).sum())
        return details | self._verdict(errors.sum() * width <= goal * len(errors))

    def _of_objectives(self, values: Any) -> dict[str, Any]:
        if len(values) != len(self.signs):
            return self._untested(f"the test gave {len(values)} numbers for {len(self.signs)} objectives")
        reached = self.goals and np.isfinite(values).all() and (self.signs * (values - self.goals) <= 0).all()
        return {"test_objectives": list(map(_plain, values))} | self._verdict(reached)


def _plain(value: float) -> float | None:
    """JSON has no infinity."""
    if not math.isfinite(value):
        return None
    return float(value) + 0.0
