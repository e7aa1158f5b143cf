"""Training: portfolios of operators evolve, scored by whole runs, and the best one becomes a set-up."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
import networkx as nx
import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.archives import read_archive, write_archive
from mgp_logic.evolution.checkpoints import problem_class
from mgp_logic.evolution.evolve import evolve, prepare
from mgp_logic.evolution.graph import Graph, budget_of, check_graph, configure
from mgp_logic.evolution.run import Run
from mgp_logic.evolution.settings import Count, Positive, Settings
from mgp_logic.evolution.setup_files import load_setup, save_setup, setup_from_data, setup_to_data
from mgp_logic.files import AnyPath, holding
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.portfolios import Breeder, Portfolio, trained_node, with_portfolio

VERSION = 1
FILE = "training.npz"
# Training draws its seeds below this, and the test from here up.
TEST_SEEDS = 2**30
Source = Problem | AnyPath


@dataclass(frozen=True, kw_only=True)
class Plan(Settings):
    """Each generation gives each portfolio `runs` runs on every training problem, of at most `offspring` each.

    The `goal` is a small formula at the end of a run, or few offspring to the first solution.
    """

    name = "training"
    seed: int = 0
    goal: Literal["size", "speed"] = "size"
    generations: Count = 15
    portfolios: Annotated[int, msgspec.Meta(ge=2, le=10_000)] = 12
    runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 2
    test_runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 20
    offspring: Positive = 2000


class Gain(NamedTuple):
    """The set-up before and after training, on one problem and on seeds that training never used.

    `before` and `after` are geometric means of the `measure`: size, offspring or error, of which less is better.
    """

    problem: str
    held_out: bool
    measure: str
    before: float
    after: float
    gain: float
    solved_before: int
    solved_after: int


@dataclass(frozen=True)
class Training:
    """What `train` found. `setup` is a graph to pass to `evolve`."""

    setup: Graph = field(repr=False)
    portfolio: Portfolio
    gains: Sequence[Gain]
    plan: Plan

    @property
    def gain(self) -> float:
        """The geometric mean over the held-out problems, or over the others if there are none."""
        unseen = [each for each in self.gains if each.held_out] or self.gains
        return _geometric_mean([each.gain for each in unseen])

    def to_data(self) -> dict[str, Any]:
        gains = [each._asdict() for each in self.gains]
        return {"portfolio": self.portfolio, "gain": self.gain, "problems": gains, **self.plan.to_data()}


class _Outcome(NamedTuple):
    """Outcomes sort from the best to the worst."""

    error: float  # 0 if it is solved
    cost: float


def train(
    problems: Source | Sequence[Source],
    setup: "AnyPath | Graph | None" = None,
    *,
    test: Sequence[Source] | None = None,
    out: AnyPath | None = None,
    folder: AnyPath | None = None,
    grammar: Any = None,
    rules: Any = None,
    progress: bool | None = None,
    **plan: Any,
) -> Training:
    """Evolve a portfolio of operators for problems like these, and compare it with the set-up that it came from.

    Without `test`, every third problem is held out, counting back from the last; a lone problem is tested on
    new seeds alone. `out` is the file for the new set-up, and `folder` keeps checkpoints for `resume_training`.
    The rest are `seed`, `goal`, `generations`, `portfolios`, `runs`, `test_runs` and `offspring`.
    """
    listed = _load(problems)
    if not listed:
        raise InputError("training needs a problem; name at least one")
    if test is None and len(listed) > 1:
        test = listed[::-3][::-1]
        listed = [problem for place, problem in enumerate(listed) if (len(listed) - 1 - place) % 3]
    graph = setup if isinstance(setup, nx.Graph) else load_setup(setup or "default", listed[0])
    check_graph(graph)
    graph = configure(graph, {key: value for key, value in (("rules", rules), ("grammar", grammar)) if value})
    if out is not None and (Path(out).exists() or not Path(out).parent.is_dir()):
        raise InputError("name a new file in a folder that exists; nothing is overwritten", out)
    given = Plan(**{key: value for key, value in plan.items() if value is not None})
    trainer = _Trainer(
        given, graph, listed, _load(test or ()), None if out is None else str(Path(out).absolute())
    )
    with nullcontext() if folder is None else holding(folder) as path:
        if path is not None and any(path.glob("*.npz")):
            raise InputError(
                f"it is in use; continue it with `mgp resume {folder}`, or choose another", folder
            )
        return trainer.finish(path, progress)


def resume_training(
    folder: AnyPath, *, generations: int | None = None, progress: bool | None = None
) -> Training:
    """Continue what `train` saved in a folder, exactly as if it had never stopped. `generations` is the total."""
    if not Path(folder, FILE).is_file():
        raise InputError(f"there is no {FILE} here; name a folder that training made", folder)
    with holding(folder) as path:
        data, groups = read_archive(path / FILE, VERSION)
        problems = [
            problem_class(saved["kind"], path).from_data(saved["data"], groups[f"problem {number}"])
            for number, saved in enumerate(data["problems"])
        ]
        plan = Plan(**data["plan"] | ({} if generations is None else {"generations": generations}))
        count = data["training_problems"]
        trainer = _Trainer(
            plan, setup_from_data(data["setup"]), problems[:count], problems[count:], data["out"]
        )
        trainer.generation, trainer.portfolios = data["generation"], data["portfolios"]
        trainer.written = data["written"]
        if data["out"] is not None and _digest(data["out"]) not in (None, trainer.written):
            raise InputError(
                "training would overwrite it, and did not write it as it is; move it away", data["out"]
            )
        trainer.plan = plan.replace(generations=max(plan.generations, trainer.generation))
        return trainer.finish(path, progress)


def _load(given: Source | Sequence[Source]) -> list[Problem]:
    listed: Sequence[Any] = given if isinstance(given, list | tuple) else [given]
    return [each if isinstance(each, Problem) else load_problem(each) for each in listed]


def _digest(path: str) -> str | None:
    return hashlib.sha256(Path(path).read_bytes()).hexdigest() if Path(path).is_file() else None


def _geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(np.clip(values, 1e-100, 1e100)))))


class _Trainer:
    """Its whole state is the generation and the portfolios, best first: each generation has its own stream."""

    def __init__(
        self, plan: Plan, graph: Graph, problems: list[Problem], held_out: list[Problem], out: str | None
    ):
        self.plan, self.graph, self.problems, self.held_out, self.out = plan, graph, problems, held_out, out
        self.spec = trained_node(graph)
        for problem in (*problems, *held_out):
            Run(prepare(problem, graph), 0)  # refuses a set-up that cannot act on it
        self.generation = 0
        self.written: str | None = None  # the digest of the set-up that it last wrote
        self.portfolios = [Breeder(self.spec, Stream(plan.seed, "founder")).founder()]

    def finish(self, folder: Path | None, progress: bool | None) -> Training:
        from tqdm import tqdm

        self._save(folder)
        shown = sys.stderr.isatty() if progress is None else progress
        for _ in tqdm(
            range(self.generation, self.plan.generations), unit=" generations", leave=False, disable=not shown
        ):
            self._step()
            self._save(folder)
        setup = with_portfolio(self.graph, self.portfolios[0])
        if self.plan.goal == "speed":
            setup.graph["budget"] = budget_of(setup).replace(stop="first")
        if self.out is not None:
            save_setup(setup, self.out)
            self.written = _digest(self.out)
            self._save(folder)
        gains = [self._gain(setup, problem, False) for problem in self.problems]
        gains += [self._gain(setup, problem, True) for problem in self.held_out]
        return Training(setup, self.portfolios[0], gains, self.plan)

    def _step(self) -> None:
        """The best quarter stay and have children. All are ranked on the same new seeds."""
        plan, breeder = self.plan, Breeder(self.spec, Stream(self.plan.seed, f"generation {self.generation}"))
        parents = self.portfolios[: max(plan.portfolios // 4, 1)]
        pairs = breeder.generator.integers(len(parents), size=(plan.portfolios - len(parents), 2))
        portfolios = parents + [breeder.child(parents[first], parents[second]) for first, second in pairs]
        graphs = [with_portfolio(self.graph, each) for each in portfolios]
        beaten_by = np.zeros(len(portfolios))
        for problem in self.problems:
            for seed in breeder.generator.integers(TEST_SEEDS, size=plan.runs).tolist():
                outcomes = [self._run(graph, problem, seed) for graph in graphs]
                beaten_by += [sum((other < own) + (other <= own) for other in outcomes) for own in outcomes]
        self.portfolios = [portfolios[place] for place in np.argsort(beaten_by, kind="stable")]
        self.generation += 1

    def _run(self, graph: Graph, problem: Problem, seed: int) -> _Outcome:
        is_race = self.plan.goal == "speed"
        stop = "first" if is_race else "budget"
        result = evolve(problem, graph, seed=seed, offspring=self.plan.offspring, stop=stop, progress=False)
        if result.stop_reason == "interrupted":
            raise KeyboardInterrupt
        error = 0.0 if result.solved else sum(result.errors.values()) or np.inf
        spent = result.offspring if result.offspring_to_solution is None else result.offspring_to_solution
        return _Outcome(error, max(spent if is_race else sum(term.size for term in result.terms.values()), 1))

    def _gain(self, trained: Graph, problem: Problem, held_out: bool) -> Gain:
        """Sizes compare only if every run is solved. An unsolved race counts the offspring that it used."""
        seeds = range(TEST_SEEDS, TEST_SEEDS + self.plan.test_runs)
        arms = [[self._run(graph, problem, seed) for seed in seeds] for graph in (self.graph, trained)]
        solved = [sum(not outcome.error for outcome in arm) for arm in arms]
        values = [[each.cost for each in arm] for arm in arms]
        if self.plan.goal == "speed" and any(solved):
            measure = "offspring"
        elif min(solved) == len(seeds):
            measure = "size"
        else:
            # A solved run counts as half of the least error that any other left.
            floor = min(each.error for arm in arms for each in arm if each.error) / 2
            measure, values = "error", [[each.error or floor for each in arm] for arm in arms]
        before, after = map(_geometric_mean, values)
        return Gain(problem.name, held_out, measure, before, after, before / after, *solved)

    def _save(self, folder: Path | None) -> None:
        if folder is None:
            return
        problems = [*self.problems, *self.held_out]
        saved = [problem.to_data() for problem in problems]
        data = {
            "version": VERSION,
            "plan": self.plan.to_data(),
            "setup": setup_to_data(self.graph),
            "problems": [
                {"kind": each.kind, "data": data} for each, (data, _) in zip(problems, saved, strict=True)
            ],
            "training_problems": len(self.problems),
            "out": self.out,
            "written": self.written,
            "generation": self.generation,
            "portfolios": self.portfolios,
        }
        write_archive(
            folder / FILE, data, {f"problem {number}": arrays for number, (_, arrays) in enumerate(saved)}
        )
