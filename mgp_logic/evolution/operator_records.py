"""The rows of `result.operators`."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import LongTable
from mgp_logic.errors import InputError
from mgp_logic.evolution.brood import TALLIES
from mgp_logic.evolution.edges import Edge
from mgp_logic.evolution.operator_state import FixedState, OperatorState
from mgp_logic.evolution.score_history import ScoreHistory
from mgp_logic.languages.language import Language
from mgp_logic.operators.simplest import simplest, with_holes_in_order
from mgp_logic.operators.vocabulary import Traits
from mgp_logic.operators.wording import in_words
from mgp_logic.problems.problem import Arrays, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term

Record = dict[str, Any]


class Phrasebook(NamedTuple):
    """How to write the operators of one population. Fixed ones have no language, and are in prefix form."""

    population: str
    language: Language | None
    symbols: Sequence[Symbol]
    traits: Mapping[Symbol, Traits]

    @staticmethod
    def of(edge: Edge) -> "Phrasebook":
        language = edge.source.language if isinstance(edge.source, OperatorState) else None
        return Phrasebook(edge.source.name, language, edge.source.symbols, edge.machine.traits)

    def text(self, operator: Term) -> str:
        """Prefix form where the language's own text would be ambiguous, so that no result is lost to it."""
        try:
            return self.language.format(operator) if self.language else str(operator)
        except InputError:
            return str(operator)

    def simplest_text(self, operator: Term) -> str:
        short = simplest(operator, self.symbols, self.traits)
        return self.text(short if self.language is None or short in self.language else operator)

    def meaning(self, operator: Term) -> Term:
        """What equivalent operators have in common."""
        return with_holes_in_order(simplest(operator, None, self.traits))

    def words(self, operator: Term) -> str:
        return in_words(self.meaning(operator), self.traits)


def function_name(function: object) -> str:
    return str(getattr(function, "__name__", function))


def function_words(function: object) -> str:
    """The first line of a Python operator's docstring."""
    lines = (function.__doc__ or "").strip().splitlines() if hasattr(function, "__name__") else []
    return lines[0] if lines else f"Call the Python function {function_name(function)}."


class _Records(Sequence[Record]):
    """Made on first use, since turning operators into text can cost more than a short run."""

    def __init__(self, sources: list[Callable[[], Iterable[Record]]]):
        self._sources = sources

    @functools.cached_property
    def _records(self) -> list[Record]:
        return [record for source in self._sources for record in source()]

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __len__(self) -> int:
        return len(self._records)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and self._records == list(other)

    def __repr__(self) -> str:
        return repr(self._records)


def summarise_operators(
    evolving: Sequence[OperatorState], fixed: Sequence[FixedState], edges: Sequence[Edge]
) -> Sequence[Record]:
    """A record per operator and its equivalents. It is described as it acts on its population's first target."""
    books = {edge.source.name: Phrasebook.of(edge) for edge in reversed(edges)}
    sources: list[Callable[[], Iterable[Record]]] = []
    # All operators share one store.
    nodes = {key: array.copy() for key, array in evolving[0].store.snapshot().items()} if evolving else {}
    for each in evolving:
        scores = each.scored.copy(), each.scored_tallies.copy(), ScoreHistory(each.score_history.entries)
        sources.append(functools.partial(_evolved, books[each.name], each.store.symbols, nodes, *scores))
    sources += [functools.partial(_merged, books[each.name], list(_fixed(each))) for each in fixed]
    return _Records(sources)


def _merged(book: Phrasebook, records: Sequence[Record]) -> list[Record]:
    """Equivalent operators have the text of the smallest and the score of the most tried. Counts add up."""
    groups: dict[Term | int, list[Record]] = {}
    for place, record in enumerate(records):
        groups.setdefault(book.meaning(record["term"]) if record["term"] else place, []).append(record)
    merged = []
    for group in groups.values():
        tried = max(group, key=lambda record: record["trials"])
        speaker = min(group, key=lambda record: (record["term"] and record["term"].size, str(record["term"])))
        term = speaker["term"]
        row = {"population": book.population, "operator": speaker.get("operator") or book.text(term)}
        row["simplest"] = book.simplest_text(term) if term else row["operator"]
        row["words"] = speaker.get("words") or book.words(term)
        totals = {name: sum(record[name] for record in group) for name in ("share", *TALLIES)}
        merged.append(
            row | tried | totals | {"operator": row["operator"], "term": term, "variants": len(group)}
        )
    return sorted(merged, key=lambda row: math.inf if row["score"] is None else -row["score"])


def _evolved(
    book: Phrasebook,
    symbols: Sequence[Symbol],
    nodes: Arrays,
    members: Members,
    tallies: LongTable,
    score_history: ScoreHistory,
) -> list[Record]:
    """Copies of an operator inherit its counts, so only the most tried copy has a record."""
    store = Store(symbols)
    store.restore(nodes)
    order = np.argsort(-tallies[:, 0], kind="stable")
    _, firsts, copies = np.unique(members["behaviour"][order], return_index=True, return_counts=True)
    places, earnings = order[firsts], score_history.by_operator()
    terms = store.terms(members["root"][places])
    records = [
        {
            "term": term,
            "score": score if math.isfinite(score := members["fitness"].item(place)) else None,
            "share": count / len(members),
            **dict(zip(TALLIES, tallies[place].tolist(), strict=True)),
            "earnings": earnings.get(members["behaviour"].item(place), []),
        }
        for term, place, count in zip(terms, places, copies.tolist(), strict=True)
    ]
    return _merged(book, records)


def _fixed(population: FixedState) -> Iterator[Record]:
    shares = (population.weights / population.weights.sum()).tolist()
    scores = population.members["fitness"].tolist() if population.credit else []
    for operator, term, share, score, row in zip(
        population.spec.operators,
        population.terms,
        shares,
        scores or [None] * len(shares),
        population.tallies.tolist(),
        strict=True,
    ):
        yield {
            "operator": function_name(operator),
            **({} if term else {"words": function_words(operator)}),
            "term": term,
            "score": score,
            "share": share,
            **dict(zip(TALLIES, row, strict=True)),
            "earnings": [],
        }
