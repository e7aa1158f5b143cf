"""A training saved in its folder after each generation, and restored from it."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.files import setup_from_data, setup_to_data
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.evolution.storage.archives import read_archive, write_archive
from mgp_logic.evolution.storage.loading import problem_class
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Arrays, Problem
from mgp_logic.studies.training.labels import Solution
from mgp_logic.studies.training.losses import Instance
from mgp_logic.studies.training.method import load_method
from mgp_logic.studies.training.migrations import migrated
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.problem_set import LoadOptions, Origin, ProblemSet, Source, found_again
from mgp_logic.studies.training.search_state import SearchState
from mgp_logic.studies.training.writing import relocated
from mgp_logic.terms.term import Row, Term

VERSION = 6
FILE = "training.npz"


@dataclass
class TrainingState:
    """What a folder keeps. It has no gains, since a resumed training measures them again."""

    plan: TrainingPlan
    graph: Graph
    method: Graph
    problem_set: ProblemSet
    out: Path | None
    search: SearchState = field(default_factory=SearchState)
    written: list[str] = field(default_factory=list)  # the digests of the files that it has written
    cpu_seconds: float = 0.0
    cost: float = 0.0

    @property
    def problems(self) -> list[Problem]:
        return self.problem_set.problems

    @property
    def trained_count(self) -> int:
        return self.problem_set.trained_count

    def save(self, folder: Path) -> None:
        problems = []
        groups = {}
        for number, problem in enumerate(self.problems):
            problem_data, arrays = problem.to_data()
            problems.append({"kind": problem.kind, "data": problem_data})
            groups[f"problem {number}"] = arrays
        data = {
            "version": VERSION,
            "plan": self.plan.to_data(),
            "setup": setup_to_data(self.graph),
            "method": {"name": self.method.name, "setup": setup_to_data(self.method)},
            "problems": problems,
            "training_problems": self.trained_count,
            "has_tests": self.problem_set.has_tests,
            "origins": msgspec.to_builtins(self.problem_set.origins),
            "reading": asdict(self.problem_set.options),
            "out": self.out and str(self.out),
            "folder": self.out and os.path.abspath(folder),
            "written": self.written,
            "cpu_seconds": self.cpu_seconds,
            "cost": self.cost,
            **_search_to_data(self.search, self.problems),
        }
        write_archive(folder / FILE, data, groups)

    @staticmethod
    def load(folder: Path, given: Sequence[Source] = ()) -> "TrainingState":
        """`given` stands in for the problems that hold Python code."""
        data, groups = read_archive(folder / FILE, VERSION)
        data = migrated(data, folder)
        out = data["out"] and relocated(Path(data["out"]), Path(data["folder"]), folder)
        if data["out"] and not out:
            # It starts a set-up of its own, and has no right to any file that is there.
            name = folder.absolute().name.removesuffix(".training").removesuffix(".toml")
            out = folder.absolute().with_name(f"{name}.toml")
            data["written"] = []
        method = load_method()
        if data["method"]:
            method = setup_from_data(data["method"]["setup"])
            method.name = data["method"]["name"]
        problem_set = _problem_set_from_data(data, groups, given, folder)
        return TrainingState(
            plan=TrainingPlan(**data["plan"]),
            graph=setup_from_data(data["setup"]),
            method=method,
            problem_set=problem_set,
            out=out,
            search=_search_from_data(data, problem_set.problems),
            written=data["written"],
            cpu_seconds=data["cpu_seconds"],
            cost=data["cost"],
        )


def _search_to_data(search: SearchState, problems: Sequence[Problem]) -> dict[str, Any]:
    def listed(by_problem: dict[int, list[Solution]]) -> list[Any]:
        return [
            [problem, _rows_of(tree, problems[problem].language), output]
            for solutions in by_problem.values()
            for problem, tree, output in solutions
        ]

    return {
        "generation": search.generation,
        "improved_at": search.improved_at,
        "leaders": [each and each.to_data() for each in search.leaders],
        "yardsticks": [asdict(each) for each in search.instances],
        "passes": search.passes,
        "solutions": listed(search.solutions),
        "best_trees": listed(search.best_trees),
        "withheld": listed({0: search.withheld}),
        "solved_in": list(search.solved_in.items()),
        "led_to": [[template.to_rows(), sorted(each)] for template, each in search.led_to.items()],
    }


def _rows_of(tree: Term, language: Language) -> list[Row]:
    """A constant may be any Python object, so one that is no number is saved as its text."""
    rows = []
    for name, children, value in tree.to_rows():
        if value is not None and type(value) not in (int, float):
            value = {"text": language.constants[name].write(value)}
        rows.append((name, children, value))
    return rows


def _tree_of(rows: Sequence[Row], language: Language) -> Term | None:
    """None if the problem has been edited, and no longer has this tree."""
    read = []
    for name, children, value in rows:
        if isinstance(value, dict) and name in language.constants:
            value = language.constants[name].read(value["text"])
        read.append((name, children, value))
    with contextlib.suppress(TypeError):
        tree = Term.from_rows(read)
        if tree in language:
            return tree
    return None


def _search_from_data(data: dict[str, Any], problems: Sequence[Problem]) -> SearchState:
    def by_problem(listed: list[Any]) -> dict[int, list[Solution]]:
        solutions: dict[int, list[Solution]] = {}
        for problem, rows, output in listed:
            tree = _tree_of(rows, problems[problem].language)
            if tree:
                solutions.setdefault(problem, []).append(Solution(problem, tree, output))
        return solutions

    solutions = by_problem(data["solutions"])
    return SearchState(
        generation=data["generation"],
        improved_at=data["improved_at"],
        leaders=[each and Portfolio.from_data(each) for each in data["leaders"]],
        instances=[Instance(**each) for each in data["yardsticks"]],
        passes=data["passes"],
        solutions=solutions,
        best_trees=by_problem(data["best_trees"]),
        withheld=[each for listed in by_problem(data["withheld"]).values() for each in listed],
        solved_in={problem: number for problem, number in data["solved_in"] if problem in solutions},
        led_to={Term.from_rows(rows): set(each) for rows, each in data["led_to"]},
    )


def _problem_set_from_data(
    data: dict[str, Any], groups: dict[str, Arrays], given: Sequence[Source], folder: Path
) -> ProblemSet:
    origins = msgspec.convert(data["origins"], list[Origin])
    options = LoadOptions(**data["reading"])
    problems: dict[int, Problem] = {}
    for number, saved in enumerate(data["problems"]):
        with contextlib.suppress(InputError):
            problems[number] = problem_class(saved["kind"], folder).from_data(
                saved["data"], groups[f"problem {number}"]
            )
    missing = [number for number in range(len(origins)) if number not in problems]
    if missing:
        own = found_again([origins[number] for number in missing], given, options, folder)
        problems.update(zip(missing, own, strict=True))
    in_order = [problems[number] for number in range(len(origins))]
    return ProblemSet(options, in_order, origins, data["training_problems"], data["has_tests"])
