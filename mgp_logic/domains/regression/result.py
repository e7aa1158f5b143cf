"""What a run on a table of numbers found."""

from typing import Any

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.problem import Regression
from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Result


class RegressionResult(Result):
    """The `Result` of a run on a table of numbers."""

    def predict(self, rows: Any, entry: int | None = None) -> Floats:
        """The model's values on new rows: a DataFrame, a dictionary of columns or an array.

        `entry` is a row of `front` to use in place of the chosen formula.
        """
        if entry is None:
            formula = self.best
            (problem,) = self.problems.values()
        elif entry in self.front.index:
            formula = self.front["term"][entry]
            problem = self.problems[self.front["output"][entry]]
        else:
            raise InputError(f"the front's entries are 0 to {len(self.front) - 1}, not {entry!r}")
        assert isinstance(problem, Regression)
        return problem.predict(formula, rows)
