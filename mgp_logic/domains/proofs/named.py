"""What the results of proving and of shortening a database share."""

from collections.abc import Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from mgp_logic.errors import InputError, unknown


class _Named(Protocol):
    @property
    def name(self) -> str: ...


_Goal = TypeVar("_Goal", bound=_Named)


class NamedGoals(Generic[_Goal]):
    """Goals by position or by name."""

    goals: Sequence[_Goal]
    _noun = "goal"

    def __len__(self) -> int:
        return len(self.goals)

    def __iter__(self) -> Iterator[_Goal]:
        return iter(self.goals)

    def __getitem__(self, key: int | str) -> _Goal:
        if not isinstance(key, str):
            return self.goals[key]
        named = {goal.name: goal for goal in self.goals}
        if key not in named:
            raise InputError(unknown(self._noun, key, named))
        return named[key]
