"""Whether a proof search has settled its goals, and whether it is still gaining."""

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints
from mgp_logic.domains.proofs.search.agenda import Agenda

# Even `stop="first"` shortens the proofs until so many generations gain nothing, or for at most so many in all.
POLISH_PATIENCE = 8
LONGEST_POLISH = 30


class Progress:
    """It looks only at the shortest proofs so far, so a detour is no gain until it beats one.

    Attributes:
        steps: The fewest steps for each formula on the agenda, or 0.
        improved_at: The generation of the last gain.
        settled_at: The generation in which the goals were settled, or -1.
    """

    def __init__(self, agenda: Agenda):
        self.agenda = agenda
        self.steps: Ints = np.zeros(len(agenda.formulas), np.int32)
        self.improved_at = 0
        self.settled_at = -1

    def note(self, steps: Ints, generation: int) -> None:
        """A gain for a hint or an aid counts only while some goal lacks a proof."""
        improved = steps != self.steps
        wanted = slice(self.agenda.wanted)
        if improved[wanted].any() or (improved.any() and not steps[wanted].all()):
            self.improved_at = generation
        self.steps = steps

    def is_settled(self, proved: Flags, refuted: Flags) -> bool:
        """Whether every goal is proved or refuted or, for a conjecture, enough of them to decide it."""
        task = self.agenda.task
        if not task.conjecture:
            return bool(task.given) or bool((proved | refuted)[: self.agenda.wanted].all())
        places = [self.agenda.places.get(goal) for goal in range(len(task.goals))]
        is_proved = task.is_met([at is not None and proved[at] for at in places])
        return is_proved or not task.is_met([at is not None and not refuted[at] for at in places])

    @property
    def patience(self) -> int:
        """A long proof takes longer to shorten, so every two of its steps add a generation of patience.

        That is at most three times the generations that it took, since what came at once is seldom bettered.
        """
        return min(int(self.steps[: self.agenda.wanted].max(initial=0)) // 2, 3 * self.improved_at)

    def is_polishing(self, generation: int) -> bool:
        """A first proof is often many times longer than that of a moment later. A conjecture needs only a status."""
        task = self.agenda.task
        if not task.is_for_answer or task.conjecture or not self.steps[: self.agenda.wanted].any():
            return False
        return generation < min(self.improved_at + POLISH_PATIENCE, self.settled_at + LONGEST_POLISH)
