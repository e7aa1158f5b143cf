"""What a census found, as estimates with intervals, as tables and as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.display import Parts, as_html, as_text, table
from mgp_logic.languages.language import Language
from mgp_logic.studies.analysis.estimates import Estimate, difference_of, mean_of, share_of
from mgp_logic.studies.census.trials import KINDS, MEASURES, CensusSettings, Observations
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    import pandas as pd

VARIETIES = ("structural", "behavioural")
EFFECTS = ("arity", *MEASURES)
Row = dict[str, Any]


def _checked(kind: str, name: str, known: Iterable[str]) -> str:
    if name not in known:
        raise InputError(unknown(kind, name, known))
    return name


@dataclass(frozen=True, repr=False, eq=False)
class Census:
    """What a census found. Printing it gives tables.

    An estimate has a `value`, and a 95% interval from `low` to `high` over the operators drawn, or for variety
    over the replicates. A method raises `InputError` if it is given an unknown kind, measure or primitive.

    Attributes:
        language: The language of the operators.
        problem: The name of the problem.
        settings: The settings that were used.
        seed: The seed.
        adjusted: Whether fitness is 1 / (1 + error), because the problem's own can be negative.
        terms: The operators that were tried.
    """

    language: Language
    problem: str
    settings: CensusSettings
    seed: int
    adjusted: bool
    terms: Sequence[Term]
    _observed: Observations
    _reference: Observations
    _varieties: Mapping[str, Floats]  # per arm: replicates by generations by VARIETIES

    @property
    def counts(self) -> dict[str, int]:
        """How many operators are of each kind."""
        return {kind: self._observed.kinds.count(kind) for kind in KINDS}

    def share(self, kind: str) -> Estimate:
        """The share of the operators that are of this kind."""
        return share_of(self.counts[_checked("kind", kind, KINDS)], len(self.terms))

    def _values(self, measure: str, kinds: Sequence[str] = KINDS) -> Floats:
        measures = {"arity": np.array(self._observed.arities, float), **self._observed.measures}
        wanted = np.isin(self._observed.kinds, [_checked("kind", kind, KINDS) for kind in kinds])
        return measures[_checked("measure", measure, measures)][wanted]

    def mean(self, measure: str, *kinds: str) -> Estimate:
        """A measure's mean over the operators of these kinds, or over all."""
        return mean_of(self._values(measure, kinds or KINDS))

    def binary_less_unary(self, measure: str = "fitness_change") -> Estimate:
        """A measure's mean over binary operators, cut-and-graft included, less that over unary ones."""
        return difference_of(
            self._values(measure, ["binary", "cut_and_graft"]), self._values(measure, ["unary"])
        )

    @cached_property
    def _contents(self) -> list[set[str]]:
        return [{part.name for part in term.subterms()} for term in self.terms]

    @cached_property
    def _names(self) -> list[str]:
        return list(dict.fromkeys(symbol.name for symbol in self.language.symbols))

    def effect(self, measure: str, *primitives: str) -> Estimate:
        """A measure's mean over operators that contain any of these primitives, less that over the rest."""
        names = {_checked("primitive", name, self._names) for name in primitives}
        present = np.array([bool(names & each) for each in self._contents])
        values = self._values(measure)
        return difference_of(values[present], values[~present])

    def cut_and_graft(self, measure: str = "fitness_change") -> Estimate:
        """A measure for `subs(top(rand1), rand2)` on the same formulas, whether or not it was drawn."""
        return mean_of(self._reference.measures[_checked("measure", measure, MEASURES)])

    def final_variety(self, arm: str = "language", variety: str = "structural") -> Estimate:
        """The share of the last generation that is distinct. Arms: language, cut_and_graft, propagation."""
        column = VARIETIES.index(_checked("variety", variety, VARIETIES))
        return mean_of(self._varieties[_checked("arm", arm, self._varieties)][:, -1, column])

    def _operator_rows(self) -> list[Row]:
        observed = self._observed
        rows = []
        for place, term in enumerate(self.terms):
            row: Row = {
                "operator": self.language.format(term),
                "size": term.size,
                "kind": observed.kinds[place],
                "arity": observed.arities[place],
            }
            for name, values in observed.measures.items():
                row[name] = values[place].item()
            rows.append(row)
        return rows

    def _primitive_rows(self) -> list[Row]:
        rows = []
        for name in self._names:
            present_in = sum(name in each for each in self._contents)
            for measure in EFFECTS:
                effect = self.effect(measure, name)
                rows.append(
                    {"primitive": name, "present_in": present_in, "measure": measure, **effect._asdict()}
                )
        return rows

    def _variety_rows(self) -> list[Row]:
        rows = []
        for arm, runs in self._varieties.items():
            for column, variety in enumerate(VARIETIES):
                for generation in range(runs.shape[1]):
                    mean = mean_of(runs[:, generation, column])
                    rows.append({"arm": arm, "variety": variety, "generation": generation, **mean._asdict()})
        return rows

    @property
    def operators(self) -> "pd.DataFrame":
        """A row per operator."""
        return table(self._operator_rows())

    @property
    def primitives(self) -> "pd.DataFrame":
        """A row per primitive and measure, with the effect of its presence."""
        return table(self._primitive_rows())

    @property
    def variety(self) -> "pd.DataFrame":
        """A row per arm, sort of variety and generation."""
        return table(self._variety_rows())

    def to_data(self) -> dict[str, Any]:
        """What `mgp census --json` prints."""
        return {
            "grammar": self.language.name,
            "problem": self.problem,
            "seed": self.seed,
            "settings": self.settings.to_data(),
            "adjusted_fitness": self.adjusted,
            "operators": len(self.terms),
            **self.counts,
            "binary_less_unary": {name: self.binary_less_unary(name)._asdict() for name in MEASURES},
            "cut_and_graft_reference": {name: self.cut_and_graft(name)._asdict() for name in MEASURES},
            "by_operator": self._operator_rows(),
            "by_primitive": self._primitive_rows(),
            "variety": self._variety_rows(),
        }

    def _parts(self) -> Parts:
        settings = self.settings
        shown = [name for name in MEASURES if name != "rejected" or self.mean(name).value]
        adjustment = " Fitness is 1 / (1 + error)." if self.adjusted else ""
        kinds = [
            {"kind": kind, "count": str(count), "share": str(self.share(kind))}
            | {name: str(self.mean(name, kind)) for name in shown}
            for kind, count in self.counts.items()
            if count
        ]
        reference = {name: str(self.cut_and_graft(name)) for name in shown}
        effects = [
            {"primitive": name} | {measure: str(self.effect(measure, name)) for measure in ("arity", *shown)}
            for name in self._names
        ]
        parts: Parts = [
            f"{len(self.terms):,} operators of {self.language.name} ({settings.method}, depth {settings.depth}), "
            f"each on {settings.pairs:,} pairs from {settings.formulas:,} formulas for {self.problem}; "
            f"seed {self.seed}.\nBrackets hold 95% intervals.{adjustment}",
            table([*kinds, {"kind": "(plain cut-and-graft)", "count": "", "share": ""} | reference]),
            f"Fitness change, binary less unary: {str(self.binary_less_unary()) or 'one kind is missing'}",
            "The effect of a primitive's presence (the mean with it, less the mean without):",
            table(effects),
        ]
        if not self._varieties:
            return parts
        finals = [
            {"operators": arm} | {each: str(self.final_variety(arm, each)) for each in VARIETIES}
            for arm in self._varieties
        ]
        heading = f"The share of {settings.population:,} formulas distinct after {settings.generations} generations:"
        return [*parts, heading, table(finals)]

    def __str__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())

    def __repr__(self) -> str:
        return f"<Census of {self.language.name} on {self.problem}: {len(self.terms):,} operators>"
