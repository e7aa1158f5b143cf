"""What a run found. A result is plain data: it holds none of the run's memory, and can be pickled."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError
from mgp_logic.evolution.history import History
from mgp_logic.files import AnyPath, check_output, write_whole
from mgp_logic.problems.problem import Answer, Problem
from mgp_logic.registry import Part, load
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    import pandas as pd


def _as_text(result: "Result") -> str:
    lines = [f"{name} = {formula}" for name, formula in result.formulas.items()]
    for name, answer in result.answers.items():
        lines += [] if answer.solved else [f"# {name!r} is not solved: its error is {answer.error:.6g}."]
    return "".join(f"{line}\n" for line in lines)


def _exporter(path: AnyPath, problems: Sequence[Problem]) -> Part:
    domain, *others = {problem.domain for problem in problems}
    exporters: dict[str, Part] = {".txt": _as_text, **({} if others else domain.exporters)}
    if (suffix := Path(path).suffix.lower()) not in exporters:
        raise InputError(
            f"cannot tell the format to write; end the name in {' or '.join(sorted(exporters))}", path
        )
    return exporters[suffix]


def check_export(path: AnyPath, problems: Sequence[Problem]) -> None:
    _exporter(path, problems)
    check_output(path)


@dataclass(frozen=True, repr=False)
class Result:
    """`answers`, `terms`, `formulas` and `errors` have an entry per output, for the best of the whole run."""

    answers: Mapping[str, Answer]
    islands: Mapping[str, Answer]  # each population's own best, where several work on one output
    problems: Mapping[str, Problem]
    stop_reason: str
    seed: int
    generations: int
    offspring: int
    probes: int
    offspring_to_solution: int | None
    fitness_calls: int
    fitness_calls_to_solution: int | None
    cpu_seconds: float
    cpu_to_solution: float | None
    operator_records: Sequence[dict[str, Any]]
    log: History

    @property
    def solved(self) -> bool:
        return len(self.answers) == len(self.problems) and all(
            answer.solved for answer in self.answers.values()
        )

    @property
    def terms(self) -> dict[str, Term]:
        return {name: answer.best for name, answer in self.answers.items()}

    @property
    def formulas(self) -> dict[str, str]:
        return {name: self.problems[name].format(term) for name, term in self.terms.items()}

    @property
    def errors(self) -> dict[str, float]:
        return {name: answer.error for name, answer in self.answers.items()}

    @property
    def sizes(self) -> dict[str, int]:
        return {name: answer.size for name, answer in self.answers.items()}

    @property
    def details(self) -> dict[str, dict[str, Any]]:
        """What the domain has to add about each output, as plain data."""
        return {name: dict(answer.details) for name, answer in self.answers.items() if answer.details}

    @property
    def best(self) -> Term:
        """The best tree, where there is one output."""
        if len(self.problems) > 1:
            raise InputError(
                f"there are {len(self.problems)} outputs; use result.terms[{next(iter(self.problems))!r}]"
            )
        if not self.answers:
            raise InputError("no tree had a finite fitness, so there is no best one")
        return next(iter(self.terms.values()))

    @functools.cached_property
    def front(self) -> "pd.DataFrame":
        """For each output, the trees that no other beats on both size and error."""
        import pandas as pd

        rows = [
            (name, each.term.size, each.error, self.problems[name].format(each.term), each.term)
            for name, answer in self.answers.items()
            for each in answer.front
        ]
        return pd.DataFrame(rows, columns=["output", "size", "error", "formula", "term"])

    @functools.cached_property
    def history(self) -> "pd.DataFrame":
        """A row per generation and evolving population."""
        return self.log.population_table()

    @functools.cached_property
    def edge_history(self) -> "pd.DataFrame":
        """A row per generation and edge: changed and unchanged children, and rejections by cause."""
        return self.log.edge_table()

    @functools.cached_property
    def operators(self) -> "pd.DataFrame":
        """The distinct operators of each population, the best first."""
        import pandas as pd

        return pd.DataFrame(list(self.operator_records))

    def predict(self, rows: Any) -> Floats:
        """A regression model's values on new rows: a DataFrame, a dictionary of columns or an array."""
        return next(iter(self.problems.values())).predict(self.best, rows)

    def to_sympy(self) -> dict[str, Any]:
        return {name: term.to_sympy() for name, term in self.terms.items()}

    def to_blif(self) -> str:
        """Boolean formulas as a circuit in BLIF."""
        text: str = load(_exporter("circuit.blif", list(self.problems.values())))(self)
        return text

    def export(self, path: AnyPath) -> None:
        """Write the formulas as BLIF (.blif), Verilog (.v) or text (.txt), and proofs as Metamath (.mm)."""
        check_export(path, list(self.problems.values()))
        write_whole(path, load(_exporter(path, list(self.problems.values())))(self))

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        counts = (
            "generations offspring probes offspring_to_solution fitness_calls fitness_calls_to_solution "
            "cpu_seconds cpu_to_solution stop_reason seed"
        )
        return {
            "solved": self.solved,
            "formulas": self.formulas,
            "errors": self.errors,
            "sizes": self.sizes,
            "details": self.details,
            **{name: getattr(self, name) for name in counts.split()},
            "operators": [
                {key: record[key] for key in record if key != "term"} for record in self.operator_records
            ],
        }

    def _repr_html_(self) -> str:
        from mgp_logic.evolution.display import result_html

        return result_html(self)

    def __repr__(self) -> str:
        state = "solved" if self.solved else f"not solved, error {sum(self.errors.values()):g}"
        state = state if self.answers else "no tree had a finite fitness"
        return f"<Result: {state}; {self.generations} generations, {self.offspring:,} offspring; {self.stop_reason}>"
