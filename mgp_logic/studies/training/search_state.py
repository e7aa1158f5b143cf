"""All that passes from one generation of training to the next."""

from dataclasses import dataclass, field

from mgp_logic.studies.training.labels import Solution
from mgp_logic.studies.training.losses import Instance
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.terms.term import Term

Entrant = Portfolio | None  # None is the starting set-up
# Training draws its seeds below this, and the test from here up.
TEST_SEEDS = 2**30


@dataclass
class SearchState:
    """Problems are known by their place in the training.

    Attributes:
        leaders: The best portfolios, and the very best first. There are none before the first generation.
        instances: The cap on a run, and the effort so far, for each problem.
        passes: How often the unsolved problems have been tried.
        solutions: For each problem, the smallest that is known for each output.
        best_trees: What the last run ended with, on each problem that has no solution.
        withheld: The solutions that were given for held-out problems.
        solved_in: The pass that first solved each problem, or 0 if its solution was given.
        led_to: For each template of a library, the problems whose first solution descends from it.
    """

    generation: int = 0
    improved_at: int = 0
    leaders: list[Entrant] = field(default_factory=list)
    instances: list[Instance] = field(default_factory=list)
    passes: int = 0
    solutions: dict[int, list[Solution]] = field(default_factory=dict)
    best_trees: dict[int, list[Solution]] = field(default_factory=dict)
    withheld: list[Solution] = field(default_factory=list)
    solved_in: dict[int, int] = field(default_factory=dict)
    led_to: dict[Term, set[int]] = field(default_factory=dict)

    def add(self, solution: Solution) -> None:
        """Of equally small solutions, the older stays."""
        self.solved_in.setdefault(solution.problem, self.passes)
        self.best_trees.pop(solution.problem, None)
        by_output = {each.output: each for each in self.solutions.get(solution.problem, [])}
        known = by_output.get(solution.output)
        if known is None or solution.tree.size < known.tree.size:
            by_output[solution.output] = solution
        self.solutions[solution.problem] = list(by_output.values())

    def examples(self) -> list[Solution]:
        """What there is to learn from: the solutions or, while there is none, the best trees."""
        by_problem = self.solutions or self.best_trees
        return [each for problem in sorted(by_problem) for each in by_problem[problem]]
