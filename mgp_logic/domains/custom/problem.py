"""Any problem: trees of a user's grammar, scored by a Python function."""

import math
import numbers
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.custom import DOMAIN
from mgp_logic.errors import FitnessError, InputError
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.languages.syntax import INPUT
from mgp_logic.problems.problem import Answer, Arrays, Champion, Evaluator, Limits, Members, Problem
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term
from mgp_logic.terms.term_cache import TermCache

# Single trees are scored in batches that take about this long, so that a slow function can be stopped.
BATCH_SECONDS = 0.05
MAX_BATCH = 512
_NUMBERS = (float, int)


class CustomProblem(Problem):
    """Trees of `language` (a Lark file, its text or a `Language`), scored by `fitness(tree)`.

    `fitness` returns a number, or a number per case, which are summed. Lower is better unless `maximise` is
    set, NaN rejects the tree, and a total that reaches `goal` is a solution. With `batch`, `fitness` takes a
    list of up to that many trees, and returns a result for each. `inputs` replace the grammar's `input`.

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
        self.language = loaded.with_inputs(inputs) if inputs else loaded
        self.name, self.inputs = name or loaded.name, tuple(self.language.inputs)
        self.fitness, self.maximise, self.goal, self.batch = fitness, bool(maximise), goal, batch

    def evaluator(self, store: Store, limits: Limits) -> "CustomEvaluator":
        return CustomEvaluator(self, store)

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


class CustomEvaluator(Evaluator):
    """Scores are kept by the tree's digest for as long as it is in a population."""

    def __init__(self, problem: CustomProblem, store: Store):
        self.problem, self.store = problem, store
        self.sign = -1.0 if problem.maximise else 1.0
        self.tolerance = -math.inf if problem.goal is None else 0.0
        self.batch = problem.batch or 1
        self._totals: dict[int, float] = {}
        self._cases: dict[int, Floats] = {}  # of the trees with a finite total, if there are cases
        self._case_count: int | None = None  # 0 for one number
        self._terms = TermCache(store)

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        live = self._digests(populations[0])
        self._totals = {digest: self._totals[digest] for digest in live}
        if self._cases:
            self._cases = {digest: self._cases[digest] for digest in live if digest in self._cases}

    def _digests(self, members: Members) -> list[int]:
        digests: list[int] = self.store.nodes["digest"][members["root"]].tolist()
        return digests

    def score(self, members: Members, output: int) -> None:
        digests, known = self._digests(members), self._totals
        pairs = zip(digests, members["root"].tolist(), strict=True)
        try:
            if new := {digest: root for digest, root in pairs if digest not in known}:
                self._evaluate(new)
        finally:
            # After an exception too, so that the trees scored before it count for the best so far.
            totals = np.array([known.get(digest, math.nan) for digest in digests])
            members["fitness"] = -self.sign * totals
            members["error"] = self.sign * (totals - (self.problem.goal or 0))
            if self._case_count:
                rows = (self._cases.get(digest, totals[:0]) for digest in digests)
                members["behaviour"] = [hash(tuple(row.tolist())) % 2**64 for row in rows]

    def _evaluate(self, roots: dict[int, int]) -> None:
        trees, fitness = self._terms.terms(np.array(list(roots.values()), np.int32)), self.problem.fitness
        results = iter(self._call_batched(trees)) if self.problem.batch else map(fitness, trees)
        begun = time.perf_counter()
        for digest, tree in zip(roots, trees, strict=True):
            try:
                self._keep(digest, next(results))
            except Exception as error:
                raise self._failure(error, tree) from error
        if not self.problem.batch:
            affordable = BATCH_SECONDS * len(trees) / (time.perf_counter() - begun + 1e-9)
            self.batch = max(1, min(int(affordable), 2 * self.batch, MAX_BATCH))

    def _call_batched(self, trees: list[Term]) -> list[Any]:
        try:
            results = list(self.problem.fitness(list(trees)))
        except Exception as error:
            raise self._failure(error, self._culprit(trees)) from error
        if len(results) != len(trees):
            fault = ValueError(f"it returned {len(results)} results for a batch of {len(trees)} trees")
            raise self._failure(fault, trees[0])
        return results

    def _culprit(self, trees: list[Term]) -> Term:
        """The tree that made a batch fail, found by halving."""
        while len(trees) > 1:
            half = len(trees) // 2
            try:
                list(self.problem.fitness(trees[:half]))
                trees = trees[half:]
            except Exception:
                trees = trees[:half]
        return trees[0]

    def _failure(self, error: Exception, tree: Term) -> FitnessError:
        text = self.problem.format(tree) if tree.size <= 500 else repr(tree)
        return FitnessError(f"the fitness function failed on {text}: {type(error).__name__}: {error}", tree)

    def _keep(self, digest: int, result: Any) -> None:
        count = 0
        if type(result) is tuple and len(result) == 1:
            (result,) = result
        if not isinstance(result, _NUMBERS):
            cases = np.asarray(list(result) if isinstance(result, Iterator) else result)
            if cases.dtype.kind == "O" and all(hasattr(case, "__float__") for case in cases.flat):
                cases = cases.astype(np.float64)  # fractions, very large integers, sympy's numbers
            if cases.dtype.kind not in "biuf" or cases.ndim > 1 or not cases.size:
                raise TypeError(f"it must return a number, or a list of them, not {repr(result)[:100]}")
            result, count = sum(cases.ravel().tolist()), cases.size if cases.size > 1 else 0
        if not math.isfinite(total := float(result)):
            # Infinitely good is an overflow and not a solution; infinitely bad is the worst there is.
            self._totals[digest] = total if self.sign * total > 0 else math.nan
            return
        if count != self._case_count:
            if self._case_count is not None:
                raise ValueError(f"it returned {count or 1} numbers, after {self._case_count or 1} before")
            self._case_count = count
        self._totals[digest] = total
        if count:
            self._cases[digest] = self.sign * cases.astype(np.float64)

    def cases(self, members: Members, output: int, stream: Stream) -> FloatTable:
        if self._case_count == 0:
            super().cases(members, output, stream)
        worst = np.full(self._case_count or 1, np.inf)
        return np.array([self._cases.get(digest, worst) for digest in self._digests(members)])

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        best = next((each for each in front if each.error <= self.tolerance), front[-1])
        total = self.sign * best.error + (self.problem.goal or 0)
        return Answer(best.term, best.error, best.error <= self.tolerance, front, {"fitness": total})

    def snapshot(self) -> Arrays:
        return {
            "digests": np.array(list(self._totals), np.uint64),
            "totals": np.array(list(self._totals.values())),
            "case_digests": np.array(list(self._cases), np.uint64),
            "cases": np.array(list(self._cases.values())),
            "case_count": np.array(-1 if self._case_count is None else self._case_count),
        }

    def restore(self, arrays: Arrays) -> None:
        self._totals = dict(zip(arrays["digests"].tolist(), arrays["totals"].tolist(), strict=True))
        self._cases = dict(zip(arrays["case_digests"].tolist(), arrays["cases"], strict=True))
        self._case_count = None if arrays["case_count"] < 0 else int(arrays["case_count"])
