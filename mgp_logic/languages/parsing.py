"""Text to trees, by a Lark parser that is built on first use: LALR where that is exact, else Earley."""

import contextlib
import functools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from lark import GrammarError, Lark, Token, Tree, UnexpectedInput
from lark.lexer import Lexer

from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.constants import values_of
from mgp_logic.languages.syntax import INPUT, Alternative, Syntax, Word
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Term

MAX_CHARACTERS = 20_000_000
MAX_EARLEY_CHARACTERS = 50_000
MAX_RETRIED_CHARACTERS = 5_000
MAX_TABLE_WORK = 100_000  # about half a second


def _parser_names(syntax: Syntax, reach: dict[str, list[str]]) -> dict[str, str]:
    """Each rule's name in the parser, where several may become one.

    Rules that name each other in a circle read the same texts, and Earley would go round. A rule that is only
    ever an alternative of one other joins it, which makes the tables smaller.
    """
    circles: dict[frozenset[str], str] = {}
    names = {rule: circles.setdefault(frozenset(reach[rule]), f"r{len(circles)}") for rule in reach}
    users: dict[str, set[str | None]] = {names[syntax.start]: {None}}
    for rule, own in syntax.rules.items():
        for each in own:
            if each.symbol or len(each.pieces) > 1:
                user = None
            else:
                user = names[rule]
            for child in each.children:
                users.setdefault(names[child], set()).update({user} - {names[child]})
    hosts = {}
    for name, found in users.items():
        if len(found) == 1:
            (user,) = found
            if user:
                hosts[name] = user
    for rule in names:
        while names[rule] in hosts:
            names[rule] = hosts[names[rule]]
    return names


class _NoLexer(Lexer):
    """With it, Lark's `strict` looks at the rules alone. Comparing terminals would need another package."""

    def __init__(self, *_: Any):
        pass

    def lex(self, *_: Any) -> Iterator[Token]:
        return iter(())


def _token(tree: Any, leaf: Alternative) -> str:
    """The text of a constant or an input. Lark keeps the token of each regular expression."""
    kept = [piece for piece in leaf.pieces if isinstance(piece, Word) and piece.notation.startswith("/")]
    return str([child for child in tree.children if isinstance(child, Token)][kept.index(leaf.terminal)])


