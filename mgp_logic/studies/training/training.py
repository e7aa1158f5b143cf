"""Training: portfolios of operators evolve, judged by whole runs, and the best becomes a set-up if it holds up."""

import hashlib
import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.evolution.evolve import prepare
from mgp_logic.evolution.graph import UNBOUND, Graph, budget_of, configure
from mgp_logic.evolution.populations import FixedOperators
from mgp_logic.evolution.run import Run
from mgp_logic.evolution.setup_files import setup_for
from mgp_logic.files import AnyPath, check_output, holding, remove, write_whole
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.assessment import is_better, pooled
from mgp_logic.studies.training.examination import Examination
from mgp_logic.studies.training.ladder import MAX_LADDER
from mgp_logic.studies.training.plan import Cost, Goal, Method, Plan
from mgp_logic.studies.training.portfolios import Portfolio, Start
from mgp_logic.studies.training.racing import Race
from mgp_logic.studies.training.results import (
    Learned,
    Training,
    legend_for,
    own_syntax,
    settings_of,
)
from mgp_logic.studies.training.screening import Screening, obstacle_to_screening
from mgp_logic.studies.training.storage import FILE, TrainingState
from mgp_logic.studies.training.trials import Bench, OutOfTime, Runner
from mgp_logic.studies.training.writing import file_names, grammar_file, rule_file, setup_files

Source = Problem | AnyPath
# The share of a CPU limit for the generations. The rest is for the test.
BREEDING = 0.7


def train(
    problems: Source | Sequence[Source],
    setup: "AnyPath | Graph | None" = None,
    *,
    goal: Goal | None = None,
    seed: int | None = None,
    cpu_limit: float | None = None,
    jobs: int | None = None,
    test: Source | Sequence[Source] | None = None,
    out: AnyPath | None = None,
    folder: AnyPath | None = None,
    grammar: AnyPath | Language | None = None,
    rules: AnyPath | Rules | Sequence[AnyPath | Rules] | None = None,
    cost: Cost | None = None,
    method: Method | None = None,
    progress: bool | None = None,
    **effort: int | None,
) -> Training:
    """Learn operators on small problems, for larger ones of the same family.

    Args:
        problems: Instances of one family, from small to large.
        setup: The set-up to start from; by default the problems' own default.
        goal: `"speed"` for an early solution, or `"size"` for a small one. By default it is `"speed"` if the
            set-up stops at its first solution.
        seed: Without a `cpu_limit`, the same seed gives the same result. It is 0 by default.
        cpu_limit: The CPU seconds that training may take, on all processes together.
        jobs: How many processes make the runs; one by default.
        test: The problems to hold out. By default they are the last, and every third before it but for the
            first two. A lone problem is tested on new seeds.
        out: A new file for the set-up. Its grammar and its rule file are written beside it.
        folder: Where to keep checkpoints, for `resume_training`.
        grammar: The language of the set-up's evolving operators, from which portfolios draw too.
        rules: Rule files for that language.
        cost: What a run costs: `"fitness_calls"`, `"evaluations"`, `"offspring"` or `"cpu_seconds"`. By default it
            is fitness calls for your own problems, and evaluations for others.
        method: `"racing"` or `"screening"`, as in the manual. By default it screens where there are more than six
            problems to train on, the goal is speed and the set-up's operators evolve.
        progress: Forces the progress bar on or off.
        **effort: `generations`, `portfolios`, `runs`, `test_runs` and `offspring`, as in the manual.

    Returns:
        The `Training`. Its `setup` is the starting one unless that was beaten on the held-out problems.

    Raises:
        InputError: If a setting is bad, the set-up does not suit a problem, or a file would be overwritten.
    """
    listed, held_out = _load(problems), _load(test or ())
    if not listed:
        raise InputError("training needs a problem; name at least one")
    if test is None:
        places = [place for place in range(len(listed) - 1, 0, -3) if place > 1 or len(listed) == 2]
        held_out = [listed[place] for place in sorted(places)]
        listed = [problem for place, problem in enumerate(listed) if place not in places]
    changes = {key: value for key, value in (("rules", rules), ("grammar", grammar)) if value}
    graph = configure(setup_for(listed[0], setup, bool(grammar)), changes)
    graph.graph.pop(UNBOUND, None)
    defaults = {
        "goal": "speed" if budget_of(graph).stop == "first" else "size",
        "cost": listed[0].domain.training_cost,
    }
    given: dict[str, Any] = {"goal": goal, "seed": seed, "cpu_limit": cpu_limit, "cost": cost, **effort}
    plan = Plan(**defaults | {key: value for key, value in given.items() if value is not None})  # type: ignore[arg-type]
    if method == "screening" or (method is None and len(listed) > MAX_LADDER):
        obstacle = obstacle_to_screening(Start(graph), listed[0], plan.goal)
        if method and obstacle:
            raise InputError(f"training cannot screen here, since {obstacle}; use the method racing")
        method = "racing" if obstacle else "screening"
    plan = plan.replace(method=method or "racing")
    state = TrainingState(
        plan, graph, [*listed, *held_out], len(listed), None if out is None else str(Path(out).absolute())
    )
    trainer = _Trainer(state, jobs, progress)
    with nullcontext() if folder is None else holding(folder, [FILE]) as path:
        if path is not None and any(path.glob("*.npz")):
            raise InputError(
                f"it is in use; continue it with `mgp resume {folder}`, or choose another", folder
            )
        return trainer.finish(path)


