"""A tree as Python sees it: immutable, shared, and safe at any depth."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, NoReturn, Self

from mgp_logic.errors import InputError
from mgp_logic.terms.tree import Tree

MAX_WRITTEN_SIZE = 5_000_000
Row = tuple[str, Sequence[int], Any]


class Symbol(NamedTuple):
    """What a node is. A valued symbol is a leaf that carries a value."""

    name: str
    arity: int
    valued: bool = False

    def to_payload(self, value: Any) -> float:
        """The number that stands for a constant's value in the store."""
        return float(value)

    def to_value(self, payload: float) -> Any:
        return payload


class Term(Tree):
    """A name applied to children. Terms are equal when their trees are, and never change.

    Attributes:
        name: The function or the leaf.
        children: Its arguments, which are terms.
        value: The value of a constant, or else None.
        size: The number of nodes, with a shared subterm counted each time that it occurs.
        depth: The number of edges on the longest path to a leaf.

    >>> term = Term("and", (Term("a"), Term("not", (Term("b"),))))
    >>> str(term), term.size, term.depth
    ('and(a, not(b))', 4, 2)
    """

    __slots__ = ()

    def __new__(cls, name: str, children: Sequence["Term"] = (), value: Any = None) -> Self:
        # It is filled in as a plain `Tree`, since going round `__setattr__` would double the time.
        term: Any = Tree()
        term.name = name
        term.children = children = tuple(children)
        term.value = value
        # The commonest cases are spelt out, for speed.
        if len(children) == 1:
            (child,) = children
            term.size = 1 + child.size
            term.depth = 1 + child.depth
            term._hash = hash((name, child._hash))
        elif len(children) == 2:
            left, right = children
            term.size = 1 + left.size + right.size
            term.depth = 1 + (left.depth if left.depth > right.depth else right.depth)
            term._hash = hash((name, left._hash, right._hash))
        else:
            size = 1
            depth = -1
            digest = hash(name if value is None else value)
            for child in children:
                size += child.size
                digest = hash((digest, child._hash))
                if child.depth > depth:
                    depth = child.depth
            term.size = size
            term.depth = depth + 1
            term._hash = digest
        term.__class__ = cls
        return term  # type: ignore[no-any-return]

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"a Term never changes, so its {name} cannot; make a new Term instead")

    __delattr__ = __setattr__

    @property
    def symbol(self) -> Symbol:
        return Symbol(self.name, len(self.children), self.value is not None)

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
        if self.size <= 200:
            return f"<Term {self}>"
        return f"<Term {self.name}(...) of {self.size:,} nodes>"


def _spell_prefix(term: Term) -> list[str | Term]:
    if not term.children:
        return [term.name if term.value is None else repr(term.value)]
    pieces: list[str | Term] = [term.name + "("]
    for child in term.children:
        pieces += child, ", "
    return [*pieces[:-1], ")"]
