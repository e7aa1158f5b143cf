"""Training: problems are solved, portfolios learn from the solutions and race, and the best is kept if it holds up."""

import hashlib
import math
import os
import sys
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.configure import configure
from mgp_logic.evolution.setups.files import setup_for
from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.evolution.storage.checkpoints import FailedWrites
from mgp_logic.files import AnyPath, check_output, holding, remove, write_whole
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.studies.defaults import Cost, defaults_of
from mgp_logic.studies.experiment.fingerprint import problem_has_code
from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.conclusion import Conclusion
from mgp_logic.studies.training.given import GivenSolutions, read_solutions
from mgp_logic.studies.training.method import DEFAULT, load_method
from mgp_logic.studies.training.plan import Goal, TrainingPlan
from mgp_logic.studies.training.problem_set import (
    LoadOptions,
    ProblemSet,
    Sources,
    how_to_resume,
    listed,
    split,
)
from mgp_logic.studies.training.racing import Race
from mgp_logic.studies.training.results import Training
from mgp_logic.studies.training.solving import SolutionFinder
from mgp_logic.studies.training.storage import FILE, TrainingState
from mgp_logic.studies.training.trial_pool import OutOfTime, TrialPool
from mgp_logic.studies.training.trials import Trial, TrialRunner
from mgp_logic.studies.training.writing import FileTexts, file_names, setup_files
from mgp_logic.workers.jobs import Jobs
from mgp_logic.workers.local import reusing_workers


def train(
    problems: Sources,
    setup: "AnyPath | Graph | None" = None,
    *,
    goal: Goal | None = None,
    seed: int | None = None,
    cpu_limit: float | None = None,
    jobs: Jobs = None,
    test: Sources | None = None,
    solutions: GivenSolutions | None = None,
    out: AnyPath | None = None,
    folder: AnyPath | None = None,
    grammar: AnyPath | Language | None = None,
    rules: AnyPath | Rules | Sequence[AnyPath | Rules] | None = None,
    target: str | None = None,
    functions: Sequence[str] | None = None,
    cost: Cost | None = None,
    method: "AnyPath | Graph | None" = None,
    progress: bool | None = None,
    **effort: float | None,
) -> Training:
    """Learn operators, a library and a syntax bias on some problems, for others that are like them.

    Args:
        problems: A collection of problems, or instances of one family from small to large.
        setup: The set-up to start from; by default the problems' own default.
        goal: `"speed"` for an early solution, or `"size"` for a small one. By default it is `"speed"` if the
            set-up stops at its first solution.
        seed: Without a `cpu_limit`, the same seed gives the same result. It is 0 by default.
        cpu_limit: The CPU seconds that training may take, on all processes together.
        jobs: The processes that make the runs, as for `evolve`; one by default.
        test: The problems to hold out. By default they are the last, and every third before it but for the
            first two. A lone problem is tested on new seeds.
        solutions: Solutions that you have: a table by the problems' names, a TOML file of one, or a list with a
            solution or None for each problem.
        out: A new file for the set-up. Its grammars and its rule file are written beside it.
        folder: Where to keep checkpoints, for `resume_training`.
        grammar: The language of the set-up's evolving operators, from which portfolios draw too.
        rules: Rule files for that language.
        target: The column to predict, in problems that are named as tables.
        functions: What trees are made of, in every problem.
        cost: What a run costs: `"fitness_calls"`, `"evaluations"`, `"offspring"` or `"cpu_seconds"`. By default it
            is fitness calls for your own problems, and evaluations for others.
        method: The set-up of training itself, as a TOML file or a graph; by default `load_method()`.
        progress: Forces the progress bar on or off.
        **effort: `generations`, `portfolios`, `runs`, `test_runs`, `offspring`, `library`, and the other settings
            that the guide to training lists.

    Returns:
        The `Training`. Its `setup` is the starting one unless that was beaten on the held-out problems.

    Raises:
        InputError: If a setting is bad, the set-up does not suit a problem, or a file would be overwritten.
    """
    if isinstance(functions, str):
        functions = functions.split(",")
    problem_set = split(problems, test, LoadOptions(target, functions))
    trained = problem_set.problems[: problem_set.trained_count]
    changes = {key: value for key, value in (("rules", rules), ("grammar", grammar)) if value}
    graph = configure(setup_for(trained[0], setup, bool(grammar)), changes)
    defaults = {
        "goal": "speed" if budget_of(graph).ends_once_solved else "size",
        "cost": defaults_of(trained[0].domain).training_cost,
    }
    given: dict[str, Any] = {"goal": goal, "seed": seed, "cpu_limit": cpu_limit, "cost": cost, **effort}
    plan = TrainingPlan(**defaults | {key: value for key, value in given.items() if value is not None})  # type: ignore[arg-type]
    state = TrainingState(plan, graph, load_method(method or DEFAULT), problem_set, _absolute(out))
    if solutions is not None:
        for solution in read_solutions(solutions, problem_set):
            if solution.problem < problem_set.trained_count:
                state.search.add(solution)
            else:
                state.search.withheld.append(solution)
    # A used folder is refused first, since that message says how to resume. It is checked again under the lock.
    if folder is not None and any(Path(folder).glob("*.npz")):
        raise _in_use(folder, problem_set)
    trainer = _Trainer(state, jobs, progress)
    if folder is None:
        with reusing_workers():
            return trainer.finish(None)
    with holding(folder, [FILE]) as path, reusing_workers():
        if any(path.glob("*.npz")):
            raise _in_use(folder, problem_set)
        problem_set.fingerprint_namesakes()
        state.save(path)
        return trainer.finish(path)


