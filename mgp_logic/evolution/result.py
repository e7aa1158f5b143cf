"""What a run found. A result is plain data: it holds none of the run's memory, and can be pickled."""

import contextlib
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.explanation.ancestry import Provenance
from mgp_logic.evolution.explanation.explanation import Explanation, line_of
from mgp_logic.evolution.explanation.learned import Template, learned_templates, rule_file, summary_lines
from mgp_logic.evolution.explanation.operator_records import OperatorRecords
from mgp_logic.evolution.history import History
from mgp_logic.files import AnyPath, check_output, check_replaceable, is_ours, write_export
from mgp_logic.logic.rules import Rules
from mgp_logic.problems.problem import Answer, Problem
from mgp_logic.problems.protocols import WritesDefinitions
from mgp_logic.registry import Part, load, only_domain
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    import pandas as pd

_MOST_OUTPUTS_EXPLAINED = 4


def definition(problem: Problem, output: str, formula: str) -> str:
    """The line that shows an output's formula."""
    if isinstance(problem, WritesDefinitions):
        return problem.definition(output, formula)
    return f"{output} = {formula}"


def _as_text(result: "Result") -> str:
    lines = [definition(result.problems[name], name, formula) for name, formula in result.formulas.items()]
    for name, answer in result.answers.items():
        if not answer.solved:
            lines.append(f"# {name!r} is not solved: its error is {answer.error:.6g}.")
    return "".join(f"{line}\n" for line in lines)


def _as_rules(result: "Result") -> str:
    return rule_file(result.templates, next(iter(result.problems.values())))


def _exporter(path: AnyPath, problems: Sequence[Problem], has_library: bool = False) -> Part:
    exporters: dict[str, Part] = {".txt": _as_text}
    domain = only_domain(problems)
    if domain:
        exporters |= domain.exporters
    suffix = Path(path).suffix.lower()
    if has_library:
        exporters[".rules"] = _as_rules
    elif suffix == ".rules":
        raise InputError("this set-up learns no rules; the default for problems of your own does", path)
    if suffix not in exporters:
        raise InputError(
            f"cannot tell the format to write; end the name in {' or '.join(sorted(exporters))}", path
        )
    return exporters[suffix]


def check_export(path: AnyPath, problems: Sequence[Problem], has_library: bool = False) -> None:
    _exporter(path, problems, has_library)
    check_output(path)
    check_replaceable(path)


def view_of(result: "Result") -> Any:
    """What the result's domain shows in place of the formulas, or None."""
    domain = only_domain(result.problems.values())
    if domain and domain.view:
        return load(domain.view)(result)
    return None


