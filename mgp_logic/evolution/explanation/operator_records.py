"""The rows of `result.operators`."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Longs, LongTable, Words
from mgp_logic.errors import InputError
from mgp_logic.evolution.brood import TALLIES
from mgp_logic.evolution.populations.edges import Edge
from mgp_logic.evolution.populations.library import Library
from mgp_logic.evolution.populations.operators import FixedState, OperatorState
from mgp_logic.evolution.populations.score_history import ScoreHistory
from mgp_logic.languages.language import Language
from mgp_logic.operators.simplest import simplest, with_holes_in_order
from mgp_logic.operators.vocabulary import Traits
from mgp_logic.operators.wording import in_words
from mgp_logic.problems.problem import Arrays, Members
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Symbol, Term

Record = dict[str, Any]
# A record, and the keys of the operators that it stands for.
Merged = tuple[Record, list[int]]


class Variant(NamedTuple):
    """One operator, before equivalent ones are merged. `text` is what the user wrote for it, if anything."""

    key: int
    term: Term | None
    text: str
    facts: Record


class OperatorFormatter(NamedTuple):
    """How to write the operators of one population. Fixed ones have no language, and are in prefix form.

    So is a library, since a parser for its language would take long to make where there are many inputs.
    """

    population: str
    language: Language | None
    symbols: Sequence[Symbol]
    traits: Mapping[Symbol, Traits]
    functions: Mapping[int, tuple[str, str]]
    is_library: bool = False

    @staticmethod
    def of(edge: Edge) -> "OperatorFormatter":
        source = edge.source
        is_library = isinstance(source, Library)
        language = None
        if isinstance(source, OperatorState) and not is_library:
            language = source.language
        functions = {place: _name_and_words(each) for place, each in edge.source.functions.items()}
        return OperatorFormatter(
            source.name, language, source.symbols, edge.machine.traits, functions, is_library
        )

    def text(self, operator: Term) -> str:
        """Prefix form where the language's own text would be ambiguous, so that no result is lost to it."""
        try:
            if self.language:
                return self.language.format(operator)
            return str(operator)
        except InputError:
            return str(operator)

    def meaning(self, operator: Term) -> Term:
        """What equivalent operators have in common."""
        return with_holes_in_order(simplest(operator, None, self.traits))

    def describe(self, operator: Term | None, place: int) -> Record:
        """Its simplest text, its words and its meaning. A Python function has no term, and is known by its place."""
        if operator is None:
            text, words = self.functions[place]
            meaning = str(place)
        else:
            short = simplest(operator, self.symbols, self.traits)
            same = self.meaning(operator)
            text = self.text(short if self.language is None or short in self.language else operator)
            words = in_words(same, self.traits)
            meaning = str(same)
        return {"population": self.population, "operator": text, "words": words, "meaning": meaning}


def operator_keys(operators: Members) -> Words:
    """What tells operators apart across generations: a tree's digest, or a Python function's position."""
    return np.where(
        operators["root"] == NONE, np.arange(len(operators), dtype=np.uint64), operators["behaviour"]
    )


def _name_and_words(function: object) -> tuple[str, str]:
    """The words of a Python operator are the first line of its docstring."""
    name = str(getattr(function, "__name__", function))
    if hasattr(function, "__name__"):
        lines = (function.__doc__ or "").strip().splitlines()
    else:
        lines = []
    return name, lines[0] if lines else f"Call the Python function {name}."


