"""The parts of what a training found."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.languages.language import Language
from mgp_logic.studies.training.assessment import Gain


class Learned(NamedTuple):
    """One operator of a trained set-up, or one rule of its library.

    Attributes:
        name: Its name in the set-up, the grammar and the rule file.
        rule: For a template, its rule in the problem's own syntax; for any other operator, its text.
        place: Where a template's rule is applied: `at_root`, `anywhere` or `near_root`. The rules of the library
            have several places, and None here.
        share: Its share of the children that the learned operators make.
        without: How much worse the set-up does when it is removed, as the `Gain` of having it. For a rule of the
            library, it is that of the whole library. It is None if the set-up was not kept.
        sources: For a rule of the library, the problems in whose solutions it occurs.
        led_to: For a rule of the library, the problems where it made an ancestor of a new solution. It is None
            for a rule that was added after the test.
    """

    name: str
    rule: str
    place: str | None
    share: float
    without: Gain | None
    sources: Sequence[str] = ()
    led_to: Sequence[str] | None = ()

    def to_data(self) -> dict[str, Any]:
        problems = {
            "sources": list(self.sources),
            "led_to": None if self.led_to is None else list(self.led_to),
        }
        return self._asdict() | problems | {"without": self.without and self.without.to_data()}


class Challenger(NamedTuple):
    """The best that training found, whether or not it was kept.

    Attributes:
        setup: Its graph, for `evolve`.
        learned: Its operators and the rules of its library, each as a `Learned`.
        portfolio: The weight of each of them, by its name.
        settings: Its `population`, `standard` share, `evenly` and `from_leaves`, as far as training changed them.
        bias: Its syntax bias, if it has one.
        without_bias: The `Gain` of having that, if the set-up was kept.
        legend: What the holes in its rules stand for, a line for each kind.
    """

    setup: Graph
    learned: Sequence[Learned]
    portfolio: dict[str, float]
    settings: dict[str, Any]
    bias: Language | None
    without_bias: Gain | None
    legend: Sequence[str]


class Solved(NamedTuple):
    """How many problems were trained on, and of how many the solution was given, found at once or found later.

    `held_out` counts the other problems whose solutions were learned from after the test, and `unused` those
    whose given solutions were not.
    """

    problems: int
    given: int
    at_first: int
    later: int
    held_out: int = 0
    unused: int = 0
