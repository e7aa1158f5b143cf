"""The rows of `result.operators`."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mgp_logic.evolution.brood import TALLIES
from mgp_logic.evolution.operator_demes import FixedDeme, OperatorDeme
from mgp_logic.operators.simplest import simplest

Record = dict[str, Any]


def summarise_operators(evolving: Sequence[OperatorDeme], fixed: Sequence[FixedDeme]) -> list[Record]:
    """A record per distinct operator. Of several copies, the most tried one speaks for all."""
    return [record for deme in evolving for record in _evolved(deme)] + [
        record for deme in fixed for record in _fixed(deme)
    ]


def _evolved(deme: OperatorDeme) -> Iterator[Record]:
    members, tallies, language = deme.scored, deme.scored_tallies, deme.language
    order = np.argsort(-tallies[:, 0], kind="stable")
    _, firsts, copies = np.unique(members["behaviour"][order], return_index=True, return_counts=True)
    ranked = np.lexsort((order[firsts], -members["fitness"][order[firsts]]))
    places, earnings = order[firsts[ranked]], deme.ledger.by_operator()
    terms = deme.store.terms(members["root"][places])
    for term, place, count in zip(terms, places, copies[ranked].tolist(), strict=True):
        score, short = members["fitness"].item(place), simplest(term, language.symbols)
        yield {
            "population": deme.name,
            "operator": language.format(term),
            "simplest": language.format(short if short in language else term),
            "term": term,
            "score": score if math.isfinite(score) else None,
            "share": count / len(members),
            **dict(zip(TALLIES, tallies[place].tolist(), strict=True)),
            "earnings": earnings.get(members["behaviour"].item(place), []),
        }


def _fixed(deme: FixedDeme) -> Iterator[Record]:
    shares = (deme.weights / deme.weights.sum()).tolist()
    for operator, term, share, row in zip(
        deme.spec.operators, deme.terms, shares, deme.tallies.tolist(), strict=True
    ):
        text = str(getattr(operator, "__name__", operator))
        yield {
            "population": deme.name,
            "operator": text,
            "simplest": text if term is None else str(simplest(term, deme.symbols)),
            "term": term,
            "score": None,
            "share": share,
            **dict(zip(TALLIES, row, strict=True)),
            "earnings": [],
        }
