"""The fields of a term, and the walks over them. Make trees with `Term`, which forbids changing these fields."""

from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

Value = TypeVar("Value")


class Tree:
    __slots__ = ("_hash", "children", "depth", "name", "size", "value")
    name: str
    children: tuple[Self, ...]
    value: Any
    size: int
    depth: int
    _hash: int

    def subterms(self) -> Iterator[Self]:
        """Each shared subterm once, children before parents."""
        seen: set[int] = set()
        pending = [(self, False)]
        while pending:
            term, expanded = pending.pop()
            if expanded:
                yield term
            elif id(term) not in seen:
                seen.add(id(term))
                pending.append((term, True))
                pending.extend([(child, False) for child in reversed(term.children)])

    def fold(self, combine: Callable[[Self, list[Value]], Value]) -> Value:
        """Compute a value from the leaves to the root; `combine` gets a subterm and its children's values.

        >>> from mgp_logic import Term
        >>> Term("f", (Term("a"), Term("b"))).fold(lambda term, counts: sum(counts) or 1)
        2
        """
        values: dict[int, Value] = {}
        for term in self.subterms():
            values[id(term)] = combine(term, [values[id(child)] for child in term.children])
        return values[id(self)]
