"""A result as Python or as SMT-LIB."""

from mgp_logic.domains.programs.problem import Synthesis
from mgp_logic.evolution.result import Result


def export_python(result: Result) -> str:
    texts = []
    for name, answer in result.answers.items():
        problem = result.problems[name]
        assert isinstance(problem, Synthesis)
        if not answer.solved:
            texts.append("# This program does not solve its task.")
        texts.append(problem.to_python(answer.best))
    return "\n".join(texts)


def export_definition(result: Result) -> str:
    lines = []
    for name, formula in result.formulas.items():
        if not result.answers[name].solved:
            lines.append("; This program does not solve its task.")
        lines.append(formula)
    return "".join(f"{line}\n" for line in lines)