def _in_use(folder: AnyPath, problem_set: ProblemSet) -> InputError:
    pairs = zip(problem_set.origins, problem_set.problems, strict=True)
    fix = how_to_resume([origin for origin, problem in pairs if problem_has_code(problem)], folder)
    return InputError(f"it is in use; {fix}, or choose another", folder)


def _absolute(path: AnyPath | None) -> Path | None:
    if path is None:
        return None
    return Path(os.path.abspath(path))


def resume_training(
    folder: AnyPath,
    problems: Sources = (),
    *,
    test: Sources | None = None,
    generations: int | None = None,
    cpu_limit: float | None = None,
    jobs: Jobs = None,
    out: AnyPath | None = None,
    progress: bool | None = None,
) -> Training:
    """Continue what `train` saved in a folder. Without a CPU limit, it is as if it had never stopped.

    Args:
        folder: The `folder` of `train`. It may have been moved or copied.
        problems: The problems again in the same order, if they hold Python code, which is never saved. If they
            were named as `FILE.py:NAME:SIZE`, then `FILE.py` stands for all of them.
        test: Likewise the held-out problems, if `train` was given any.
        generations: The new total of generations.
        cpu_limit: The new total of CPU seconds.
        jobs: The processes that make the runs, as for `evolve`; one by default.
        out: Another file for the set-up.
        progress: Forces the progress bar on or off.

    Returns:
        The `Training`, whose gains are all measured anew.

    Raises:
        InputError: If the folder holds no training, the problems are not its own, or one of its files has been
            edited and would be lost.
    """
    if not Path(folder, FILE).is_file():
        raise InputError(f"there is no {FILE} here; name a folder that training made", folder)
    with holding(folder, [FILE]) as path, reusing_workers():
        state = TrainingState.load(path, listed(problems) + listed(test))
        state.out = _absolute(out) or state.out
        if cpu_limit is not None and 0 < cpu_limit <= state.cpu_seconds:
            raise InputError(
                f"the CPU limit is a total, and {state.cpu_seconds:.3g} seconds are spent; give more", folder
            )
        if generations is not None or cpu_limit is not None:
            _set_limits(state, generations, cpu_limit)
        return _Trainer(state, jobs, progress).finish(path)


