"""Filling in what a grammar leaves open: a problem's inputs, its constants' values, and a target's symbols."""

import itertools
import json
import re
from collections.abc import Callable, Mapping, Sequence

from mgp_logic.languages.constants import ANY_NUMBER, Choices, values_of
from mgp_logic.languages.patterns import examples_of, texts_of
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import ANY_NAME, INPUT, Alternative, Syntax, Word, input_text, literal
from mgp_logic.languages.weights import Closure
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Symbol


def placeholder(terminal: Word) -> Word:
    """A terminal for identifiers stands for every name. Any other stands for the names that it matches."""
    if all(re.fullmatch(terminal.pattern, name) for name in (INPUT.name, "a", "Z", "unit_price_2")):
        return Word(INPUT.name, ANY_NAME, terminal.pattern)
    text = INPUT.name
    if not re.fullmatch(terminal.pattern, text):
        text = next(iter(examples_of(terminal.pattern)), text)
    return terminal._replace(text=text)


def text_for(leaf: str, terminal: Word, reserved: set[str]) -> str | None:
    """How this terminal writes an input, or None if it does not stand for that one."""
    name = input_name(leaf)
    is_open = terminal.notation == ANY_NAME
    quoted = json.dumps(name, ensure_ascii=False)
    if not name.startswith('"') and re.fullmatch(terminal.pattern, name):
        is_mistakable = name in reserved or (is_open and re.fullmatch(ANY_NUMBER, name)) or leaf != name
        return quoted if is_mistakable else name
    if is_open:
        return input_text(leaf, reserved)
    return quoted if re.fullmatch(terminal.pattern, quoted) else None


def listed_inputs(syntax: Syntax) -> list[str] | None:
    """The names that the terminals of `input` allow, or None if there is no end to them."""
    names: list[str] = []
    for each in syntax.alternatives():
        if each.symbol == INPUT:
            texts = texts_of(each.terminal.pattern)
            if texts is None:
                return None
            names += [text[1:-1] if re.fullmatch(r'".*"', text) else text for text in texts]
    return list(dict.fromkeys(names)) or None


def _substituted(
    syntax: Syntax, replacements: Callable[[Alternative], list[Alternative]]
) -> dict[str, tuple[Alternative, ...]]:
    """The rules, with each alternative's replacements in its place."""
    rules = {}
    for rule, alternatives in syntax.rules.items():
        rules[rule] = tuple(itertools.chain.from_iterable(map(replacements, alternatives)))
    return rules


def bind_inputs(
    syntax: Syntax, productions: Sequence[Production], names: Sequence[str]
) -> tuple[Syntax, list[Production]]:
    """Add a leaf for each name wherever a placeholder stands for it. The placeholders stay."""
    symbols = {each.symbol for each in syntax.alternatives() if each.symbol}
    taken = {s.name for s in symbols if not s.arity and not s.valued} - set(syntax.inputs)
    leaves = [Symbol(leaf_name(name, taken), 0) for name in names]
    kinds = (values_of(symbol) for symbol in symbols if symbol.valued)
    reserved = syntax.keywords().union(*(each.texts for each in kinds if isinstance(each, Choices)))

    def spelt(old: Alternative) -> list[Alternative]:
        """The alternatives of the inputs that this one stands for."""
        if old.symbol != INPUT:
            return []
        alternatives = []
        for leaf in leaves:
            text = text_for(leaf.name, old.terminal, reserved)
            if text is not None:
                pieces = (literal(text) if piece == old.terminal else piece for piece in old.pieces)
                alternatives.append(Alternative(leaf, tuple(pieces)))
        return alternatives

    def leaves_of(sort: str) -> list[Symbol]:
        closure = Closure(syntax, sort)
        found = {new.symbol for at in closure.places[INPUT, ()] for new in spelt(closure.alternative(at))}
        return [leaf for leaf in leaves if leaf in found]

    bound = []
    scales = dict(syntax.scales)
    for each in productions:
        if each.symbol == INPUT:
            for leaf in leaves_of(each.sort):
                bound.append(each._replace(symbol=leaf))
                scales[each.sort, leaf, ()] = scales.get(each.unweighted, 1.0)
        bound.append(each)
    rules = _substituted(syntax, lambda old: [*spelt(old), old])
    inputs = (*syntax.inputs, *(leaf.name for leaf in leaves))
    return syntax._replace(rules=rules, inputs=inputs, scales=scales), bound


def bind_constants(
    syntax: Syntax, productions: Sequence[Production], constants: Sequence[Symbol]
) -> tuple[Syntax, list[Production]]:
    """Put each constant in the place of the one of its name, which equals it but has other values."""
    new: dict[Symbol | None, Symbol] = {symbol: symbol for symbol in constants}
    rules = {
        rule: tuple(each._replace(symbol=new.get(each.symbol, each.symbol)) for each in alternatives)
        for rule, alternatives in syntax.rules.items()
    }
    bound = [each._replace(symbol=new.get(each.symbol, each.symbol)) for each in productions]
    return syntax._replace(rules=rules), bound


def bind_symbols(
    syntax: Syntax, productions: Sequence[Production], placeholders: Mapping[Symbol, Mapping[Symbol, float]]
) -> tuple[Syntax, list[Production]]:
    """See `Language.with_symbols`."""

    def spelt(symbol: Symbol, old: Alternative) -> Alternative:
        name = literal(input_text(symbol.name, ()))
        if not symbol.arity:
            return Alternative(symbol, (name,))
        sort = old.children[0]
        others = (literal(","), sort) * (symbol.arity - 1)
        return Alternative(symbol, (name, literal("("), sort, *others, literal(")")))

    def filled(old: Alternative) -> list[Alternative]:
        if old.symbol is None or old.symbol not in placeholders:
            return [old]
        return [spelt(each, old) for each in placeholders[old.symbol]]

    rules = _substituted(syntax, filled)
    bound = []
    for old in productions:
        weights = placeholders.get(old.symbol, {old.symbol: 1.0})
        total = sum(weights.values()) or 1
        for symbol, weight in weights.items():
            if old.symbol in placeholders:
                below = old.children * symbol.arity
            else:
                below = old.children
            bound.append(Production(old.sort, symbol, below, old.weight * weight / total))
    return syntax._replace(rules=rules), bound
