"""A grammar as plain data: its rules as written, and the productions that they amount to."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Symbol

INPUT = Symbol("input", 0)
CONSTANT = Symbol("constant", 0, True)


class Word(NamedTuple):
    """Text in a rule: how it is printed, and its literal or regular expression in Lark's notation."""

    text: str
    notation: str


# A string stands for the rule of that name.
Pieces = tuple[Word | str, ...]


class Alternative(NamedTuple):
    """One way to write a rule. Without a symbol, it passes through to the one rule among its pieces."""

    symbol: Symbol | None
    pieces: Pieces
    weight: float = 1.0

    @property
    def children(self) -> tuple[str, ...]:
        return tuple(piece for piece in self.pieces if isinstance(piece, str))


class Production(NamedTuple):
    """A tree of this sort may be this symbol over trees of those sorts. Weights compare within a sort."""

    sort: str
    symbol: Symbol
    children: tuple[str, ...]
    weight: float

    def __str__(self) -> str:
        return self.symbol.name + (f"({', '.join(self.children)})" if self.children else "")


class Syntax(NamedTuple):
    start: str
    rules: Mapping[str, tuple[Alternative, ...]]
    ignored: tuple[str, ...]  # in Lark's notation
    spaced: bool  # whether a space may stand between words
    inputs: tuple[str, ...] = ()  # the names of the leaves that stand for inputs

    def words(self) -> set[Word]:
        alternatives = (each for rule in self.rules.values() for each in rule)
        return {piece for each in alternatives for piece in each.pieces if isinstance(piece, Word)}

    def named_alone(self) -> dict[str, list[str]]:
        """Per rule, itself and the rules that it reaches without any text."""
        bare = {rule: [each for each in own if len(each.pieces) == 1] for rule, own in self.rules.items()}
        return {rule: reachable(rule, bare) for rule in bare}


def _escaped(character: str) -> str:
    code = ord(character)
    return f"\\x{code:02x}" if code < 0x100 else f"\\U{code:08x}"


def literal(text: str, flags: str = "") -> Word:
    plain = text.replace("\\", "\\\\").replace('"', '\\"')
    return Word(text, '"' + "".join(c if c.isprintable() else _escaped(c) for c in plain) + '"' + flags)


def regular(pattern: str, flags: str = "") -> str:
    """A regular expression in Lark's notation."""
    parts = re.findall(r"\\?.", pattern, re.DOTALL)
    safe = (part if part[-1].isprintable() and part[-1] not in '/"' else _escaped(part[-1]) for part in parts)
    return f"/{''.join(safe)}/{flags}"


ANY_NAME = Word("input", regular(r'[^\W\d]\w*|"(?:[^"\\]|\\.)*"'))
ANY_NUMBER = Word("0.0", regular(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"))


def input_text(leaf: str, keywords: Iterable[str]) -> str:
    """How an input's leaf is written."""
    bare = re.fullmatch(r"[^\W\d]\w*", leaf) and leaf not in keywords
    return leaf if bare else json.dumps(input_name(leaf), ensure_ascii=False)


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
    order, seen = [start], {start}
    for rule in order:
        for each in rules[rule]:
            for child in each.children:
                if child not in seen:
                    seen.add(child)
                    order.append(child)
    return order
