"""How a run's answer does on a test that the search never saw."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.custom.calling import Blame, Caller, Fitness, described
from mgp_logic.domains.custom.fitness_pool import FitnessPool
from mgp_logic.errors import MgpError
from mgp_logic.terms.term import Term

# A share of a goal, or a sum of many cases, is off in its last digits.
_ROUNDING = 1e-12


class Test(NamedTuple):
    function: Fitness
    batch: int | None
    timeout: float | None
    has_cases: bool = False  # whether even a lone number is that of a case

    def details(
        self, tree: Term, samples: int, width: int, signs: Floats, goals: Sequence[float] | None
    ) -> dict[str, Any]:
        """`width` is how many numbers the fitness gives. A test that fails is reported, so that the run is not lost."""
        pool = FitnessPool(Caller(self.function, self.batch is not None), self.batch, self.timeout, 1)
        try:
            results = list(pool.results([tree] * samples, lambda: None))
            values = np.mean([np.atleast_1d(each) for each in results], axis=0)
        except (Blame, MgpError, ValueError) as error:
            return {"test_report": f"The test failed: {described(error.__cause__ or error)}"}
        except KeyboardInterrupt:
            return {"test_report": "The test was interrupted."}
        finally:
            pool.close()
        if pool.lost:
            return {"test_report": "The test timed out or killed its process."}
        if len(signs) == 1:
            details = self._of_cases(values, width, signs[0], goals)
        elif len(values) == len(signs):
            details = _of_objectives(values, signs, goals)
        else:
            return {"test_report": f"The test gave {len(values)} numbers for {len(signs)} objectives."}
        return details | {"test_report": _report(details)}

    def _of_cases(
        self, values: Floats, width: int, sign: float, goals: Sequence[float] | None
    ) -> dict[str, Any]:
        """The goal is for the sum over the search's cases, so the test's cases are held to the same mean."""
        # As in the search, an infinitely good value is an overflow.
        errors = np.where(np.isfinite(values), sign * values, math.inf)
        has_cases = self.has_cases or len(errors) > 1
        details: dict[str, Any] = {"test_fitness": _plain(sign * errors.sum())}
        if has_cases:
            details["test_cases"] = len(errors)
        if goals is None:
            return details
        if not self.has_cases and 1 in (width, len(errors)):
            width = len(errors)
        allowed = (sign * goals[0] + _ROUNDING * abs(goals[0])) / width
        if has_cases:
            details["test_misses"] = int((errors > allowed).sum())
        return details | {"holds": bool(errors.mean() <= allowed)}


def _of_objectives(values: Floats, signs: Floats, goals: Sequence[float] | None) -> dict[str, Any]:
    details: dict[str, Any] = {"test_objectives": list(map(_plain, values))}
    if goals is not None:
        details["holds"] = bool(np.isfinite(values).all() and (signs * (values - goals) <= 0).all())
    return details


def _plain(value: float) -> float | None:
    """JSON has no infinity."""
    if not math.isfinite(value):
        return None
    return float(value) + 0.0


def _report(details: dict[str, Any]) -> str:
    values = details.get("test_objectives") or [details["test_fitness"]]
    if details.get("test_misses"):
        score = f"misses {details['test_misses']:,} of {details['test_cases']:,} cases"
    elif None in values:
        score = "has no finite score"
    else:
        score = f"scores {', '.join(f'{each:.6g}' for each in values)}"
    if "holds" not in details:
        return f"On the test it {score}."
    return f"It {'holds' if details['holds'] else 'does not hold'} on the test, where it {score}."
