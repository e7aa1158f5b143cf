"""One run of a study, from its graph and seed to its record."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.evolution.loop.finish import finish
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.members import join
from mgp_logic.evolution.populations.front import Front
from mgp_logic.evolution.populations.operators import OperatorState
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.evolution.strides import stride_at
from mgp_logic.operators.outcomes import CHANGED, OUTCOMES, REJECTIONS, UNCHANGED
from mgp_logic.operators.templates import TARGET_FUNCTION, TARGET_LEAF
from mgp_logic.presentation.numbers import AXES
from mgp_logic.problems.problem import Members
from mgp_logic.studies.experiment.controls import studied_populations
from mgp_logic.studies.experiment.fingerprint import digest, problem_has_code, problems_of
from mgp_logic.studies.experiment.records import TRACED, Record, ScoredTree
from mgp_logic.studies.experiment.symbol_counts import count_symbols
from mgp_logic.terms.term import Symbol

# A longer run keeps every second generation, then every fourth, and so on.
MAX_SAMPLES = 64
BEST_OPERATORS = 3
# Trees that are kept to be scored again: so many of the best and of the last, while their nodes last.
_KEPT_OF_EACH = 8
_MOST_KEPT_NODES = 1000
_SUMMED = ("best", "mean", "error")
_AVERAGED = ("size", "structural_variety", "behavioural_variety")


class _Observer:
    """Notes, after each generation, what a run's own history does not."""

    def __init__(self, run: Run):
        self.breeding = studied_populations(run)
        self.primitives = sorted(
            {symbol.name for population in self.breeding for symbol in population.spec.grammar.symbols}
        )
        # All populations of operators share one store.
        self._symbols = self.breeding[0].store.symbols if self.breeding else ()
        self.samples: dict[int, Floats] = {}
        self.stride = 1
        self.at_solution: dict[str, int] = {}

    def __call__(self, run: Run) -> None:
        if not self.at_solution and run.solved:
            self.at_solution = {
                "generations": run.generation,
                "offspring": run.offspring,
                "probes": run.probes,
            }
        stride = stride_at(run.generation, MAX_SAMPLES)
        if stride > self.stride:
            self.stride = stride
            self.samples = {at: counts for at, counts in self.samples.items() if at % stride == 0}
        if run.generation % stride == 0:
            self.sample(run)

    def sample(self, run: Run) -> None:
        """How often the average operator has each symbol."""
        counts = np.zeros(len(self._symbols))
        for population in self.breeding:
            count_symbols(population.store, population.members, counts)
        members = sum(len(population.members) for population in self.breeding)
        self.samples[run.generation] = counts / max(members, 1)

    def _counted_as(self, symbol: Symbol) -> str:
        """A template's symbols of the target count under the grammar's placeholder for them."""
        if symbol.name in self.primitives:
            return symbol.name
        if symbol.arity:
            return TARGET_FUNCTION.name
        return TARGET_LEAF.name

    def operator_columns(self, run: Run) -> FloatTable:
        """The mean size, and each primitive's share of all nodes."""
        if not self.breeding:
            return np.full((len(self.samples), 1), np.nan)
        names = np.array([self._counted_as(symbol) for symbol in self._symbols])
        counts = np.array(list(self.samples.values())) @ (names[:, None] == np.array(self.primitives))
        sizes = counts.sum(axis=1, keepdims=True)
        return np.hstack((sizes, counts / sizes))


def perform(graph: Graph, key: str, seed: int) -> Record:
    """A run that fails gives a record that says why. One that is cut short gives `KeyboardInterrupt`."""
    try:
        run = Run(graph, seed)
        run.ancestry.stop()
        observer = _Observer(run)
        result = finish(run, [observer], progress=False)
        if run.interrupted:
            raise KeyboardInterrupt
        if run.generation < 0 and not result.answers:
            return Record(key=key, seed=seed, failure="its budget ran out before any tree was scored")
        return _record(key, run, observer, result)
    except (Exception, SystemExit) as error:
        # Ctrl-C inside a kernel surfaces as another error.
        if isinstance(error.__cause__ or error.__context__, KeyboardInterrupt):
            raise KeyboardInterrupt from None
        return Record(key=key, seed=seed, failure=describe(error))


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:500]}"


