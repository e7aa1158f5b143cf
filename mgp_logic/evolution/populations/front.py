"""The best of a whole run for one output: every tree that no other beats on both size and error."""

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.errors import InputError
from mgp_logic.problems.problem import MEMBER, Answer, Arrays, Champion, Evaluator, Members, Problem
from mgp_logic.problems.protocols import Finishes, JudgesProgress, Polishes, SeesNoise
from mgp_logic.terms.store import SIZE_CEILING, Store


class Front:
    def __init__(self, name: str, problem: Problem, output: int, evaluator: Evaluator, store: Store):
        self.name = name
        self.problem = problem
        self.output = output
        self.evaluator = evaluator
        self.store = store
        self._members: Members = np.zeros(0, MEMBER)
        self.count = 0
        self.improved_at = 0  # the generation
        self.solved_at = -1  # the number of offspring
        self._mark: tuple[float, float] = (np.inf, 0.0)
        self.is_shrinking = False
        self.judge = evaluator if isinstance(evaluator, JudgesProgress) else None
        self.polisher = evaluator if isinstance(evaluator, Polishes) else None
        self._noise_judge = evaluator if isinstance(evaluator, SeesNoise) else None
        self._finisher = evaluator if isinstance(evaluator, Finishes) else None

    @property
    def answer_is_member(self) -> bool:
        return self.judge is None

    @property
    def members(self) -> Members:
        """From the smallest tree to the least error."""
        return self._members[: self.count]

    @property
    def size(self) -> int:
        """The size of the tree with the least error."""
        if self.count:
            return int(self._members["size"].item(self.count - 1))
        return 0

    @property
    def size_limit(self) -> int:
        """While its solution is being shrunk, a larger tree is not worth a fitness call."""
        error, size = self._mark
        if self.is_shrinking and self.solved_at >= 0 and size and not error:
            return int(size)
        return SIZE_CEILING

    def consider(self, candidates: Members) -> None:
        if len(self._members) < self.count + len(candidates):
            self._members = np.resize(self._members, 2 * self.count + len(candidates))
        self.count = _merge(self._members, self.count, candidates)

    def take_members(self) -> Members:
        """Empty the front, and return what it held."""
        members = self.members.copy()
        self.count = 0
        return members

    def forget_progress(self) -> None:
        """After scores have changed, the next review starts afresh."""
        self.solved_at = -1
        self._mark = (np.inf, 0.0)

    @property
    def holds_solution(self) -> bool:
        return bool(self.count and self._members["error"].item(self.count - 1) <= self.evaluator.tolerance)

    def review(self, children: Members, generation: int, offspring_before: int) -> None:
        """Note whether these children, made after so many others, brought an improvement or a solution."""
        position = len(children)
        if self.judge:
            solved, progress = self.judge.progress(self.output)
            mark = (progress, 0.0)
        elif self.holds_solution:
            solved = True
            solutions = self.members["error"] <= self.evaluator.tolerance
            mark = (0.0, float(self.members["size"][solutions][0]))
            position = 0
            if self.solved_at < 0 < len(children):
                position = int(np.argmax(children["error"] <= self.evaluator.tolerance)) + 1
        elif not self.count:
            return
        elif self._finisher:
            mark = self._finisher.mark(self.members, self._mark)
            is_due = mark == self._mark and generation - self.improved_at == self._finisher.finish_after
            solved = is_due and self._finishes_solved()
        else:
            mark = (self._members["error"].item(self.count - 1), float(self.size))
            solved = False
        if mark != self._mark:
            self._mark = mark
            self.improved_at = generation
        if solved and self.solved_at < 0:
            self.solved_at = offspring_before + position
            if self.judge or not self.holds_solution:
                self.evaluator.calls.to_solution = self.evaluator.calls.count

    def haste(self) -> int:
        if self._noise_judge is None or not self.count:
            return 1
        return self._noise_judge.haste(self.members)

    def _finishes_solved(self) -> bool:
        try:
            answer = self.answer()
        except InputError:
            # The search may yet find a tree that the domain can use.
            return False
        return answer is not None and answer.solved

    def answer(self) -> Answer | None:
        """None if no tree could be scored."""
        if not self.count:
            return None
        members = self.members
        scores = zip(
            self.store.terms(members["root"]),
            members["error"].tolist(),
            members["fitness"].tolist(),
            strict=True,
        )
        return self.problem.conclude(self.evaluator.answer(self.output, [Champion(*each) for each in scores]))

    def roots(self) -> list[Ints]:
        return [self.members["root"]]

    def snapshot(self) -> Arrays:
        counters = np.array([self.improved_at, self.solved_at])
        return {"members": self.members.copy(), "counters": counters, "mark": np.array(self._mark)}

    def restore(self, arrays: Arrays) -> None:
        self._members = arrays["members"]
        self.count = len(arrays["members"])
        self.improved_at, self.solved_at = arrays["counters"].tolist()
        self._mark = tuple(arrays["mark"].tolist())


@kernel
def _merge(front: Members, count: int, candidates: Members) -> int:
    for index in range(len(candidates)):
        error = candidates[index]["error"]
        size = candidates[index]["size"]
        if np.isnan(candidates[index]["fitness"]) or not error < np.inf:
            continue
        start = 0
        for place in range(count):
            start += front[place]["size"] <= size
        if start and front[start - 1]["error"] <= error:
            continue
        start -= start > 0 and front[start - 1]["size"] == size
        end = start
        while end < count and front[end]["error"] >= error:
            end += 1
        # The candidate takes the place of those from `start` to `end`, which may be none.
        shift = start + 1 - end
        for place in range(end, count):
            if shift > 0:
                moved = count - 1 - (place - end)
            else:
                moved = place
            front[moved + shift] = front[moved]
        front[start] = candidates[index]
        count += shift
    return count
