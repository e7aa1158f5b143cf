"""What each operator had earned at some moments of a run."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import LongTable
from mgp_logic.evolution.brood import TALLIES
from mgp_logic.evolution.strides import stride_at
from mgp_logic.problems.problem import Members

MAX_SAMPLES = 16
ENTRY = np.dtype(
    [("generation", "i8"), ("digest", "u8"), ("score", "f8"), ("trials", "i8"), ("improved", "i8")],
    align=True,
)


class ScoreHistory:
    def __init__(self, entries: NDArray[np.void] | None = None):
        """`entries` is replaced as the run goes on, and never changed."""
        if entries is None:
            self.entries = np.empty(0, ENTRY)
        else:
            self.entries = entries

    def note(self, generation: int, operators: Members, tallies: LongTable) -> None:
        if not generation:
            return
        stride = stride_at(generation - 1, MAX_SAMPLES)
        if generation % stride:
            return
        added = np.empty(len(operators), ENTRY)
        added["generation"] = generation
        added["digest"] = operators["behaviour"]
        added["score"] = operators["fitness"]
        for name in ("trials", "improved"):
            added[name] = tallies[:, TALLIES.index(name)]
        kept = self.entries[self.entries["generation"] % stride == 0]
        self.entries = np.concatenate((kept.view(np.uint8), added.view(np.uint8))).view(ENTRY)

    def by_operator(self) -> dict[int, list[dict[str, Any]]]:
        """For each digest, its moments in order. Of several copies, the most tried one speaks for all."""
        samples: dict[int, dict[int, dict[str, Any]]] = {}
        order = np.lexsort((self.entries["trials"], self.entries["generation"]))
        for generation, digest, score, trials, improved in self.entries[order].tolist():
            sample = {"generation": generation, "score": score, "trials": trials, "improved": improved}
            samples.setdefault(digest, {})[generation] = sample
        return {digest: list(listed.values()) for digest, listed in samples.items()}
