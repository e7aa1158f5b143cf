"""Writing a language as a Lark file that stands alone."""

import itertools
import json
import math
import re
from collections.abc import Sequence
from fractions import Fraction

from mgp_logic.languages.productions import Production
from mgp_logic.languages.scopes import DEFINITION, TEMPLATE, bound_in
from mgp_logic.languages.syntax import CONSTANT, INPUT, Pieces, Syntax, Word, regular
from mgp_logic.languages.weights import Closure
from mgp_logic.terms.names import input_name, take_name
from mgp_logic.terms.term import Symbol

_PLACEHOLDERS = (INPUT.name, CONSTANT.name)


def whole_numbers(weights: Sequence[float]) -> list[int]:
    """Integers in the same proportions, small ones where they exist.

    >>> whole_numbers([0.5, 1 / 3, 0.0, 2.0])
    [3, 2, 0, 12]
    """
    unit = Fraction(min(filter(None, weights), default=1.0))
    exact = [Fraction(weight) / unit for weight in weights]
    ratios = [ratio.limit_denominator(10**6) for ratio in exact]
    scale = math.lcm(*(ratio.denominator for ratio in ratios))
    if scale > 10**15 or any(abs(a - b) * 10**14 > a for a, b in zip(exact, ratios, strict=True)):
        ratios = exact
        scale = 10**15
    return [round(ratio * scale) for ratio in ratios]


def _text(pieces: Pieces) -> str:
    return " ".join(piece.notation if isinstance(piece, Word) else piece for piece in pieces)


def _with_name_marked(pieces: Pieces, leaf: Symbol) -> Pieces:
    """Among several words, the one that is a regular expression is the input's name."""
    name = input_name(leaf.name)
    words = [piece for piece in pieces if isinstance(piece, Word)]
    texts = [word.text for word in words]
    quoted = json.dumps(name, ensure_ascii=False)
    at = texts.index(quoted if quoted in texts else name)
    return (*words[:at], Word(texts[at], regular(re.escape(texts[at]))), *words[at + 1 :])


def _with_scopes(pieces: Pieces, bound: Sequence[Sequence[str]], symbols: set[Symbol]) -> Pieces:
    """A variable that the language has lost needs no scope."""
    variables = iter(bound)
    written = []
    for piece in pieces:
        if isinstance(piece, str):
            for name in reversed(next(variables)):
                if Symbol(name, 0) in symbols:
                    piece = f'{TEMPLATE}{{"{name}", {piece}}}'
        written.append(piece)
    return tuple(written)


def write_lark(syntax: Syntax, productions: Sequence[Production]) -> str:
    """Each sort lists its productions. One whose weight is not 1 gets a rule of its own to carry it."""
    taken = {"start", *syntax.rules}
    inputs = {Symbol(name, 0) for name in syntax.inputs}
    symbols = {each.symbol for each in productions}
    weights = {sort: list(own) for sort, own in itertools.groupby(productions, lambda each: each.sort)}
    if syntax.start == "start":
        lines = []
    else:
        lines = [f"?start: {syntax.start}"]
    pending = list(weights)
    for sort in pending:
        closure = Closure(syntax, sort)
        own = weights.get(sort) or list(closure.productions())
        alternatives: list[str] = []
        helpers: list[str] = []
        for each, weight in zip(own, whole_numbers([each.weight for each in own]), strict=True):
            if each.symbol in inputs:
                alias = "input"
            else:
                alias = each.symbol.name
            spellings = closure.spellings(each[1:3])
            # Text round a placeholder is only read back in a rule that declares it to be brackets.
            is_framed = not each.children and alias in _PLACEHOLDERS and max(map(len, spellings)) > 1
            if is_framed and each.symbol in inputs:
                spellings = [_with_name_marked(pieces, each.symbol) for pieces in spellings]
            bound = bound_in(syntax.scopes, each.symbol)
            texts = [f"{_text(_with_scopes(pieces, bound, symbols))} -> {alias}" for pieces in spellings]
            if weight != 1 or is_framed:
                if is_framed:
                    tail = "brackets"
                else:
                    tail = re.sub(r"[^a-z0-9]+", "_", each.symbol.name.lower())
                helper = take_name(f"{sort}_{tail}", taken)
                helpers.append(f"{helper}.{weight}: " + "\n    | ".join(texts))
                texts = [helper]
            alternatives += texts
        outermost = [closure.alternative(at) for at in closure.brackets if not any(closure.routes[at[0]])]
        # Text round the whole tree is in every spelling already.
        brackets = [each for each in outermost if sort != "start" or len(syntax.rules[sort]) > 1]
        if brackets:
            helper = take_name(f"{sort}_brackets", taken)
            alternatives.append(helper)
            texts = list(dict.fromkeys(_text(each.pieces) for each in brackets))
            helpers.append(f"?{helper}.0: " + "\n    | ".join(texts))
            pending.extend(dict.fromkeys(e.children[0] for e in brackets if e.children[0] not in pending))
        lines += ["", f"?{sort}: " + "\n    | ".join(alternatives), *helpers]
    if syntax.scopes:
        lines += ["", DEFINITION]
    return "\n".join([*lines, "", *(f"%ignore {notation}" for notation in syntax.ignored)]).strip() + "\n"
