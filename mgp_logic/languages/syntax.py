"""A grammar as plain data: its rules as written, and the productions that they amount to."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mgp_logic.languages.productions import Production
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Symbol

INPUT = Symbol("input", 0)
CONSTANT = Symbol("constant", 0, True)


class Word(NamedTuple):
    """A terminal in a rule."""

    text: str  # as it is printed
    notation: str  # its literal or regular expression, in Lark's notation
    pattern: str = ""  # for an input or a constant, the regular expression in Python's


# A string stands for the rule of that name.
Pieces = tuple[Word | str, ...]
# For each primitive that binds variables, their names in each of its children.
Scopes = Mapping[Symbol, tuple[tuple[str, ...], ...]]


class Alternative(NamedTuple):
    """One way to write a rule. Without a symbol, it passes through to the one rule among its pieces."""

    symbol: Symbol | None
    pieces: Pieces
    weight: float = 1.0

    @property
    def children(self) -> tuple[str, ...]:
        return tuple(piece for piece in self.pieces if isinstance(piece, str))

    @property
    def terminal(self) -> Word:
        """The piece that holds a constant's value, or the name of an input that is not yet known."""
        return next(piece for piece in self.pieces if isinstance(piece, Word) and piece.pattern)


class Syntax(NamedTuple):
    start: str
    rules: Mapping[str, tuple[Alternative, ...]]
    ignored: tuple[str, ...]  # in Lark's notation
    spaced: bool  # whether a space may stand between words
    inputs: tuple[str, ...] = ()  # the names of the leaves that stand for inputs
    optional: tuple[str, ...] = ()  # the inputs that a terminal allows, and that a problem need not have
    # Per production, its weight over the weight that is written for it.
    scales: Mapping[tuple[str, Symbol, tuple[str, ...]], float] = {}
    scopes: Scopes = {}  # noqa: RUF012

    def alternatives(self) -> Iterator[Alternative]:
        return (each for rule in self.rules.values() for each in rule)

    def keywords(self) -> set[str]:
        pieces = (piece for each in self.alternatives() for piece in each.pieces)
        return {piece.text for piece in pieces if isinstance(piece, Word) and not piece.pattern}

    def named_alone(self) -> dict[str, list[str]]:
        """Per rule, itself and the rules that it reaches without any text."""
        bare = {rule: [each for each in own if len(each.pieces) == 1] for rule, own in self.rules.items()}
        return {rule: reachable(rule, bare) for rule in bare}


def _escaped(character: str) -> str:
    code = ord(character)
    if code < 0x100:
        return f"\\x{code:02x}"
    return f"\\U{code:08x}"


def literal(text: str, flags: str = "") -> Word:
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    printable = "".join(each if each.isprintable() else _escaped(each) for each in plain)
    return Word(text, f'"{printable}"{flags}')


def regular(pattern: str, flags: str = "") -> str:
    """A regular expression in Lark's notation."""
    safe = []
    for part in re.findall(r"\\?.", pattern, re.DOTALL):
        character = part[-1]
        if character.isprintable() and character not in '/"':
            safe.append(part)
        else:
            safe.append(_escaped(character))
    return f"/{''.join(safe)}/{flags}"


ANY_NAME = regular(r'[^\W\d]\w*|"(?:[^"\\]|\\.)*"')


def text_around(pieces: Pieces, at: int) -> tuple[str, str]:
    """The text before and after one piece, without spaces."""
    texts = ["".join(piece.text.split()) if isinstance(piece, Word) else "" for piece in pieces]
    return "".join(texts[:at]), "".join(texts[at + 1 :])


def are_brackets(before: str, after: str) -> bool:
    return not before.strip("([{<") and before[::-1].translate(str.maketrans("([{<", ")]}>")) == after


def declares_brackets(rule: str) -> bool:
    """A rule's name can say that its text only groups. Saved grammars rely on this."""
    return bool(re.search(r"(^|_)brackets(_\d+)?$", rule))


def input_text(leaf: str, keywords: Iterable[str]) -> str:
    """How an input's leaf is written."""
    bare = re.fullmatch(r"[^\W\d]\w*", leaf) and leaf not in keywords
    if bare:
        return leaf
    return json.dumps(input_name(leaf), ensure_ascii=False)


def is_synonym(alternatives: Sequence[Alternative]) -> bool:
    """Whether a rule with these alternatives only names another."""
    return len(alternatives) == 1 and not alternatives[0].symbol and len(alternatives[0].pieces) == 1


def productive(needs: Iterable[tuple[str, tuple[str, ...]]]) -> set[str]:
    """The rules that have a finite tree, given each alternative as its rule and the rules below it."""
    waiting: dict[str, list[tuple[str, set[str]]]] = {}
    ready: list[str] = []
    for rule, children in needs:
        entry = rule, set(children)
        for child in entry[1]:
            waiting.setdefault(child, []).append(entry)
        if not children:
            ready.append(rule)
    for child in ready:
        for rule, missing in waiting.pop(child, ()):
            missing.discard(child)
            if not missing:
                ready.append(rule)
    return set(ready)


def reachable(start: str, rules: Mapping[str, Iterable[Alternative | Production]]) -> list[str]:
    """The start and the rules below it, nearest first."""
    order = [start]
    seen = {start}
    for rule in order:
        for each in rules[rule]:
            for child in each.children:
                if child not in seen:
                    seen.add(child)
                    order.append(child)
    return order
