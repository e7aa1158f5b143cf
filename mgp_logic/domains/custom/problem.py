"""Any problem: trees of a user's grammar, scored by a Python function."""

import functools
import pickle
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mgp_logic.domains.custom import DOMAIN
from mgp_logic.domains.custom.arguments import (
    as_tuple,
    check_parameters,
    is_count,
    is_number,
    language_from,
    read_cases,
    read_objectives,
)
from mgp_logic.domains.custom.calling import on_cases, without_verdict
from mgp_logic.domains.custom.evaluator import CustomEvaluator, Scoring
from mgp_logic.domains.custom.held_out import Test
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.languages.syntax import INPUT
from mgp_logic.problems.problem import Arrays, Limits, Problem
from mgp_logic.terms.store import Store

MAX_TIMEOUT = 1e6
_CODE = ("fitness", "test", "language")


class CustomProblem(Problem):
    """Trees of your own grammar, scored by your own Python function.

    >>> from mgp_logic import evolve
    >>> problem = CustomProblem("boolean", lambda tree: abs(tree.size - 12), inputs=["a"], goal=0)
    >>> evolve(problem, seed=1).best.size
    12

    Args:
        language: A Lark file, its text, a shipped grammar's name or a `Language`.
        fitness: Takes a `Term`, and returns a number, a number per case (which are summed), or a number per
            objective. NaN rejects the tree, and so does raising `Rejected`.
        cases: If given, `fitness` takes a tree and one of these, and returns a number for that case.
        test: What the search never sees, and the result's details report on: a function like `fitness`, or more cases.
        maximise: Whether higher is better. A list, with an entry for each, declares several objectives.
        goal: The fitness that counts as a solution, or one for each objective. Without it, a run uses its whole
            budget.
        batch: If set, `fitness` takes a list of up to this many trees, and returns a result for each.
        inputs: The leaves that replace the grammar's `input`.
        constants: The values of the grammar's constants, as `Language.with_constants` takes them.
        noisy: True if one tree's fitness varies from call to call. A score is then a mean, and the result is that of
            20 fresh samples, or of the number given here. By default the best tree is scored again now and
            then, and the fitness is noisy from the first time that it differs. False spares those calls.
        timeout: The seconds that one call may take. A tree that takes longer is rejected.
        name: What results and studies call the problem.

    Raises:
        InputError: If the grammar or a setting cannot be used.
    """

    domain = DOMAIN
    outputs = ("best",)

    def __init__(
        self,
        language: AnyPath | Language,
        fitness: Callable[..., Any],
        *,
        cases: Iterable[Any] | None = None,
        test: Callable[[Any], Any] | Iterable[Any] | None = None,
        maximise: bool | Sequence[bool] = False,
        goal: float | Sequence[float] | None = None,
        batch: int | None = None,
        inputs: Sequence[str] = (),
        constants: Mapping[str, Any] | None = None,
        noisy: bool | int | None = None,
        timeout: float | None = None,
        name: str | None = None,
    ):
        loaded = language_from(language)
        if INPUT in loaded.symbols and not inputs:
            raise InputError(f"{loaded.name} has the placeholder `input`; name the leaves with inputs=[...]")
        if inputs and INPUT not in loaded.symbols and not loaded.inputs:
            raise InputError(f"{loaded.name} has no rule named `input` for the inputs to replace; add one")
        if not callable(fitness):
            raise InputError(f"the fitness must be a function of a tree, not {fitness!r}")
        if batch is not None and not is_count(batch):
            raise InputError(f"batch is the most trees for one call, such as 1000, not {batch!r}")
        if not (noisy is None or isinstance(noisy, bool) or (is_count(noisy) and noisy > 1)):
            raise InputError(f"noisy is True, False, or a number of samples from 2 up, not {noisy!r}")
        if timeout is not None and not (is_number(timeout) and 0 < timeout <= MAX_TIMEOUT):
            raise InputError(f"timeout is the seconds that one call may take, such as 2.5, not {timeout!r}")
        if constants is not None:
            loaded = loaded.with_constants(constants)
        if inputs:
            self.language = loaded.with_inputs(inputs)
        else:
            self.language = loaded
        self.inputs = tuple(self.language.inputs)
        self.name = name or loaded.name
        self.fitness = fitness
        self.batch = batch
        self.noisy = noisy
        self.timeout = timeout
        self.maximise, self.goal = read_objectives(maximise, goal)
        self.fitness_sign = 1.0 if np.all(self.maximise) else -1.0
        self.test: Test | None = None
        if callable(test):
            check_parameters(test, "the test", ["tree"])
            self.test = Test(functools.partial(without_verdict, test), batch, timeout)
        if cases is not None:
            self._take_cases(read_cases(cases, "cases"), test)
        elif test is not None and not callable(test):
            raise InputError("test is a function of a tree, or else a list of cases if you pass cases= too")

    def _take_cases(self, cases: list[Any], test: Any) -> None:
        if self.batch or isinstance(self.maximise, tuple):
            raise InputError(
                "cases cannot go with batch or several objectives; loop over them in the fitness"
            )
        fitness: Callable[..., Any] = self.fitness
        check_parameters(fitness, "with cases, the fitness", ["tree", "case"])
        self.fitness = functools.partial(on_cases, fitness, cases, "cases")
        if test is not None and not callable(test):
            held_out = read_cases(test, "test")
            timeout = self.timeout and min(self.timeout * max(len(held_out) / len(cases), 1), MAX_TIMEOUT)
            self.test = Test(functools.partial(on_cases, fitness, held_out, "test"), None, timeout, True)

    def evaluator(self, store: Store, limits: Limits) -> CustomEvaluator:
        maximise = as_tuple(self.maximise)
        if self.goal is None:
            goals = None
        else:
            goals = as_tuple(self.goal)
        scoring = Scoring(
            self.language,
            self.fitness,
            maximise,
            goals,
            self.batch,
            self.noisy,
            self.timeout,
            self.test,
        )
        return CustomEvaluator(scoring, store, limits.memory)

    def with_functions(self, functions: Sequence[str]) -> Self:
        """The same problem, with these of its grammar's functions and all of its leaves."""
        changed = type(self).__new__(type(self))
        leaves = [symbol.name for symbol in self.language.symbols if not symbol.arity]
        vars(changed).update(vars(self), language=self.language.only(*functions, *leaves))
        return changed

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        # A run may only resume with a problem whose arrays are these.
        identity = repr((self.language.productions, self.maximise, self.goal))
        data = {"name": self.name, "noisy": repr(self.noisy), "timeout": repr(self.timeout)}
        return data, {"identity": np.frombuffer(identity.encode(), np.uint8)}

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        raise InputError(
            f"the fitness of {data['name']} is Python code, which is never saved; "
            "pass the problem again, as mgp.resume(folder, problem) or mgp resume DIR --problem FILE.py"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle refuses lambdas, local functions and constants of local classes, which worker processes need."""
        from mgp_logic.workers.sending import pickled

        return vars(self) | {name: pickled(vars(self)[name]) for name in _CODE}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, **{name: pickle.loads(state[name]) for name in _CODE})

    def __repr__(self) -> str:
        return f"<CustomProblem {self.name}>"
