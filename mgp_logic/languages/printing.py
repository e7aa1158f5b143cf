"""Trees to text that parses back to the same tree."""

import functools
import itertools
import re
from collections.abc import Callable, Collection, Sequence

from mgp_logic.errors import InputError
from mgp_logic.languages.constants import Numbers, values_of
from mgp_logic.languages.parsing import Parser
from mgp_logic.languages.placeholders import text_for
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import ANY_NAME, INPUT, Pieces, Syntax, Word, input_text
from mgp_logic.languages.weights import Closure
from mgp_logic.terms.term import MAX_WRITTEN_SIZE, Symbol, Term

MAX_CHECKED_SIZE = 60


def _fixed_text(piece: Word | str) -> str:
    """A word's text, or nothing for a child or a pattern."""
    if isinstance(piece, Word) and not piece.pattern:
        return piece.text
    return ""


def _is_open(pieces: Pieces) -> bool:
    return isinstance(pieces[0], str) or isinstance(pieces[-1], str)


def _brackets(closure: Closure) -> Pieces | None:
    """Brackets that may go round any tree of the closure's sort."""
    for place in closure.brackets:
        each = closure.alternative(place)
        if not closure.routes[place[0]].before and each.children == (closure.sort,):
            return each.pieces
    return None


class Printer:
    def __init__(self, syntax: Syntax, productions: Sequence[Production], parser: Parser):
        self.syntax = syntax
        self.parser = parser
        self.keywords = parser.keywords
        self.layouts: dict[tuple[str, Symbol], list[tuple[tuple[str, ...], Pieces]]] = {}
        self.brackets: dict[str, Pieces | None] = {}
        for sort, own in itertools.groupby(productions, lambda each: each.sort):
            closure = Closure(syntax, sort)
            self.brackets[sort] = _brackets(closure)
            # Of the productions that fit, the one with the fewest brackets is printed.
            for each in sorted(own, key=lambda p: len(closure.routes[closure.places[p[1:3]][0][0]].before)):
                pieces = closure.spellings((each.symbol, each.children))[0]
                self.layouts.setdefault((sort, each.symbol), []).append((each.children, pieces))
        spellings = {pieces: key[1] for key, options in self.layouts.items() for _, pieces in options}
        openings = {pieces[0] for pieces in spellings}
        # Where each primitive opens with its own word and closes with another, no parser need be asked.
        evident = len(openings) == len(set(spellings.values())) and not any(map(_is_open, spellings))
        self.may_be_ambiguous = not (evident and syntax.spaced) and parser.lalr is None
        self.constants = {each.symbol: values_of(each.symbol) for each in productions if each.symbol.valued}
        self._texts = {pieces: self._spaced(pieces) for pieces in spellings}

    def _spaced(self, pieces: Pieces) -> list[str | int]:
        """The pieces as text and children's places, with spaces where they help."""
        places = itertools.count()
        parts: list[str | int] = []
        for number, piece in enumerate(pieces):
            if number and self.syntax.spaced and self._apart(pieces[number - 1], piece, number == 1):
                parts.append(" ")
            parts.append(piece.text if isinstance(piece, Word) and not piece.pattern else next(places))
        return parts

    def _bracketed(self, parts: list[str | int], sort: str) -> list[str | int]:
        """The parts within the sort's brackets, if it has any."""
        around = self.brackets[sort]
        if not around:
            return parts
        outer = self._spaced(around)
        inside = outer.index(0)
        return [*outer[:inside], *parts, *outer[inside + 1 :]]

    def _apart(self, left: Word | str, right: Word | str, at_start: bool) -> bool:
        first = _fixed_text(left)
        second = _fixed_text(right)
        if first and any(word != first and word.startswith(first + second[:1]) for word in self.keywords):
            return True
        if re.search(r"[([{\s]$", first) or re.match(r"[])},;\s]", second):
            return False
        is_call = second.startswith(("(", "[", "{"))
        return not (at_start and first and (is_call or re.fullmatch(r"[^\w+.-]+", first)))

    def write(
        self,
        root: Term,
        sort: str,
        read: Callable[[Term], Symbol],
        sorts: dict[int, frozenset[str]],
        holes: Collection[str] = (),
    ) -> str:
        """`sorts` holds the sorts of each subterm, by its id, and `read` gives a subterm's symbol."""
        if root.size > MAX_WRITTEN_SIZE:
            raise InputError(
                f"a tree of {root.size:,} nodes is past the {MAX_WRITTEN_SIZE:,} that can be written"
            )
        written: list[str] = []
        pending: list[str | tuple[Term, str, bool]] = [(root, sort, False)]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                written.append(item)
                continue
            term, sort, exposed = item
            if term.name in holes and term.symbol == Symbol(term.name, 0):
                written.append(term.name)
                continue
            symbol = read(term)
            if symbol.valued or symbol == INPUT:
                _, pieces = self.layouts[sort, symbol][0]
                for part in self._texts[pieces]:
                    written.append(part if isinstance(part, str) else self._leaf(term, pieces))
                continue
            below, pieces = next(
                layout
                for layout in self.layouts[sort, symbol]
                if all(want in sorts[id(child)] for want, child in zip(layout[0], term.children, strict=True))
            )
            parts = self._texts[pieces]
            if exposed and _is_open(pieces):
                parts = self._bracketed(parts, sort)
            for part in reversed(parts):
                if isinstance(part, str):
                    pending.append(part)
                else:
                    edge = isinstance(pieces[0], str) and part == 0
                    edge |= isinstance(pieces[-1], str) and part == len(below) - 1
                    pending.append((term.children[part], below[part], self.may_be_ambiguous and edge))
        return "".join(written)

    @functools.cached_property
    def _may_mislex(self) -> bool:
        """Whether a constant's text might be read as another's, or run into the next."""
        kinds = self.constants.values()
        for values in kinds:
            rivals = {other.pattern for other in kinds} - {values.pattern}
            if rivals:
                texts = [values.write(value) or "" for value in values.examples()]
            else:
                texts = []
            if any(re.fullmatch(pattern, text) for pattern in rivals for text in texts):
                return True
        pairs = (pair for each in self.syntax.alternatives() for pair in itertools.pairwise(each.pieces))
        are_adjacent = any(isinstance(left, str) and isinstance(right, str) for left, right in pairs)
        return are_adjacent and not self.syntax.spaced and any(isinstance(each, Numbers) for each in kinds)

    def check(self, root: Term, text: str) -> None:
        """Refuse a text that has another reading. Only small trees are checked, since parsing is slow."""
        if (self.may_be_ambiguous or self._may_mislex) and root.size <= MAX_CHECKED_SIZE:
            read = self.parser.parse(text)
            if read != root and all(part.symbol != INPUT for part in root.subterms()):
                raise InputError(
                    f"{text[:200]!r} is ambiguous in {self.parser.name}: it reads as {read} and as {root}; "
                    "give those primitives texts that differ"
                )

    def _leaf(self, term: Term, pieces: Pieces) -> str:
        if term.value is not None:
            text = self.constants[term.symbol].write(term.value)
            if text is None:
                raise InputError(
                    f"the terminal of {term.name} in {self.parser.name} cannot write {term.value!r}"
                )
            return text
        (terminal,) = (piece for piece in pieces if isinstance(piece, Word) and piece.pattern)
        if term.symbol == INPUT:
            return terminal.text
        if terminal.notation == ANY_NAME:
            return input_text(term.name, self.keywords)
        return text_for(term.name, terminal, self.keywords) or term.name
