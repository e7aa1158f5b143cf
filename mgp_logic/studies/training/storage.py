"""A training saved in its folder after each generation, and restored from it."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.evolution.archives import read_archive, write_archive
from mgp_logic.evolution.checkpoints import problem_class
from mgp_logic.evolution.graph import Graph
from mgp_logic.evolution.setup_files import setup_from_data, setup_to_data
from mgp_logic.operators.text import parse_operator
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.breeding import FIRST_WEIGHT
from mgp_logic.studies.training.ladder import Rung
from mgp_logic.studies.training.plan import Plan
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.standing import Candidate, Contestant, Standing
from mgp_logic.terms.term import Term

VERSION = 3
FILE = "training.npz"


@dataclass
class TrainingState:
    """`problems` has those to train on first, and then the held-out ones. No score is kept that a report shows."""

    plan: Plan
    graph: Graph
    problems: Sequence[Problem]
    rung_count: int
    out: str | None
    standing: Standing = field(default_factory=Standing)
    written: dict[str, str] = field(default_factory=dict)  # the digest of each file that it last wrote
    cpu_seconds: float = 0.0
    cost: float = 0.0

    def save(self, folder: Path) -> None:
        saved, standing = [problem.to_data() for problem in self.problems], self.standing
        data = {
            "version": VERSION,
            "plan": self.plan.to_data(),
            "setup": setup_to_data(self.graph),
            "problems": [
                {"kind": each.kind, "data": data}
                for each, (data, _) in zip(self.problems, saved, strict=True)
            ],
            "training_problems": self.rung_count,
            **{name: getattr(self, name) for name in ("out", "written", "cpu_seconds", "cost")},
            "generation": standing.generation,
            "improved_at": standing.improved_at,
            "leaders": [each and each.to_data() for each in standing.leaders],
            "rungs": [asdict(rung) for rung in standing.rungs],
            "solutions": [
                [rung, [tree.to_rows() for tree in trees]] for rung, trees in standing.solutions.items()
            ],
            "contestants": [[each.operator.to_rows(), *each[1:]] for each in standing.contestants],
            "candidates": [[Portfolio(each.change).to_data(), *each[1:]] for each in standing.candidates],
            "contrasts": list(standing.contrasts.items()),
        }
        write_archive(
            folder / FILE, data, {f"problem {number}": arrays for number, (_, arrays) in enumerate(saved)}
        )

    @staticmethod
    def load(folder: Path, given: Sequence[Problem] = ()) -> "TrainingState":
        """`given` stands in for problems that hold Python code, in any order."""
        data, groups = read_archive(folder / FILE, VERSION)
        data = _from_version_1(data) if data["version"] == 1 else data
        data = _from_version_2(data) if data["version"] <= 2 else data
        by_name = {problem.name: problem for problem in given}
        problems = []
        for number, saved in enumerate(data["problems"]):
            try:
                own = by_name.get(saved["data"].get("name"))
                problems.append(
                    own
                    or problem_class(saved["kind"], folder).from_data(
                        saved["data"], groups[f"problem {number}"]
                    )
                )
            except InputError:
                fix = "pass the same problems again, as mgp.resume_training(folder, problems)"
                raise InputError(
                    f"its problems hold Python code, which is never saved; {fix}", folder
                ) from None
        standing = Standing(
            data["generation"],
            data["improved_at"],
            [each and Portfolio.from_data(each) for each in data["leaders"]],
            [Rung(**rung) for rung in data["rungs"]],
            {rung: [Term.from_rows(rows) for rows in trees] for rung, trees in data["solutions"]},
            [Contestant(Term.from_rows(rows), *record) for rows, *record in data["contestants"]],
            [Candidate(Portfolio.from_data(change).operators, *sums) for change, *sums in data["candidates"]],
            {problem: (pairs, contrast) for problem, (pairs, contrast) in data["contrasts"]},
        )
        counters = data["written"], data["cpu_seconds"], data["cost"]
        plan, graph = Plan(**data["plan"]), setup_from_data(data["setup"])
        return TrainingState(
            plan, graph, problems, data["training_problems"], data["out"], standing, *counters
        )


def _from_version_2(data: dict[str, Any]) -> dict[str, Any]:
    """It always races, and so has no changes under test."""
    return data | {
        "plan": data["plan"] | {"method": "racing"},
        "contestants": [],
        "candidates": [],
        "contrasts": [],
    }


def _from_version_1(data: dict[str, Any]) -> dict[str, Any]:
    """It has ranked portfolios of operator texts, whose weights are powers of two, and counts offspring."""
    leaders = []
    for weights in data["portfolios"]:
        scale = max(FIRST_WEIGHT, 1 / min(weights.values()))
        operators = {parse_operator(text): round(scale * weight) for text, weight in weights.items()}
        leaders.append(Portfolio().with_operators(operators).to_data())
    return data | {
        "plan": data["plan"] | {"cost": "offspring"},
        "written": {data["out"]: data["written"]} if data["written"] else {},
        "improved_at": data["generation"],
        "leaders": leaders,
        **{"rungs": [], "solutions": [], "cpu_seconds": 0.0, "cost": 0.0},
    }