def is_run_report(path: AnyPath) -> bool:
    """Whether `save_report` wrote this file, and nobody has edited it."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return b'<meta name="generator" content="mgp-logic run">' in file.read(1000) and is_ours(path)
    return False


class Lead(NamedTuple):
    """What a page on a run starts with, where the answer matters more than the search."""

    title: str
    html: str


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
    operator_records: OperatorRecords
    log: History
    provenance: Provenance
    # The share and the rule files of each population of operators that acted on the formulas, libraries apart.
    base_operators: Mapping[str, tuple[float, Rules]]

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
        front = pd.DataFrame(rows, columns=["output", "size", "error", "formula", "term"])
        # A domain may know more of each entry, such as its error on held-out rows.
        more = [each for answer in self.answers.values() for each in answer.details.get("front", ())]
        if len(more) == len(rows) > 0:
            return front.assign(**pd.DataFrame(more))
        return front

    @functools.cached_property
    def pareto(self) -> "pd.DataFrame":
        """With several objectives: the trees of the whole run that no other beats on all of them."""
        import pandas as pd

        rows = []
        for name, answer in self.answers.items():
            for term, values in answer.pareto:
                objectives = {f"objective_{number}": value for number, value in enumerate(values)}
                formula = self.problems[name].format(term)
                rows.append({**objectives, "size": term.size, "formula": formula, "term": term})
        if not rows:
            raise InputError(
                "there is a Pareto front only with several objectives; result.front has size and error"
            )
        return pd.DataFrame(rows)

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
        """Each population's operators, the best first, with their plain `words`. Equivalent ones share a row."""
        import pandas as pd

        return pd.DataFrame(list(self.operator_records))

    @property
    def _libraries(self) -> set[str]:
        return {formatter.population for formatter in self.provenance.formatters if formatter.is_library}

    @functools.cached_property
    def templates(self) -> list[Template]:
        """The rules that the run cut from its own trees, with the most useful first."""
        libraries = self._libraries
        if not libraries:
            return []
        records = [record for record in self.operator_records if record["population"] in libraries]
        steps = [step for step in self.explain().steps if step["population"] in libraries]
        return learned_templates(records, steps, next(iter(self.problems.values())))

    @property
    def template_summary(self) -> str:
        """A few lines on the rules that did most. It is empty if none did much."""
        return "\n".join(summary_lines(self.templates, next(iter(self.problems.values()))))

    def explain(self, output: str | None = None) -> Explanation:
        """How the best trees came about: their ancestors, and what each operator contributed.

        A very fast run that was not saved records no ancestors. It is made again from its seed, once.

        Args:
            output: The output to explain. By default, all of them.

        Raises:
            InputError: If there is no such output.
        """
        if output is not None and output not in self.problems:
            raise InputError(unknown("output", output, self.problems))
        problems = {name: problem for name, problem in self.problems.items() if output in (None, name)}
        pedigrees = self.provenance.recording.pedigrees
        formatters = self.provenance.formatters
        lines = [
            line_of(name, self.answers[name], pedigrees[name], formatters, problem.fitness_sign)
            for name, problem in problems.items()
            if name in pedigrees and name in self.answers
        ]
        return Explanation([step for line in lines for step in line], problems, len(self.problems) > 1)

    def _lead(self, is_brief: bool) -> Lead | None:
        return None

    def _status(self, output: str) -> str:
        return "solved" if self.answers[output].solved else "not solved"

    def lines_about(self, output: str) -> list[str]:
        """What the command prints under an output's formula."""
        answer = self.answers[output]
        facts = {"size": answer.best.size, "error": answer.error, **answer.details}
        shown = [
            f"{key.replace('_', ' ')} {value:.6g}"
            for key, value in facts.items()
            if isinstance(value, int | float) and key != "holds"
        ]
        lines = [f"{self._status(output)}: {', '.join(shown)}"]
        lines += [answer.details[key] for key in answer.details.keys() & {"why_not_solved", "test_report"}]
        for term, values in answer.pareto:
            lines.append(
                f"{', '.join(f'{each:.6g}' for each in values)}: {self.problems[output].format(term)}"
            )
        return lines

    def save_report(self, path: AnyPath) -> None:
        """Write a page on the run to `path`, as one HTML file that needs no other."""
        from mgp_logic.evolution.explanation.charts import fitness_chart, shares_chart
        from mgp_logic.presentation.pages import render

        explained = [name for name in self.answers if name in self.provenance.recording.pedigrees]
        view = view_of(self)
        page = render(
            __package__,
            "report.html",
            result=self,
            libraries=self._libraries,
            name=", ".join(dict.fromkeys(problem.name for problem in self.problems.values())),
            lead=self._lead(is_brief=False),
            view="" if view is None else str(view),
            fitness=fitness_chart(self.log, self.provenance, ("best", "mean"), "fitness_calls"),
            shares=shares_chart(self.log, self.provenance, self.operator_records, "fitness_calls"),
            explanations={name: self.explain(name) for name in explained[:_MOST_OUTPUTS_EXPLAINED]},
        )
        write_export(path, page)

    def to_sympy(self) -> dict[str, Any]:
        return {name: term.to_sympy() for name, term in self.terms.items()}

    def export(self, path: AnyPath) -> None:
        """Write the result in the format of the name's suffix: .txt, or one of those that its domain has.

        A truth table has .blif and .v, a table of numbers .tex, a proof .mm, and a SyGuS task .py and .smt2.
        A name that ends in .rules gets the best of `templates`, which another run can take as its `rules`.
        """
        problems = list(self.problems.values())
        check_export(path, problems, bool(self._libraries))
        write_export(path, load(_exporter(path, problems, bool(self._libraries)))(self))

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
            "islands": {
                name: {"solved": each.solved, "error": each.error, "size": each.size}
                for name, each in self.islands.items()
            },
            "templates": [
                {"rule": each.rule, "steps": each.steps, "score": each.score} for each in self.templates
            ],
            "operators": [
                {key: record[key] for key in record if key != "term"} for record in self.operator_records
            ],
        }

    def _repr_html_(self) -> str:
        from mgp_logic.presentation.pages import render

        return render(__package__, "overview.html", result=self, lead=self._lead(is_brief=True))

    def __repr__(self) -> str:
        if self.solved:
            state = "solved"
        else:
            state = f"not solved, error {sum(self.errors.values()):g}"
        if not self.answers:
            state = "no tree had a finite fitness"
        if any(answer.details.get("holds") is False for answer in self.answers.values()):
            state += "; does not hold on its test"
        return f"<Result: {state}; {self.generations} generations, {self.offspring:,} offspring; {self.stop_reason}>"
