"""What a search does when it is stuck: it forgets most of what it has, and goes on with other weights."""

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.proofs.search.scoring import refile
from mgp_logic.domains.proofs.search.state import Search
from mgp_logic.problems.problem import Arrays
from mgp_logic.terms.store import NONE

# A restart multiplies each of these weights by 2 to a power that is drawn from one of two ranges: the first while
# first proofs are sought, and the second on a detour. Powers of 2 can be undone exactly.
_POWERS = {
    "idle_leaf": ((-2, 1), (0, 1)),
    "constant_part": ((-2, 1), (0, 0)),
    "hint": ((-1, 2), (-2, -1)),
    "lemma_step": ((-1, 3), (0, 0)),
    "subgoal_variable": ((-1, 1), (0, 0)),
    "spare_steps": ((0, 0), (-2, -1)),
}
_SEEKING, _DETOUR = range(2)
# Every restart keeps the theorems of up to so many steps.
_KEPT_STEPS = 20
# A detour ends after so many generations without gain, or after so many times as many in all.
_DETOUR_PATIENCE = 25
_LONGEST_DETOUR = 8
# A hard proof may need one long try, so patience grows by these shares of the generations so far.
_RESTART_GROWTH = 0.3
_DETOUR_GROWTH = 0.002


class Restarts:
    """A search that lacks proofs starts over. One that has them all takes a detour.

    On a detour it sets its longest proofs aside, and proves their goals afresh. When it is stuck again, the old and
    the new proofs are brought together, so each can borrow the other's lemmas.

    Attributes:
        set_aside: For each formula on the agenda, the proof that it had when the detour began.
        began_at: The generation of the last restart.
        moved_at: The last generation in which a best proof changed its length.
    """

    def __init__(self, search: Search):
        self.search = search
        self.set_aside = np.zeros(len(search.best), np.int32)
        self.began_at = 0
        self.moved_at = 0
        self._powers = [0] * len(_POWERS)

    @property
    def is_on_detour(self) -> bool:
        return bool(self.set_aside.any())

    def shortest(self) -> Ints:
        """The shortest proof so far of each formula on the agenda, or `NONE`."""
        best = self.search.best
        sizes = self.search.store.nodes["size"]
        is_shorter = (self.set_aside != NONE) & ((best == NONE) | (sizes[self.set_aside] < sizes[best]))
        return np.where(is_shorter, self.set_aside, best)

    def is_stuck(self, generation: int, has_all_proofs: bool) -> bool:
        tuning = self.search.tuning[0]
        idle = generation - self.moved_at
        if self.is_on_detour:
            patience = _DETOUR_PATIENCE + _DETOUR_GROWTH * self.began_at
            return idle > patience or generation - self.began_at > _LONGEST_DETOUR * patience
        if has_all_proofs:
            return bool(0 < tuning["detour_after"] < idle)
        return bool(0 < tuning["restart_after"] < idle - _RESTART_GROWTH * self.began_at)

    def start_over(self, generation: int, stream: Stream) -> None:
        self._restart(generation, stream, _KEPT_STEPS, _SEEKING)

    def begin_detour(self, generation: int, stream: Stream) -> None:
        best = self.search.best
        steps = self.search.store.nodes["size"][best]
        draw = stream.generator()
        # A longer proof is likelier to have a much shorter one.
        most_steps = max(_KEPT_STEPS, draw.choice(steps, p=steps / steps.sum()) * draw.uniform(0.5, 1))
        self.set_aside[:] = best
        best[steps > most_steps] = NONE
        self._restart(generation, stream, most_steps, _DETOUR)

    def end_detour(self, generation: int) -> Ints:
        """Return the proofs that were set aside."""
        proofs = self.set_aside.copy()
        self.search.best[:] = self.shortest()
        self.search.recent[:] = 0
        self.set_aside[:] = NONE
        self.moved_at = generation
        self._reweigh([0] * len(_POWERS))
        return proofs

    def _restart(self, generation: int, stream: Stream, most_steps: float, purpose: int) -> None:
        search = self.search
        entries = search.entries[: search.filed]
        kept = np.flatnonzero(search.store.nodes["size"][entries] <= most_steps)
        refile(search, entries[kept], search.weights[kept])
        search.ceiling = np.inf
        search.lemma_ceiling = np.inf
        search.ceilings[:] = np.inf
        search.recent[:] = 0
        self.began_at = generation
        self.moved_at = generation
        draw = stream.generator()
        self._reweigh([int(draw.integers(*ranges[purpose], endpoint=True)) for ranges in _POWERS.values()])

    def _reweigh(self, powers: list[int]) -> None:
        for name, old, new in zip(_POWERS, self._powers, powers, strict=True):
            self.search.tuning[name] *= 2.0 ** (new - old)
        self._powers = powers

    def snapshot(self) -> Arrays:
        return {
            "set_aside": self.set_aside,
            "restarts": np.array([self.began_at, self.moved_at, *self._powers]),
        }

    def restore(self, arrays: Arrays) -> None:
        self.set_aside[:] = arrays["set_aside"]
        self.began_at, self.moved_at, *powers = arrays["restarts"].tolist()
        self._reweigh(powers)