class OperatorRecords(Sequence[Record]):
    """Made on first use, since turning operators into text can cost more than a short run."""

    def __init__(self, sources: list[Callable[[], list[Merged]]]):
        self._sources = sources

    @functools.cached_property
    def _merged(self) -> list[Merged]:
        return [each for source in self._sources for each in source()]

    @functools.cached_property
    def _records(self) -> list[Record]:
        return [record for record, _ in self._merged]

    def places(self) -> dict[tuple[str, int], int]:
        """Which record each operator is in, by its population and its key."""
        return {
            (record["population"], key): place
            for place, (record, keys) in enumerate(self._merged)
            for key in keys
        }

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
) -> OperatorRecords:
    """A record per operator and its equivalents. It is described as it acts on its population's first target."""
    first_edges = {edge.source.name: edge for edge in reversed(edges)}
    formatters = {name: OperatorFormatter.of(edge) for name, edge in first_edges.items()}
    sources: list[Callable[[], list[Merged]]] = []
    # All operators share one store.
    if evolving:
        nodes = {key: array.copy() for key, array in evolving[0].store.snapshot().items()}
    else:
        nodes = {}
    for each in evolving:
        is_shown = np.ones(len(each.scored), np.bool_)
        if isinstance(each, Library):
            # Its random first members never act.
            is_shown = each.scored["fitness"] > 0
        scores = (
            each.scored[is_shown],
            each.scored_tallies[is_shown],
            ScoreHistory(each.score_history.entries),
        )
        sources.append(functools.partial(_evolved, formatters[each.name], each.store.symbols, nodes, *scores))
    sources += [functools.partial(_merged, formatters[each.name], list(_fixed(each))) for each in fixed]
    records = OperatorRecords(sources)
    # Reading the records makes them, which is only worth it if a domain has something to add.
    if any(edge.explainer for edge in edges):
        for record in records:
            if record["term"]:
                record |= first_edges[record["population"]].explain(record["term"])
    return records


def _merged(formatter: OperatorFormatter, variants: Sequence[Variant]) -> list[Merged]:
    """A record for each group of equivalent operators, with the best score first."""
    groups: dict[Term | int, list[Variant]] = {}
    for variant in variants:
        meaning = formatter.meaning(variant.term) if variant.term else variant.key
        groups.setdefault(meaning, []).append(variant)
    merged = [(_record_of(formatter, group), [each.key for each in group]) for group in groups.values()]
    return sorted(merged, key=_rank)


def _record_of(formatter: OperatorFormatter, group: Sequence[Variant]) -> Record:
    """It has the text of the smallest and the score of the most tried. Counts add up."""
    smallest = min(group, key=_size_and_text)
    most_tried = max(group, key=lambda each: each.facts["trials"])
    described = formatter.describe(smallest.term, smallest.key)
    if smallest.text:
        text = smallest.text
    elif smallest.term:
        text = formatter.text(smallest.term)
    else:
        text = described["operator"]
    totals = {name: sum(each.facts[name] for each in group) for name in ("share", *TALLIES)}
    return {
        "population": formatter.population,
        "operator": text,
        "simplest": described["operator"],
        "words": described["words"],
        "term": smallest.term,
        **most_tried.facts,
        **totals,
        "variants": len(group),
    }


def _size_and_text(variant: Variant) -> tuple[int, str]:
    size = variant.term.size if variant.term else 0
    return size, str(variant.term)


def _rank(merged: Merged) -> float:
    record, _ = merged
    return math.inf if record["score"] is None else -record["score"]


def _evolved(
    formatter: OperatorFormatter,
    symbols: Sequence[Symbol],
    nodes: Arrays,
    members: Members,
    tallies: LongTable,
    score_history: ScoreHistory,
) -> list[Merged]:
    """Copies of an operator inherit its counts, so only the most tried copy has a record."""
    store = Store(symbols)
    store.restore(nodes)
    order = np.argsort(-tallies[:, 0], kind="stable")
    keys, firsts, copies = np.unique(operator_keys(members)[order], return_index=True, return_counts=True)
    places = order[firsts]
    earnings = score_history.by_operator()
    variants = []
    for key, term, place, count in zip(
        keys.tolist(), store.terms(members["root"][places]), places, copies.tolist(), strict=True
    ):
        score = members["fitness"].item(place)
        facts = _facts(score if math.isfinite(score) else None, count / len(members), tallies[place])
        variants.append(Variant(key, term, "", facts | {"earnings": earnings.get(key, [])}))
    return _merged(formatter, variants)


def _fixed(population: FixedState) -> Iterator[Variant]:
    shares = (population.weights / population.weights.sum()).tolist()
    for place, (operator, key) in enumerate(
        zip(population.spec.operators, operator_keys(population.members).tolist(), strict=False)
    ):
        score = None
        if population.credit:
            score = population.members["fitness"].item(place)
        facts: Record = _facts(score, shares[place], population.tallies[place]) | {"earnings": []}
        yield Variant(key, population.terms[place], operator if isinstance(operator, str) else "", facts)


def _facts(score: float | None, share: float, tallies: Longs) -> Record:
    return {"score": score, "share": share, **dict(zip(TALLIES, tallies.tolist(), strict=True))}
