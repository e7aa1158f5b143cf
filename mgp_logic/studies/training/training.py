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
from mgp_logic.studies.training.assessment import (
    Comparison,
    Gain,
    ablate,
    is_better,
    measure_gain,
    pooled,
)
from mgp_logic.studies.training.ladder import cap_for
from mgp_logic.studies.training.plan import Cost, Goal, Plan
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.racing import MAX_LADDER, TEST_SEEDS, Race
from mgp_logic.studies.training.results import (
    Learned,
    Training,
    legend_for,
    own_syntax,
    settings_of,
)
from mgp_logic.studies.training.storage import FILE, TrainingState
from mgp_logic.studies.training.trials import Bench, OutOfTime, Runner
from mgp_logic.studies.training.writing import file_names, grammar_file, rule_file, setup_files

Source = Problem | AnyPath
# The share of a CPU limit for racing. What is left is shared between the held-out problems, removing each
# operator, and the other problems, with some to spare, since a pair of runs that has begun is finished.
RACING = 0.7
HELD_OUT, ABLATION, TRAINED_ON = 0.6, 0.2, 0.08
# How many times as long as those of a race the runs on a held-out problem may be.
TEST_LENGTH = 10
ABLATION_PROBLEMS = 5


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
        self._assessment_seconds = math.inf

    def _check_files(self) -> None:
        for path in file_names(Path(self.state.out)) if self.state.out else ():
            if _digest(path) not in (None, self.state.written.get(str(path))):
                raise InputError(
                    "training would overwrite it, and nothing is overwritten; choose another name, or move it",
                    path,
                )
            check_output(path)

    def _allow(self, share: float) -> None:
        """Let the next part take this share of the time for the assessment."""
        self.runner.deadline = self.runner.cpu_seconds + share * self._assessment_seconds

    def finish(self, folder: Path | None) -> Training:
        with self.runner.on_processes(self.jobs):
            self._evolve(folder)
            training = self._assess(self.state.standing.leaders[0])
        if self.state.out:
            self._write(training, Path(self.state.out))
        if folder:
            self.state.save(folder)
        return training

    def _evolve(self, folder: Path | None) -> None:
        from tqdm import tqdm

        state, standing, runner = self.state, self.state.standing, self.runner
        runner.deadline = RACING * (self.plan.cpu_limit or math.inf)
        bar = tqdm(
            total=self.plan.generations,
            initial=standing.generation,
            unit=" generations",
            leave=False,
            disable=not self.is_shown,
        )
        # Without a folder to resume from, Ctrl-C only ends the racing, so that what was found is not lost.
        with bar, suppress(OutOfTime, *([] if folder else [KeyboardInterrupt])):
            while True:
                state.cpu_seconds, state.cost = runner.cpu_seconds, runner.cost
                if folder:
                    state.save(folder)
                if self.plan.is_over(standing.generation, standing.improved_at):
                    return
                Race(runner, standing, state.rung_count).run()
                bar.update()

    def _cap(self, problem: int, is_deciding: bool) -> float:
        """Runs that decide are longer than a race's, unless sizes are compared or the plan gives the length."""
        state, rungs = self.state, self.state.standing.rungs
        deciding = len(state.problems) - state.rung_count or state.rung_count
        self.runner.deadline = math.inf
        cap = rungs[problem].cap if problem < len(rungs) else cap_for(self.runner, problem, TEST_SEEDS)
        is_long = is_deciding and self.plan.goal == "speed" and not self.plan.offspring
        return cap * max(TEST_LENGTH / math.sqrt(deciding), 1) if is_long else cap

    def _gains(
        self, best: Portfolio | None, caps: dict[int, float], share: float, runs: int
    ) -> list[Comparison]:
        comparisons = []
        for problem, cap in caps.items():
            self._allow(share / len(caps))
            comparisons.append(
                measure_gain(self.runner, best, problem, problem >= self.state.rung_count, cap, runs)
            )
        return comparisons

    def _ablations(self, kept: Portfolio, caps: dict[int, float], tested: Sequence[Comparison]) -> list[Gain]:
        """On the last few of the problems that decide, since each takes a run for every operator."""
        chosen, by_problem = list(zip(caps, tested, strict=True))[-ABLATION_PROBLEMS:], []
        for problem, (gain, _) in chosen if kept.operators else ():
            self._allow(ABLATION / len(chosen))
            runs = math.ceil(self.plan.test_runs / 2 / len(chosen))
            by_problem.append(ablate(self.runner, kept, problem, gain, caps[problem], runs))
        return [pooled(comparisons) for comparisons in zip(*by_problem, strict=True)]

    def _assess(self, best: Portfolio | None) -> Training:
        state, plan, runner = self.state, self.plan, self.runner
        if plan.cpu_limit:
            self._assessment_seconds = min(plan.cpu_limit - runner.cpu_seconds, plan.cpu_limit / 2)
        places = range(len(state.problems))
        caps = {place: self._cap(place, True) for place in places[state.rung_count :] or places}
        tested = self._gains(best, caps, HELD_OUT, plan.test_runs if best else min(plan.test_runs, 2))
        shown = {place: self._cap(place, False) for place in places[: min(caps)][-MAX_LADDER:]}
        trained_on = self._gains(best, shown, TRAINED_ON, math.ceil(plan.test_runs / 4))
        kept = best if best and is_better(tested, trained_on) else None
        ablations = self._ablations(kept, caps, tested) if kept else []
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

    def _write(self, training: Training, out: Path) -> None:
        self._check_files()
        best = self.state.standing.leaders[0]
        texts = setup_files(training, self.start.named(best) if best else [], self.start.name, out)
        for path, text in texts.items():
            write_whole(path, text)
        # An earlier result may have had rules. The check above has shown that any such file is ours.
        for stale in set(file_names(out)) - texts.keys():
            remove(stale)
        self.state.written = {str(path): _digest(path) or "" for path in texts}
