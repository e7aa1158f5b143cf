"""All that passes from one generation of training to the next."""

from dataclasses import dataclass, field

from mgp_logic.studies.training.labels import Solution
from mgp_logic.studies.training.losses import Yardstick
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.terms.term import Term

Entrant = Portfolio | None  # None is the starting set-up
# Training draws its seeds below this, and the test from here up.
TEST_SEEDS = 2**30
SOLUTIONS_PER_OUTPUT = 4


@dataclass
class Standing:
    """Problems are known by their place in the training.

    Attributes:
        leaders: The best portfolios, and the very best first. There are none before the first generation.
        yardsticks: How runs are judged on each problem.
        passes: How often the unsolved problems have been tried.
        solutions: Those of each problem, the smallest first.
        best_trees: What the last run ended with, on each problem that has no solution.
        withheld: The solutions that were given for held-out problems.
        solved_in: The pass that first solved each problem, or 0 if its solution was given.
        led_to: For each template of a library, the problems whose first solution descends from it.
    """

    generation: int = 0
    improved_at: int = 0
    leaders: list[Entrant] = field(default_factory=list)
    yardsticks: list[Yardstick] = field(default_factory=list)
    passes: int = 0
    solutions: dict[int, list[Solution]] = field(default_factory=dict)
    best_trees: dict[int, list[Solution]] = field(default_factory=dict)
    withheld: list[Solution] = field(default_factory=list)
    solved_in: dict[int, int] = field(default_factory=dict)
    led_to: dict[Term, set[int]] = field(default_factory=dict)

    def add(self, solution: Solution) -> None:
        """Of equally small solutions, the older stays first."""
        self.solved_in.setdefault(solution.problem, self.passes)
        self.best_trees.pop(solution.problem, None)
        known = self.solutions.get(solution.problem, [])
        others = [each for each in known if each.output != solution.output]
        rivals = [each for each in dict.fromkeys([*known, solution]) if each.output == solution.output]
        rivals.sort(key=lambda each: each.tree.size)
        self.solutions[solution.problem] = others + rivals[:SOLUTIONS_PER_OUTPUT]

    def examples(self) -> list[Solution]:
        """What there is to learn from: the solutions or, while there is none, the best trees."""
        by_problem = self.solutions or self.best_trees
        return [each for problem in sorted(by_problem) for each in by_problem[problem]]