def resume_training(
    folder: AnyPath,
    problems: Sequence[Problem] = (),
    *,
    generations: int | None = None,
    cpu_limit: float | None = None,
    jobs: int | None = None,
    progress: bool | None = None,
) -> Training:
    """Continue what `train` saved in a folder. Without a CPU limit, it is as if it had never stopped.

    Args:
        folder: The `folder` of `train`.
        problems: The problems again, if they hold Python code, which is never saved.
        generations: The new total of generations.
        cpu_limit: The new total of CPU seconds.
        jobs: How many processes make the runs; one by default.
        progress: Forces the progress bar on or off.

    Returns:
        The `Training`, whose gains are all measured anew.

    Raises:
        InputError: If the folder holds no training, or one of its files has been edited and would be lost.
    """
    if not Path(folder, FILE).is_file():
        raise InputError(f"there is no {FILE} here; name a folder that training made", folder)
    with holding(folder, [FILE]) as path:
        state = TrainingState.load(path, problems)
        if generations is not None or cpu_limit is not None:
            state.plan = state.plan.replace(generations=generations, cpu_limit=cpu_limit)
        return _Trainer(state, jobs, progress).finish(path)


def _load(given: Source | Sequence[Source]) -> list[Problem]:
    listed = [given] if isinstance(given, Problem | str) or not isinstance(given, Iterable) else given
    return [each if isinstance(each, Problem) else load_problem(each) for each in listed]


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest() if path.is_file() else None


class _Trainer:
    def __init__(self, state: TrainingState, jobs: int | None, progress: bool | None):
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise InputError(f"jobs is a number of processes from 1 up, not {jobs!r}")
        self.state, self.plan, self.jobs = state, state.plan, jobs or 1
        self.is_shown = sys.stderr.isatty() if progress is None else progress
        self._check_files()
        for problem in state.problems:
            # This refuses a set-up that cannot act on the problem.
            Run(prepare(problem, state.graph), 0)
        self.runner = Runner(Bench(state.graph, state.problems, self.plan), state.cpu_seconds, state.cost)
        self.start = self.runner.bench.start

    def _check_files(self) -> None:
        for path in file_names(Path(self.state.out)) if self.state.out else ():
            if _digest(path) not in (None, self.state.written.get(str(path))):
                raise InputError(
                    "training would overwrite it, and nothing is overwritten; choose another name, or move it",
                    path,
                )
            check_output(path)

    def finish(self, folder: Path | None) -> Training:
        with self.runner.on_processes(self.jobs):
            self._evolve(folder)
            best = self._best()
            training = self._assess(best)
        if self.state.out:
            self._write(training, best, Path(self.state.out))
        if folder:
            self.state.save(folder)
        return training

    def _evolve(self, folder: Path | None) -> None:
        from tqdm import tqdm

        state, standing, runner = self.state, self.state.standing, self.runner
        runner.deadline = BREEDING * (self.plan.cpu_limit or math.inf)
        bar = tqdm(
            total=self.plan.generations,
            initial=standing.generation,
            unit=" generations",
            leave=False,
            disable=not self.is_shown,
        )
        # Without a folder to resume from, Ctrl-C only ends the breeding, so that what was found is not lost.
        with bar, suppress(OutOfTime, *([] if folder else [KeyboardInterrupt])):
            while True:
                state.cpu_seconds, state.cost = runner.cpu_seconds, runner.cost
                if folder:
                    state.save(folder)
                if self.plan.is_over(standing.generation, standing.improved_at):
                    return
                (Race if self.plan.method == "racing" else Screening)(
                    runner, standing, state.rung_count
                ).run()
                bar.update()

    def _best(self) -> Portfolio | None:
        if self.plan.method == "racing":
            return self.state.standing.leaders[0]
        return Screening(self.runner, self.state.standing, self.state.rung_count).best()

    def _assess(self, best: Portfolio | None) -> Training:
        state, plan, runner = self.state, self.plan, self.runner
        examination = Examination(runner, state)
        tested, trained_on = examination.deciding(best), examination.trained_on(best)
        kept = best if best and is_better(tested, trained_on) else None
        ablations = examination.ablations(kept, tested) if kept else []
        named = self.start.named(kept) if kept else []
        total = sum(each.weight for each in named)
        learned = [
            Learned(
                each.name,
                own_syntax(each.rule, state.problems[-1])
                if each.rule
                else state.problems[-1].format_operator(each.body),
                each.place,
                each.weight / total,
                without,
            )
            for each, without in zip(named, ablations, strict=True)
        ]
        legend = legend_for([each.rule for each in named if each.rule])
        setup = state.graph.copy()
        if kept:
            rules: list[Any] = [self.start.rules, rule_file(named, learned, legend)]
            node = (
                FixedOperators(self.start.name, grammar=grammar_file(named), rules=rules) if named else None
            )
            setup = self.start.setup_with(node, kept)
        if plan.goal == "speed":
            setup.graph["budget"] = budget_of(setup).replace(stop="first")
        return Training(
            setup=setup,
            improved=kept is not None,
            has_challenger=best is not None,
            learned=learned,
            portfolio={each.name: each.weight for each in named},
            settings=settings_of(kept) if kept else {},
            gains=[each.gain for each in (*trained_on, *tested)],
            held_out=pooled(tested),
            plan=plan,
            generations=state.standing.generation,
            cost=runner.cost,
            cpu_seconds=runner.cpu_seconds,
            run_length=max((rung.cap for rung in state.standing.rungs), default=0.0),
            legend=legend,
        )

    def _write(self, training: Training, best: Portfolio | None, out: Path) -> None:
        self._check_files()
        texts = setup_files(training, self.start.named(best) if best else [], self.start.name, out)
        for path, text in texts.items():
            write_whole(path, text)
        # An earlier result may have had rules. The check above has shown that any such file is ours.
        for stale in set(file_names(out)) - texts.keys():
            remove(stale)
        self.state.written = {str(path): _digest(path) or "" for path in texts}
