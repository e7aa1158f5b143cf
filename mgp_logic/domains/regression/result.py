"""What a run on a table of numbers found."""

from typing import Any

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.problem import Regression
from mgp_logic.domains.regression.report.words import constant_lines, front_lines, notes_on
from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Lead, Result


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

    def _status(self, output: str) -> str:
        return "solved" if self.answers[output].solved else "fitted, not solved exactly"

    def lines_about(self, output: str) -> list[str]:
        answer = self.answers[output]
        return [
            *super().lines_about(output),
            *notes_on(answer.details),
            *(f"constant {line}" for line in constant_lines(answer.details)),
            *front_lines(answer, self.formulas[output]),
        ]

    def _lead(self, is_brief: bool) -> Lead | None:
        from mgp_logic.domains.regression.report.model import model_section

        sections = []
        for output, answer in self.answers.items():
            problem = self.problems[output]
            assert isinstance(problem, Regression)
            sections.append(model_section(problem, answer, is_brief))
        if not sections:
            return None
        kind = "an exact formula" if self.solved else "a formula"
        return Lead(f"{kind} for {', '.join(self.answers)}", "".join(sections))