def _record(key: str, run: Run, observer: _Observer, result: Result) -> Record:
    trace = _trace(run, observer, result)
    with np.errstate(over="ignore"):
        packed = trace.astype("<f4").tobytes()
    facts = {}
    for name, value in _facts(run, observer, result, trace).items():
        if isinstance(value, np.generic):
            value = value.item()
        if _is_known(value):
            facts[name] = value
    operators: list[tuple[str, str, float | None]] = []
    for population in observer.breeding:
        operators += _best_operators(population)
    return Record(
        key=key,
        seed=run.seed,
        facts=facts,
        trace=packed,
        operators=operators[:BEST_OPERATORS],
        seconds=round(run.seconds, 6),
        history_digest=digest(run.log.columns("populations")),
        trees=list(_trees_to_check(run)),
    )


def _facts(run: Run, observer: _Observer, result: Result, trace: FloatTable) -> dict[str, Any]:
    first = dict(zip(TRACED, trace[0].tolist(), strict=False))
    last = dict(zip(TRACED, trace[-1].tolist(), strict=False))
    counts = np.zeros(len(OUTCOMES), int)
    for edge in run.edges:
        if edge.target in run.bases:
            counts += edge.counts
    outcomes = dict(zip(OUTCOMES, counts.tolist(), strict=True))
    error = None
    if len(result.answers) == len(result.problems):
        error = sum(result.errors.values())
    facts: dict[str, Any] = {
        **_details(result),
        "solved": bool(result.solved),
        "error": error,
        "size": sum(result.sizes.values()),
        "stop_reason": result.stop_reason,
        "generations": result.generations,
        "offspring": result.offspring,
        "probes": result.probes,
        "evaluations": result.offspring + result.probes,
        "fitness_calls": result.fitness_calls,
        "cpu_seconds": round(result.cpu_seconds, 6),
        "mean_size": round(last["size"], 3),
        "structural_variety": round(last["structural_variety"], 5),
        "behavioural_variety": round(last["behavioural_variety"], 5),
        "first_operator_size": round(first["operator_size"], 3),
        "operator_size": round(last["operator_size"], 3),
        **_operator_facts(run, observer.breeding),
        "unchanged": outcomes[OUTCOMES[UNCHANGED]],
        "rejected": sum(outcomes[cause] for cause in REJECTIONS),
        **{cause: outcomes[cause] for cause in REJECTIONS},
    }
    if result.solved:
        # A run that was cut short as it solved its problem has no finished generation to show for it.
        facts |= _costs_to_solution(run, result, observer.at_solution or facts)
    return facts


def _costs_to_solution(run: Run, result: Result, at_solution: dict[str, Any]) -> dict[str, float]:
    offspring = result.offspring_to_solution
    if offspring is None:
        offspring = result.offspring
    return {
        "generations_to_solution": at_solution["generations"],
        "offspring_to_solution": offspring,
        "evaluations_to_solution": offspring + at_solution["probes"],
        "fitness_calls_to_solution": result.fitness_calls_to_solution or result.fitness_calls,
        "cpu_seconds_to_solution": round(result.cpu_to_solution or result.cpu_seconds, 6),
        "individuals_to_solution": sum(base.spec.size for base in run.bases) + at_solution["offspring"],
    }


def _trace(run: Run, observer: _Observer, result: Result) -> FloatTable:
    """A row per sampled generation. One that was cut short is the last row, with what it had spent and found."""
    if run.generation >= 0:
        observer.sample(run)
        generations = np.array(list(observer.samples))
        trace = np.hstack((_base_columns(run, generations), observer.operator_columns(run)))
    else:
        trace = np.empty((0, len(TRACED) + len(observer.primitives)))
    if not run.is_mid_generation:
        return trace
    if len(trace):
        last = trace[-1].copy()
    else:
        last = np.full(trace.shape[1], np.nan)
    spent = result.offspring, result.offspring + result.probes, result.fitness_calls, result.cpu_seconds
    last[: len(AXES)] = run.generation + 1, *spent
    if result.solved or run.generation < 0:
        champions = [answer.front[-1] for answer in result.answers.values()]
        last[TRACED.index("best")] = sum(each.fitness for each in champions)
        last[TRACED.index("error")] = sum(each.error for each in champions)
    return np.vstack((trace, last))