class Parser:
    def __init__(self, syntax: Syntax, name: str):
        self.syntax = syntax
        self.name = name
        self.alternatives = list(syntax.alternatives())
        self.keywords = syntax.keywords()
        self.leaves = {
            each.symbol.name for each in self.alternatives if each.symbol and each.symbol[1:] == (0, False)
        }

    @functools.cached_property
    def _reach(self) -> dict[str, list[str]]:
        return self.syntax.named_alone()

    @functools.cached_property
    def _names(self) -> dict[str, str]:
        return _parser_names(self.syntax, self._reach)

    def _distinct_alternatives(self) -> dict[tuple[str, ...], int]:
        """The number of each, by its rule's name and its pieces in Lark's notation."""
        names = self._names
        numbers: dict[tuple[str, ...], int] = {}
        owners = (names[rule] for rule, alternatives in self.syntax.rules.items() for _ in alternatives)
        for number, (name, each) in enumerate(zip(owners, self.alternatives, strict=True)):
            pieces = [piece.notation if isinstance(piece, Word) else names[piece] for piece in each.pieces]
            if each.symbol or pieces != [name]:
                twin = self.alternatives[numbers.setdefault((name, *pieces), number)]
                if twin.symbol != each.symbol:
                    raise InputError(
                        f"{self.name} writes two primitives as {' '.join(pieces)}; give each its own text"
                    )
        return numbers

    @functools.cached_property
    def _grammar(self) -> str:
        """The rules without weights, which would hide ambiguity, and with a number for each alternative.

        Alternatives that differ only in a first word of their own share the rest, as the tables would otherwise
        grow with the square of their number. Their tree is `headed`, and its first child has the number.
        """
        numbers = self._distinct_alternatives()
        uses = Counter(piece.lower().removesuffix("i") for key in numbers for piece in key[1:])
        rules: dict[str, list[str]] = defaultdict(list)
        heads: dict[tuple[str, ...], str] = {}
        for (name, first, *rest), number in numbers.items():
            if rest and first.startswith('"') and uses[first.lower().removesuffix("i")] == 1:
                head = heads.setdefault((name, *rest), f"head{len(heads)}")
                rules[head].append(f"{first} -> w{number}")
            else:
                rules[name].append(f"{' '.join([first, *rest])} -> a{number}")
        for (name, *rest), head in heads.items():
            rules[name].append(f"{head} {' '.join(rest)} -> headed")
        lines = [f"?start: {self._names[self.syntax.start]}"]
        lines += [f"{name}: {' | '.join(texts)}" for name, texts in rules.items()]
        return "\n".join(lines + [f"%ignore {notation}" for notation in self.syntax.ignored])

    @functools.cached_property
    def lalr(self) -> Lark | None:
        """None if the grammar has conflicts, which LALR would settle by guessing, or if its tables take too long."""
        chains = {
            name: {self._names[each] for each in self._reach[rule]} for rule, name in self._names.items()
        }
        if sum(len(chain) ** 2 for chain in chains.values()) > MAX_TABLE_WORK:
            return None
        keywords = sorted(self.keywords)
        if not self.syntax.spaced and any(map(str.startswith, keywords[1:], keywords)):
            return None
        try:
            Lark(self._grammar, parser="lalr", strict=True, lexer=_NoLexer)
        except GrammarError:
            return None
        return Lark(self._grammar, parser="lalr")

    @functools.cached_property
    def _earley(self) -> Lark:
        return Lark(self._grammar, ambiguity="explicit", lexer="basic" if self.syntax.spaced else "dynamic")

    @functools.cached_property
    def _thorough(self) -> Lark:
        return Lark(self._grammar, ambiguity="explicit", lexer="dynamic")

    def _tree(self, text: str) -> Any:
        try:
            return (self.lalr or self._earley).parse(text)
        except UnexpectedInput as error:
            # A lexer may give a text to the wrong one of two terminals that both match it.
            has_constants = any(each.symbol and each.symbol.valued for each in self.alternatives)
            if has_constants and len(text) <= MAX_RETRIED_CHARACTERS:
                with contextlib.suppress(UnexpectedInput):
                    return self._thorough.parse(text)
            raise InputError(self._complaint(text, error)) from None

    def parse(self, text: str) -> Term:
        limit = MAX_CHARACTERS if self.lalr else MAX_EARLEY_CHARACTERS
        if len(text) > limit:
            raise InputError(
                f"a text of {len(text):,} characters is past the {limit:,} that {self.name} reads"
            )
        root = self._tree(text)
        made: dict[int, Term] = {}
        pending = [root]
        while pending:
            parts = pending[-1].children[pending[-1].data == "headed" :]
            below = [child for child in parts if isinstance(child, Tree)]
            missing = [child for child in below if id(child) not in made]
            if missing:
                pending += missing
            else:
                tree = pending.pop()
                made[id(tree)] = self._term(tree, [made[id(child)] for child in below], text)
        return made[id(root)]

    def _term(self, tree: Any, children: list[Term], text: str) -> Term:
        if tree.data in ("_ambig", "start"):
            others = [other for other in children if other != children[0]]
            if others:
                raise InputError(
                    f"{text[:200]!r} is ambiguous in {self.name}: part of it reads as {children[0]} and as "
                    f"{others[0]}; add brackets to the text, or to those primitives' rules"
                )
            return children[0]
        if tree.data == "headed":
            numbered = tree.children[0]
        else:
            numbered = tree
        alternative = self.alternatives[int(numbered.data[1:])]
        symbol = alternative.symbol
        if symbol is None:
            return children[0]
        if symbol.valued:
            values = values_of(symbol)
            word = _token(tree, alternative)
            value = values.read(word)
            if value is None:
                raise InputError(
                    f"{word[:40]} is not a value of {symbol.name} in {self.name}; it must be {values}"
                )
            return Term(symbol.name, value=value)
        if symbol == INPUT:
            word = _token(tree, alternative)
            try:
                if word != INPUT.name:
                    return Term(leaf_name(input_name(word), self.leaves))
            except ValueError:
                raise InputError(f"the name {word} has a bad escape; write \\\\ for a backslash") from None
        return Term(symbol.name, children)

    def _complaint(self, text: str, error: UnexpectedInput) -> str:
        at = error.pos_in_stream
        if at is None or at < 0 or getattr(getattr(error, "token", None), "type", "") == "$END":
            return (
                f"{text[-200:]!r} is not in {self.name}: it ends too soon; check its brackets and arguments"
            )
        start = max(0, at - 60)
        line = re.sub(r"\s", " ", text[start : at + 40])
        advice = "check the brackets, and how many arguments of which sort each primitive takes"
        for word in re.finditer(r"\w+", line):
            if word.start() <= at - start <= word.end() and word[0] not in self.keywords:
                advice = unknown("name", word[0], [each for each in self.keywords if re.search(r"\w", each)])
        return f"this is not in {self.name}: {advice}\n  {line}\n  {' ' * (at - start)}^"