def _set_limits(state: TrainingState, generations: int | None, cpu_limit: float | None) -> None:
    """The length of the runs follows the CPU limit, and a training that had stalled gets a new chance."""
    old = state.plan
    state.plan = old.replace(generations=generations, cpu_limit=cpu_limit)
    if cpu_limit and cpu_limit != old.cpu_limit:
        state.search.improved_at = state.search.generation
        if old.cpu_limit and not old.offspring:
            for instance in state.search.instances:
                instance.cap *= cpu_limit / old.cpu_limit


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class _Trainer:
    def __init__(self, state: TrainingState, jobs: Jobs, progress: bool | None):
        self.state = state
        self.plan = state.plan
        if progress is None:
            self.is_shown = sys.stderr.isatty()
        else:
            self.is_shown = progress
        self._failed_writes = FailedWrites()
        self._check_files()
        runner = TrialRunner(state.graph, state.method, state.problem_set, self.plan)
        # Making a breeder refuses a method whose operators cannot act.
        self._first_leader = Breeder(runner.start, runner.learner([]), Stream(self.plan.seed)).first_leader()
        self.pool = TrialPool(runner, jobs, state.cpu_seconds, state.cost)

    def _check_files(self) -> None:
        if self.state.out is None:
            return
        for path in file_names(self.state.out):
            if path.is_file() and _digest(path.read_bytes()) not in self.state.written:
                raise InputError(
                    "training would overwrite it, and nothing is overwritten; move it, or give another name as --out",
                    path,
                )
            check_output(path)

    def finish(self, folder: Path | None) -> Training:
        with closing(self.pool.workers):
            self._evolve(folder)
            conclusion = Conclusion(self.pool, self.state, self._first_leader, can_resume=folder is not None)
            training = conclusion.training()
        if self.state.out:
            with self._failed_writes.survived():
                training = self._write(training, conclusion.texts, self.state.out, folder)
        self._save(folder)
        return training

    def _save(self, folder: Path | None) -> None:
        if folder:
            with self._failed_writes.survived():
                self.state.save(folder)

    def _evolve(self, folder: Path | None) -> None:
        from tqdm import tqdm

        state = self.state
        search = self.state.search
        pool = self.pool
        pool.deadline = (1 - self.plan.test_share) * (self.plan.cpu_limit or math.inf)
        bar = tqdm(
            total=self.plan.generations,
            initial=search.generation,
            unit=" generations",
            leave=False,
            disable=not self.is_shown,
        )
        # Without a folder to resume from, Ctrl-C only ends the breeding, so that what was found is not lost.
        endings: list[type[BaseException]] = [OutOfTime]
        if folder is None:
            endings.append(KeyboardInterrupt)
        with bar, suppress(*endings):
            if not search.passes:
                self._try_held_out()
            while True:
                state.cpu_seconds = pool.cpu_seconds
                state.cost = pool.cost
                self._save(folder)
                if self.plan.is_over(search.generation, search.improved_at):
                    return
                self._make_generation()
                bar.update()
        state.cpu_seconds = pool.cpu_seconds
        state.cost = pool.cost

    def _try_held_out(self) -> None:
        """A fitness that cannot run should fail now, and not after all of the training."""
        held_out = range(self.state.trained_count, len(self.state.problems))
        trials = [Trial(None, problem, 0, limits={"fitness_calls": 1}) for problem in held_out]
        cost = self.pool.cost
        self.pool.run([each for each in trials if problem_has_code(self.state.problems[each.problem])])
        self.pool.cost = cost

    def _make_generation(self) -> None:
        """Solve what can be solved with the leader, and then race for a better one."""
        search = self.state.search
        stream = Stream(self.plan.seed, f"generation {search.generation}")
        finder = SolutionFinder(self.pool, search, stream.generator())
        search.leaders = search.leaders or [self._first_leader, None]
        finder.measure(self.state.trained_count)
        finder.run(search.leaders[0] or self._first_leader)
        Race(self.pool, search, stream).run()
        search.generation += 1

    def _write(self, training: Training, texts: FileTexts, out: Path, folder: Path | None) -> Training:
        self._check_files()
        if not training.improved:
            texts = FileTexts()
        files = setup_files(training.setup, texts, self.pool.runner.start, out)
        # A test can fail by chance, or for lack of time, so it never undoes one that passed.
        if not training.improved and out.is_file() and out.read_bytes() != files[out].encode():
            return replace(
                training, files=[path for path in file_names(out) if path.is_file()], keeps_earlier=True
            )
        # The checkpoint learns of the files first, so that they still count as its own after a kill.
        digests = [_digest(text.encode()) for text in files.values()]
        self.state.written = list(dict.fromkeys(self.state.written + digests))
        self._save(folder)
        for path, text in files.items():
            write_whole(path, text)
        # An earlier result may have had rules. The check above has shown that any such file is ours.
        for stale in set(file_names(out)) - files.keys():
            remove(stale)
        return replace(training, files=list(files))
