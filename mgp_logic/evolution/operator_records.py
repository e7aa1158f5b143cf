"""The rows of `result.operators`."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import LongTable
from mgp_logic.errors import InputError
from mgp_logic.evolution.brood import TALLIES
from mgp_logic.evolution.operator_state import FixedState, OperatorState
from mgp_logic.evolution.score_history import ScoreHistory
from mgp_logic.languages.language import Language
from mgp_logic.operators.simplest import simplest
from mgp_logic.problems.problem import Arrays, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term

Record = dict[str, Any]


class _Records(Sequence[Record]):
    """Made on first use, since turning operators into text can cost more than a short run."""

    def __init__(self, sources: list[Callable[[], Iterator[Record]]], fixed: list[Record]):
        self._sources, self._fixed = sources, fixed

    @functools.cached_property
    def _records(self) -> list[Record]:
        return [*itertools.chain(*(source() for source in self._sources)), *self._fixed]

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __len__(self) -> int:
        return len(self._records)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._records == list(other)

    def __repr__(self) -> str:
        return repr(self._records)


def summarise_operators(evolving: Sequence[OperatorState], fixed: Sequence[FixedState]) -> Sequence[Record]:
    """A record per distinct operator. Of several copies, the most tried one speaks for all."""
    sources: list[Callable[[], Iterator[Record]]] = []
    # All operators share one store.
    nodes = {key: array.copy() for key, array in evolving[0].store.snapshot().items()} if evolving else {}
    for population in evolving:
        scores = (
            population.scored.copy(),
            population.scored_tallies.copy(),
            ScoreHistory(population.score_history.entries),
        )
        sources.append(
            functools.partial(
                _evolved, population.name, population.language, population.store.symbols, nodes, *scores
            )
        )
    return _Records(sources, [record for population in fixed for record in _fixed(population)])


def _text(language: Language, operator: Term) -> str:
    """Prefix form where the language's own text would be ambiguous, so that a run's result is not lost to it."""
    try:
        return language.format(operator)
    except InputError:
        return str(operator)


def _evolved(
    name: str,
    language: Language,
    symbols: Sequence[Symbol],
    nodes: Arrays,
    members: Members,
    tallies: LongTable,
    score_history: ScoreHistory,
) -> Iterator[Record]:
    store = Store(symbols)
    store.restore(nodes)
    order = np.argsort(-tallies[:, 0], kind="stable")
    _, firsts, copies = np.unique(members["behaviour"][order], return_index=True, return_counts=True)
    ranked = np.lexsort((order[firsts], -members["fitness"][order[firsts]]))
    places, earnings = order[firsts[ranked]], score_history.by_operator()
    terms = store.terms(members["root"][places])
    for term, place, count in zip(terms, places, copies[ranked].tolist(), strict=True):
        score, short = members["fitness"].item(place), simplest(term, language.symbols)
        yield {
            "population": name,
            "operator": _text(language, term),
            "simplest": _text(language, short if short in language else term),
            "term": term,
            "score": score if math.isfinite(score) else None,
            "share": count / len(members),
            **dict(zip(TALLIES, tallies[place].tolist(), strict=True)),
            "earnings": earnings.get(members["behaviour"].item(place), []),
        }


def _fixed(population: FixedState) -> Iterator[Record]:
    shares = (population.weights / population.weights.sum()).tolist()
    for operator, term, share, row in zip(
        population.spec.operators, population.terms, shares, population.tallies.tolist(), strict=True
    ):
        text = str(getattr(operator, "__name__", operator))
        yield {
            "population": population.name,
            "operator": text,
            "simplest": text if term is None else str(simplest(term, population.symbols)),
            "term": term,
            "score": None,
            "share": share,
            **dict(zip(TALLIES, row, strict=True)),
            "earnings": [],
        }