def _operator_facts(run: Run, studied: list[OperatorState]) -> dict[str, float]:
    """How many new operators were bred for each of the first, and how many children evolving operators made."""
    if not studied:
        return {}
    edges = run.edges
    bred = sum(int(edge.counts[CHANGED]) for edge in edges if edge.target in studied)
    made = [edge.counts.sum() for edge in edges if edge.source in studied and edge.target in run.bases]
    turnover = bred / sum(population.spec.size for population in studied)
    return {"operator_turnover": round(turnover, 3), "by_evolving_operators": int(sum(made))}


def _trees_to_check(run: Run) -> Iterator[ScoredTree]:
    """Where the fitness is the user's code: the run's best trees, and last members of every size."""
    problems = problems_of(run.graph)
    for base in run.bases:
        if not problem_has_code(base.problem):
            continue
        by_size = base.members[np.argsort(base.members["size"], kind="stable")]
        kept = join([_spread(base.front.members[::-1]), _spread(by_size)])
        kept = kept[np.isfinite(kept["error"])]
        # The best tree comes first, and is kept whatever its size.
        kept = kept[np.cumsum(kept["size"]) - kept["size"] < _MOST_KEPT_NODES]
        errors = dict(zip(base.store.terms(kept["root"]), kept["error"].tolist(), strict=True))
        for term, error in errors.items():
            rows = term.to_rows()
            if all(isinstance(value, str | int | float | None) for _, _, value in rows):
                yield problems.index(base.problem), base.problem.outputs[base.output], rows, error


def _spread(members: Members) -> Members:
    """A few at even steps, with the first and the last."""
    return members.take(np.linspace(0, len(members) - 1, min(len(members), _KEPT_OF_EACH)).astype(int))


def _is_known(value: Any) -> bool:
    """JSON has no NaN or infinity."""
    if isinstance(value, float):
        return math.isfinite(value)
    return value is not None


def _details(result: Result) -> dict[str, float]:
    """The numbers that the problem adds to its answers, such as the error on held-out rows, over all outputs."""
    found: dict[str, list[float]] = {}
    for answer in result.answers.values():
        for name, value in answer.details.items():
            if isinstance(value, int | float):
                found.setdefault(f"detail_{name}", []).append(value)
    return {name: sum(values) / len(values) for name, values in found.items()}


def _best_operators(population: OperatorState) -> Iterator[tuple[str, str, float | None]]:
    """`result.operators` would write out every operator, which takes longer than a short run."""
    tried = population.scored[population.scored_tallies[:, 0] > 0]
    tried = tried[np.lexsort((tried["size"], -tried["fitness"]))]
    _, first_of_each = np.unique(tried["behaviour"], return_index=True)
    best = tried[np.sort(first_of_each)[:BEST_OPERATORS]]
    for term, score in zip(population.store.terms(best["root"]), best["fitness"].tolist(), strict=True):
        yield str(term), population.language.format(term), score if np.isfinite(score) else None


def _as_one(islands: NDArray[np.float64]) -> FloatTable:
    """The populations that work on one output have the best fitness and error of any, and the means of the rest."""
    merged: FloatTable = islands.mean(axis=0)
    best = _SUMMED.index("best")
    error = _SUMMED.index("error")
    merged[:, best] = np.fmax.reduce(islands[..., best])
    merged[:, error] = np.fmin.reduce(islands[..., error])
    return merged


def _base_columns(run: Run, generations: Ints) -> FloatTable:
    """Over several outputs, fitness and error add up, and size and variety are means."""
    totals = run.log.columns("run")
    log = run.log.columns("populations")
    table = np.column_stack([log[name] for name in (*_SUMMED, *_AVERAGED)])
    islands: dict[Front, list[FloatTable]] = defaultdict(list)
    for number, base in enumerate(run.bases):
        rows = np.flatnonzero(log["population"] == number)
        # An output that rests logs nothing more.
        latest = np.searchsorted(log["generation"][rows], generations, "right") - 1
        islands[base.front].append(table[rows[latest]])
    bases = [_as_one(np.array(tables)) for tables in islands.values()]
    merged = np.nansum(np.where(np.isfinite(bases), bases, np.nan), axis=0)
    merged[:, len(_SUMMED) :] /= len(bases)
    merged[~np.isfinite(bases).any(axis=0)] = np.nan
    spent = (
        totals["offspring"],
        totals["offspring"] + totals["probes"],
        totals["fitness_calls"],
        totals["cpu_seconds"],
    )
    return np.column_stack((generations, *(column[generations] for column in spent), merged))
