"""Admission that keeps any one tree from taking a population over."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.strategies.admissions.replacement import ReplaceWorst
from mgp_logic.evolution.strategies.bases import PopulationView
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Distinct(ReplaceWorst):
    """As `replace-worst`, but a child that behaves like a member or an earlier child is turned away."""

    name = "distinct"

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        behaviours, firsts = np.unique(children["behaviour"], return_index=True)
        entering = np.sort(firsts[~np.isin(behaviours, population.members["behaviour"])]).astype(np.int32)
        return super().admit(population, children[entering])[0], entering
