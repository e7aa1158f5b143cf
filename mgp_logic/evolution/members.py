"""Arrays of members: making them, joining them, and giving them ids."""

from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.brood import begin_members
from mgp_logic.problems.problem import MEMBER, Members
from mgp_logic.terms.store import Store


class Ids:
    """Hands out member ids, which are distinct across a run."""

    issued = 0

    def stamp(self, members: Members) -> None:
        members["id"] = np.arange(self.issued, self.issued + len(members))
        self.issued += len(members)


def join(parts: Sequence[Members]) -> Members:
    if len(parts) == 1:
        return parts[0]
    # Bytes join many times faster than records.
    return np.concatenate([part.view(np.uint8) for part in parts] or [np.empty(0, np.uint8)]).view(MEMBER)


def members_of(store: Store, roots: Ints) -> Members:
    members = np.zeros(len(roots), MEMBER)
    begin_members(store, roots, np.zeros(len(roots), np.uint8), members)
    return members


def put_invalid_last(members: Members) -> Members:
    """Give the worst scores to the rejected trees that have no parent to stand in for them."""
    invalid = np.isnan(members["fitness"])
    members["fitness"][invalid] = -np.inf
    members["error"][invalid] = np.inf
    return members
