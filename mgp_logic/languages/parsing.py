"""Text to trees, by a Lark parser that is built on first use: LALR where that is exact, else Earley."""

import functools
import math
import re
from typing import Any

from lark import GrammarError, Lark, Tree, UnexpectedInput
from lark.common import ParserConf
from lark.parsers.lalr_analysis import LALR_Analyzer

from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.syntax import (
    ANY_NAME,
    ANY_NUMBER,
    CONSTANT,
    INPUT,
    Syntax,
    Word,
    reachable,
)
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Term

MAX_CHARACTERS = 20_000_000
MAX_EARLEY_CHARACTERS = 50_000


def _parser_names(syntax: Syntax) -> dict[str, str]:
    """Rules that name each other in a circle read the same texts. They become one, or Earley would go round."""
    bare = {rule: [each for each in own if len(each.pieces) == 1] for rule, own in syntax.rules.items()}
    reach = {rule: frozenset(reachable(rule, bare)) for rule in bare}
    numbers: dict[frozenset[str], int] = {}
    return {rule: f"r{numbers.setdefault(reach[rule], len(numbers))}" for rule in bare}


class Parser:
    def __init__(self, syntax: Syntax, name: str):
        self.syntax, self.name = syntax, name
        self.alternatives = [each for rule in syntax.rules.values() for each in rule]
        self.keywords = {word.text for word in syntax.words() - {ANY_NAME, ANY_NUMBER}}
        self.leaves = {
            each.symbol.name for each in self.alternatives if each.symbol and not each.symbol.arity
        }

    @functools.cached_property
    def _grammar(self) -> str:
        """The rules without weights, which would hide ambiguity, and with a number for each alternative."""
        names = _parser_names(self.syntax)
        written: dict[str, dict[str, int]] = {name: {} for name in names.values()}
        owners = (names[rule] for rule, alternatives in self.syntax.rules.items() for _ in alternatives)
        for number, (name, each) in enumerate(zip(owners, self.alternatives, strict=True)):
            text = " ".join(
                piece.notation if isinstance(piece, Word) else names[piece] for piece in each.pieces
            )
            if each.symbol or text != name:
                twin = self.alternatives[written[name].setdefault(text, number)]
                if twin.symbol != each.symbol:
                    raise InputError(f"{self.name} writes two primitives as {text}; give each its own text")
        lines = [f"?start: {names[self.syntax.start]}"]
        for name, texts in written.items():
            lines.append(f"{name}: " + " | ".join(f"{text} -> a{number}" for text, number in texts.items()))
        return "\n".join(lines + [f"%ignore {notation}" for notation in self.syntax.ignored])

    @functools.cached_property
    def lalr(self) -> Lark | None:
        """None if the grammar has conflicts, which LALR would settle by guessing."""
        keywords = sorted(self.keywords)
        if not self.syntax.spaced and any(map(str.startswith, keywords[1:], keywords)):
            return None
        try:
            parser = Lark(self._grammar, parser="lalr")
            LALR_Analyzer(ParserConf(parser.rules, {}, ["start"]), strict=True).compute_lalr()  # type: ignore[no-untyped-call]
        except GrammarError:
            return None
        return parser

    @functools.cached_property
    def _earley(self) -> Lark:
        return Lark(self._grammar, ambiguity="explicit", lexer="basic" if self.syntax.spaced else "dynamic")

    def parse(self, text: str) -> Term:
        limit = MAX_CHARACTERS if self.lalr else MAX_EARLEY_CHARACTERS
        if len(text) > limit:
            raise InputError(
                f"a text of {len(text):,} characters is past the {limit:,} that {self.name} reads"
            )
        try:
            root = (self.lalr or self._earley).parse(text)
        except UnexpectedInput as error:
            raise InputError(self._complaint(text, error)) from None
        made: dict[int, Term] = {}
        pending = [root]
        while pending:
            below = [child for child in pending[-1].children if isinstance(child, Tree)]
            if missing := [child for child in below if id(child) not in made]:
                pending += missing
            else:
                tree = pending.pop()
                made[id(tree)] = self._term(tree, [made[id(child)] for child in below], text)
        return made[id(root)]

    def _term(self, tree: Any, children: list[Term], text: str) -> Term:
        if tree.data in ("_ambig", "start"):
            if others := [other for other in children if other != children[0]]:
                raise InputError(
                    f"{text[:200]!r} is ambiguous in {self.name}: part of it reads as {children[0]} and as "
                    f"{others[0]}; add brackets to the text, or to those primitives' rules"
                )
            return children[0]
        symbol = self.alternatives[int(tree.data[1:])].symbol
        if symbol == CONSTANT:
            if not math.isfinite(value := float(tree.children[0])):
                raise InputError(f"the constant {tree.children[0][:40]} is too large; write a finite number")
            return Term(CONSTANT.name, value=value)
        if symbol == INPUT and (word := str(tree.children[0])) != INPUT.name:
            try:
                return Term(leaf_name(input_name(word), self.leaves))
            except ValueError:
                raise InputError(f"the name {word} has a bad escape; write \\\\ for a backslash") from None
        return Term(symbol.name, children) if symbol else children[0]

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
