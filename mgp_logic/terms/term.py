"""A tree as Python sees it: immutable, shared, and safe at any depth."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from mgp_logic.errors import InputError

MAX_WRITTEN_SIZE = 5_000_000
Value = TypeVar("Value")
Row = tuple[str, Sequence[int], float | None]


class Symbol(NamedTuple):
    """What a node is. A valued symbol is a leaf that carries a number."""

    name: str
    arity: int
    valued: bool = False


class Term:
    """A name applied to children. Terms are equal when their trees are.

    >>> term = Term("and", (Term("a"), Term("not", (Term("b"),))))
    >>> str(term), term.size, term.depth
    ('and(a, not(b))', 4, 2)
    """

    __slots__ = ("_hash", "children", "depth", "name", "size", "value")

    def __init__(self, name: str, children: Sequence["Term"] = (), value: float | None = None):
        self.name = name
        self.children = tuple(children)
        self.value = value
        size, depth, digest = 1, -1, hash(name if value is None else value)
        for child in self.children:
            size += child.size
            digest = hash((digest, child._hash))
            if child.depth > depth:
                depth = child.depth
        self.size: int = size
        self.depth: int = depth + 1
        self._hash: int = digest

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.name, len(self.children), self.value is not None)

    def subterms(self) -> Iterator["Term"]:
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

    def fold(self, combine: Callable[["Term", list[Value]], Value]) -> Value:
        """Compute a value from the leaves to the root; `combine` gets a subterm and its children's values.

        >>> Term("f", (Term("a"), Term("b"))).fold(lambda term, counts: sum(counts) or 1)
        2
        """
        values: dict[int, Value] = {}
        for term in self.subterms():
            values[id(term)] = combine(term, [values[id(child)] for child in term.children])
        return values[id(self)]

    def write(self, spell: Callable[["Term"], Sequence["str | Term"]]) -> str:
        """Text in which `spell` lays out each subterm as pieces of text and subterms."""
        if self.size > MAX_WRITTEN_SIZE:
            raise InputError(
                f"a tree of {self.size:,} nodes is past the {MAX_WRITTEN_SIZE:,} that can be written"
            )
        pieces: list[str] = []
        pending: list[str | Term] = [self]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                pieces.append(item)
            else:
                pending.extend(reversed(spell(item)))
        return "".join(pieces)

    def to_rows(self) -> list[Row]:
        """Plain data: a name, children's row numbers and a value per distinct subterm. The root is last."""
        rows: dict[Row, int] = {}
        self.fold(lambda term, numbers: rows.setdefault((term.name, tuple(numbers), term.value), len(rows)))
        return list(rows)

    @staticmethod
    def from_rows(rows: Sequence[Row]) -> "Term":
        terms: list[Term] = []
        for name, children, value in rows:
            terms.append(Term(name, [terms[row] for row in children], value))
        return terms[-1]

    def to_sympy(self) -> Any:
        """The Boolean or arithmetic formula as a sympy expression."""
        from mgp_logic.terms.sympy_bridge import to_sympy

        return to_sympy(self)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Term):
            return NotImplemented
        return self is other or (self._hash == other._hash and self.to_rows() == other.to_rows())

    def __hash__(self) -> int:
        return self._hash

    def __reduce__(self) -> Any:
        return Term.from_rows, (self.to_rows(),)

    def _repr_svg_(self) -> str:
        from mgp_logic.terms.drawing import to_svg

        return to_svg(self)

    def __str__(self) -> str:
        return self.write(_spell_prefix)

    def __repr__(self) -> str:
        return f"<Term {self}>" if self.size <= 200 else f"<Term {self.name}(...) of {self.size:,} nodes>"


def _spell_prefix(term: Term) -> list[str | Term]:
    if not term.children:
        return [term.name if term.value is None else repr(term.value)]
    pieces: list[str | Term] = [term.name + "("]
    for child in term.children:
        pieces += child, ", "
    return [*pieces[:-1], ")"]
