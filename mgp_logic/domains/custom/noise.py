"""Finding out whether a fitness is noisy, where the problem does not say."""

import math

from mgp_logic.domains.custom.sampling import Call, Leader, Samples
from mgp_logic.domains.custom.scores import Score, Scores
from mgp_logic.terms.term import Term


class NoiseDetector:
    """It scores the best tree again whenever the calls have doubled, and the first solution at once.

    Attributes:
        has_seen_noise: Whether some tree has had two totals.
        checked_at: The number of calls at the last check.
    """

    def __init__(self, scores: Scores, samples: Samples):
        self.has_seen_noise = False
        self.checked_at = 0
        self._scores = scores
        self._samples = samples
        self._best_tree: Term | None = None
        self._best_total = math.inf

    def note_best(self, scores: list[Score], trees: list[Term]) -> None:
        for score, tree in zip(scores, trees, strict=False):
            if score.total < self._best_total:
                self._best_total = score.total
                self._best_tree = tree

    def check_if_due(self, calls: int, call: Call) -> None:
        if self._best_tree is not None and calls >= 2 * self.checked_at:
            self.checked_at = calls
            self.repeats(self._best_total, self._best_tree, call)

    def repeats(self, total: float, tree: Term, call: Call) -> bool:
        """Score the tree again, and return whether it kept its total. A call that is lost shows no noise."""
        (again,) = self._scores.of_results(call([tree]))
        if math.isclose(again.total, total, abs_tol=1e-12):
            return True
        if math.isfinite(again.total):
            self.has_seen_noise = True
            # It is the answer only until a tree has all its samples.
            self._samples.leader = Leader(tree, math.inf, again.total, 1)
        return False
