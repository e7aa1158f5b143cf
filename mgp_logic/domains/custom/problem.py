"""Any problem: trees of a user's grammar, scored by a Python function."""

import math
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mgp_logic.domains.custom import DOMAIN
from mgp_logic.domains.custom.evaluator import CustomEvaluator
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.languages.syntax import INPUT
from mgp_logic.problems.problem import Arrays, Limits, Problem
from mgp_logic.terms.store import Store


class CustomProblem(Problem):
    """Trees of `language` (a Lark file, its text or a `Language`), scored by `fitness(tree)`.

    `fitness` returns a number, or a number per case, which are summed. Lower is better unless `maximise` is
    set, NaN rejects the tree, and a total that reaches `goal` is a solution. With `batch`, `fitness` takes a
    list of up to that many trees, and returns a result for each. `inputs` replace the grammar's `input`.
    `constants` gives the values of its constants, as `Language.with_constants` takes them.

    >>> from mgp_logic import evolve
    >>> problem = CustomProblem("boolean", lambda tree: abs(tree.size - 12), inputs=["a"], goal=0)
    >>> evolve(problem, seed=1).best.size
    12
    """

    domain = DOMAIN
    outputs = ("best",)

    def __init__(
        self,
        language: AnyPath | Language,
        fitness: Callable[[Any], Any],
        *,
        maximise: bool = False,
        goal: float | None = None,
        batch: int | None = None,
        inputs: Sequence[str] = (),
        constants: Mapping[str, Any] | None = None,
        name: str | None = None,
    ):
        is_text = isinstance(language, str) and ("\n" in language or "start:" in language)
        loaded = Language.from_text(str(language)) if is_text else Language.load(language)
        if INPUT in loaded.symbols and not inputs:
            raise InputError(f"{loaded.name} has the placeholder `input`; name the leaves with inputs=[...]")
        if inputs and INPUT not in loaded.symbols and not loaded.inputs:
            raise InputError(f"{loaded.name} has no rule named `input` for the inputs to replace; add one")
        if not callable(fitness):
            raise InputError(f"the fitness must be a function of a tree, not {fitness!r}")
        if goal is not None and not (isinstance(goal, numbers.Real) and math.isfinite(goal)):
            raise InputError(f"the goal must be a finite number or None, not {goal!r}")
        if batch is not None and (
            isinstance(batch, bool) or not isinstance(batch, numbers.Integral) or batch < 1
        ):
            raise InputError(f"batch is the most trees for one call, such as 1000, not {batch!r}")
        loaded = loaded if constants is None else loaded.with_constants(constants)
        self.language = loaded.with_inputs(inputs) if inputs else loaded
        self.name, self.inputs = name or loaded.name, tuple(self.language.inputs)
        self.fitness, self.maximise, self.goal, self.batch = fitness, bool(maximise), goal, batch
        self.fitness_sign = 1.0 if maximise else -1.0

    def evaluator(self, store: Store, limits: Limits) -> CustomEvaluator:
        return CustomEvaluator(self, store, limits.memory)

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        # A run may only resume with a problem whose arrays are these.
        identity = repr(
            (self.language.productions, self.maximise, None if self.goal is None else float(self.goal))
        )
        return {"name": self.name}, {"identity": np.frombuffer(identity.encode(), np.uint8)}

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        raise InputError(
            f"the fitness of {data['name']} is Python code, which is never saved; "
            "pass the problem again, as mgp.resume(folder, problem)"
        )

    def __getstate__(self) -> dict[str, Any]:
        """Plain pickle refuses lambdas and local functions, which worker processes need."""
        import cloudpickle

        return vars(self) | {"fitness": cloudpickle.dumps(self.fitness)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        import cloudpickle

        vars(self).update(state, fitness=cloudpickle.loads(state["fitness"]))

    def __repr__(self) -> str:
        return f"<CustomProblem {self.name}>"
