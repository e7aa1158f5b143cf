"""A result as LaTeX."""

from mgp_logic.domains.regression.problem import Regression
from mgp_logic.domains.regression.report.words import constant_lines
from mgp_logic.domains.regression.to_sympy import latex_name
from mgp_logic.evolution.result import Result


def export_latex(result: Result) -> str:
    lines = []
    for name, answer in result.answers.items():
        problem = result.problems[name]
        assert isinstance(problem, Regression)
        lines.append(rf"\[ {latex_name(problem.labels.get(name, name))} = {problem.to_latex(answer.best)} \]")
        lines += [f"% The constant {' '.join(each.split())}" for each in constant_lines(answer.details)]
        lines += [] if answer.solved else [f"% This is not solved: its error is {answer.error:.6g}."]
    return "".join(f"{line}\n" for line in lines)
