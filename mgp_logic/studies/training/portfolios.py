"""Portfolios, which are what training races."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from mgp_logic.logic.holes import REWRITE
from mgp_logic.studies.training.lessons import Lessons
from mgp_logic.terms.term import Term

FIRST_WEIGHT = 4


@dataclass(frozen=True)
class Portfolio:
    """A few operators with weights, and the settings that go with them. None keeps the set-up's own.

    Attributes:
        standard: The share of the children that the set-up's other operators make.
        from_leaves: Whether the first trees are as small as the language allows.
        bias: Whether it uses the bias of the lessons in hand.
        library: The weight of their library, beside those of the operators.
        evenly: The share of parents that are drawn from all members alike, where the selection is `auto`.
    """

    operators: tuple[tuple[Term, int], ...] = ()
    population: int | None = None
    standard: float | None = None
    from_leaves: bool = False
    bias: bool = False
    library: int = 0
    evenly: float = 0.0

    @property
    def own_operators(self) -> list[Term]:
        """The operators that are of the set-up's own language, and not templates."""
        return [each for each, _ in self.operators if each.symbol != REWRITE]

    @property
    def heaviest(self) -> int:
        return max((weight for _, weight in self.operators), default=FIRST_WEIGHT)

    @property
    def uses_lessons(self) -> bool:
        return self.bias or self.library > 0

    @property
    def changes_anything(self) -> bool:
        return replace(self, standard=None) != Portfolio()

    def with_operators(self, weights: Mapping[Term, int]) -> Self:
        ordered = sorted(weights.items(), key=lambda item: (-item[1], str(item[0])))
        return replace(self, operators=tuple(ordered))

    def adding(self, operator: Term, weight: int) -> Self:
        return self.with_operators(dict(self.operators) | {operator: weight})

    def without(self, operator: Term) -> Self:
        return self.with_operators({each: weight for each, weight in self.operators if each != operator})

    def given(self, lessons: Lessons) -> Self:
        """The portfolio without a bias or a library that these lessons lack."""
        bias = self.bias and lessons.bias is not None
        library = self.library if lessons.library else 0
        return replace(self, bias=bias, library=library)

    def to_data(self) -> dict[str, Any]:
        return vars(self) | {"operators": [[each.to_rows(), weight] for each, weight in self.operators]}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        operators = tuple((Term.from_rows(rows), weight) for rows, weight in data["operators"])
        return replace(cls(**data), operators=operators)
