"""What a training found, as objects and as plain data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.languages.language import Language
from mgp_logic.studies.training.assessment import Gain
from mgp_logic.studies.training.findings import Challenger, Learned, Solved
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.studies.training.report import challenger_lines, gain_line, ratio, solving_line, words

MAX_LISTED = 12  # problems in a report
SHORT_RUN = 500  # fitness calls or children


@dataclass(frozen=True, repr=False)
class Training:
    """What `train` found. Printing it gives the report.

    If the challenger was kept, its `learned`, `portfolio`, `settings`, `bias` and `legend` are the training's too.
    Otherwise those are empty.

    Attributes:
        setup: The graph to pass to `evolve`. It is the starting set-up unless training `improved` on that.
        challenger: The best that was found, as a `Challenger`. If it is None, `gains` compares the start with itself.
        reason: Why it was not kept, or None if it beat the starting set-up on the held-out problems, beyond chance.
        solutions: The smallest solution of each problem that was trained on and solved, as `train` takes them.
        solved: How many of those problems were solved, and when.
        gains: A `Gain` per problem, for the challenger.
        held_out: Its `Gain` on the held-out problems together.
        plan: The settings of the training.
        method: The name of its method.
        generations: How many generations of portfolios there were.
        cost: What all of training's runs cost together, in the plan's `cost`.
        cpu_seconds: The CPU time of all its processes, without compiling.
        run_length: What one run of a race could cost, on a usual problem.
        out: The file that the set-up was to be written to, if any.
        files: That file, and its grammars and rules if it has any. There are none if the disk refused them.
        keeps_earlier: Whether those files are of an earlier result that passed its test, where this one did not.
    """

    setup: Graph
    challenger: Challenger | None
    reason: str | None
    solutions: Mapping[str, str | dict[str, str]]
    solved: Solved
    gains: Sequence[Gain]
    held_out: Gain
    plan: TrainingPlan
    method: str
    generations: int
    cost: float
    cpu_seconds: float
    run_length: float
    out: Path | None = None
    files: Sequence[Path] = ()
    keeps_earlier: bool = False

    @property
    def improved(self) -> bool:
        return self.reason is None

    @property
    def has_challenger(self) -> bool:
        return self.challenger is not None

    @property
    def _kept(self) -> Challenger:
        if self.challenger and self.improved:
            return self.challenger
        return Challenger(self.setup, [], {}, {}, None, None, [])

    @property
    def learned(self) -> Sequence[Learned]:
        return self._kept.learned

    @property
    def portfolio(self) -> dict[str, float]:
        return self._kept.portfolio

    @property
    def settings(self) -> dict[str, Any]:
        return self._kept.settings

    @property
    def bias(self) -> Language | None:
        return self._kept.bias

    @property
    def legend(self) -> Sequence[str]:
        return self._kept.legend

    @property
    def gain(self) -> float:
        """How many times better `setup` is than the starting one, on the held-out problems."""
        if self.improved:
            return self.held_out.gain
        return 1.0

    @property
    def _listed(self) -> Sequence[Gain]:
        """The gains that the report shows: each of a few, or one for many."""
        if len(self.gains) <= MAX_LISTED:
            return self.gains
        return [self.held_out]

    @property
    def pays_after(self) -> int | None:
        """After how many solves training has saved its cost: of the last held-out problem, or a usual one of many."""
        last = self._listed[-1]
        saving = last.before - last.after
        if not self.improved or last.measure == "size" or saving <= 0:
            return None
        return math.ceil(self.cost / saving)

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        plain = ("improved", "reason", "method", "portfolio", "settings", "gain", "pays_after", "generations")
        without_bias = self._kept.without_bias
        return {
            **self.plan.to_data(),
            **{name: getattr(self, name) for name in (*plain, "cpu_seconds", "solutions")},
            "held_out": self.held_out.to_data(),
            "learned": [each.to_data() for each in self.learned],
            "challenger": self.challenger and [each.to_data() for each in self.challenger.learned],
            "bias": without_bias and without_bias.to_data(),
            "solved": self.solved._asdict(),
            "problems": [each.to_data() for each in self.gains],
            "total_cost": self.cost,
        }

    def __str__(self) -> str:
        blocks = [[solving_line(self.solved)]]
        if self.challenger:
            if self.improved:
                heading = "Learned:"
                sides = "Before and after training"
            else:
                heading = "The best challenger, which was not kept:"
                sides = "The starting set-up and the challenger"
            blocks.append([heading, *challenger_lines(self.challenger)])
            gain_lines = [f"  {gain_line(each)}" for each in self._listed]
            blocks.append([f"{sides}, on new seeds:", *gain_lines])
        blocks.append(self._closing_lines())
        return "\n\n".join("\n".join(lines) for lines in blocks)

    def _closing_lines(self) -> list[str]:
        lines = []
        if self.challenger:
            if self.held_out.held_out:
                unseen = "the held-out problems"
            else:
                unseen = "new seeds only"
            lines.append(f"Gain on {unseen}: {ratio(self.held_out)}.")
        if self.solved.held_out:
            lines.append(
                f"After that test, it also learned from the solutions of {self.solved.held_out} of them."
            )
        if self.reason:
            lines.append(f"{self.reason}, so the starting set-up is kept.")
        if self.keeps_earlier and self.out:
            lines.append(f"{self.out.name} stays as it was, since it passed an earlier test.")
        if self.solved.unused:
            lines.append(
                f"It did not learn from the solutions that you gave for {self.solved.unused} held-out problems."
            )
        spent = f"{self.cpu_seconds:.0f} CPU seconds"
        if self.plan.cost != "cpu_seconds":
            spent = f"{self.cost:,.0f} {words(self.plan.cost)} and {spent}"
        payback = ""
        if self.pays_after:
            payback = f", and has paid for itself after {self.pays_after:,} solves"
        lines.append(f"Training took {spent}{payback}.")
        if self.plan.cost != "cpu_seconds" and 0 < self.run_length < SHORT_RUN and self.plan.cpu_limit:
            lines.append(
                f"That allowed runs of only {self.run_length:.0f} {words(self.plan.cost)}; raise the CPU limit."
            )
        return lines

    def __repr__(self) -> str:
        if not self.improved:
            return "<Training: no gain>"
        return f"<Training: {len(self.learned)} operators, gain {ratio(self.held_out)}>"
