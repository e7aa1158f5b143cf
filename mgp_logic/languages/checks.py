"""Refusing grammars in which two trees have one text, or a written weight has no effect."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from mgp_logic.languages.constants import Numbers, values_of
from mgp_logic.languages.guards import RuleError
from mgp_logic.languages.syntax import INPUT, Alternative, Pieces, Syntax, Word
from mgp_logic.languages.weights import Closure, Place
from mgp_logic.terms.term import Symbol


def _written_alike(syntax: Syntax, rules: Iterable[str]) -> str | None:
    meanings: dict[Pieces, Symbol | None] = {}
    for each in itertools.chain.from_iterable(syntax.rules[rule] for rule in rules):
        other = meanings.setdefault(each.pieces, each.symbol)
        if other != each.symbol:
            return " and ".join(symbol.name if symbol else "brackets" for symbol in (other, each.symbol))
    return None


def check_printable(syntax: Syntax) -> None:
    """Refuse the commonest ways in which two trees come to have one text."""
    if _written_alike(syntax, syntax.rules):
        for rule, reached in syntax.named_alone().items():
            names = _written_alike(syntax, reached)
            if names:
                raise RuleError(rule, f"writes {names} alike; give each its own text")
    heads = {each.pieces[0] for each in syntax.alternatives() if each.symbol}
    for sort in filter(heads.__contains__, syntax.rules):
        closure = Closure(syntax, sort)
        spellings = [(shape[0].name, closure.spellings(shape)[0]) for shape in closure.places]
        left = [name for name, pieces in spellings if pieces[0] == sort]
        right = [name for name, pieces in spellings if pieces[-1] == sort]
        if left and right and not closure.brackets:
            raise RuleError(
                sort,
                f"is ambiguous: text cannot show whether {left[0]} is inside {right[0]} or round it; "
                f'add the alternative "(" {sort} ")"',
            )
    check_constants(syntax)


def check_constants(syntax: Syntax) -> None:
    """Refuse a constant whose text could also be that of another leaf in the same place."""
    leaves = [each for each in syntax.alternatives() if each.symbol and not each.children]
    distinct = dict.fromkeys(leaves)
    constants = [each for each in distinct if each.symbol and each.symbol.valued]
    clashes = {}
    for own, other in itertools.product(constants, distinct):
        if other.symbol not in (own.symbol, INPUT):
            shared = _shared_text(own, other)
            if shared:
                clashes[own, other] = shared
    if not clashes:
        return
    for rule, reached in syntax.named_alone().items():
        here = {each for name in reached for each in syntax.rules[name]}
        for (own, other), text in clashes.items():
            if own in here and other in here and own.symbol and other.symbol:
                raise RuleError(
                    rule,
                    f"writes {own.symbol.name} and {other.symbol.name} alike, as {text}; give them terminals that "
                    "share no text, as INT and FLOAT do, or put a word before one",
                )


def _shared_text(constant: Alternative, other: Alternative) -> str | None:
    at = constant.pieces.index(constant.terminal)
    if constant.symbol is None or len(other.pieces) != len(constant.pieces):
        return None
    rival = other.pieces[at]
    values = values_of(constant.symbol)
    if not isinstance(rival, Word) or (*other.pieces[:at], constant.terminal, *other.pieces[at + 1 :]) != (
        constant.pieces
    ):
        return None
    if rival.pattern:
        texts = (values.write(value) or "" for value in values.examples())
        return next((text for text in texts if re.fullmatch(rival.pattern, text)), None)
    # A real number is never drawn exactly, and a whole one that is not drawn is seldom reached.
    value = values.read(rival.text)
    if isinstance(values, Numbers) and not (
        value is not None and values.step and values.low <= value <= values.high
    ):
        return None
    if value is not None and values.write(value) == rival.text:
        return rival.text
    return None


def check_brackets(closures: Sequence[Closure], doubtful: Iterable[str]) -> None:
    """A rule of brackets alone, which Lark keeps in its tree, may not merge two texts."""
    for rule in doubtful:
        if any((rule, 0) in closure.brackets and (rule, 0) not in closure.passes for closure in closures):
            raise RuleError(
                rule,
                "would drop its brackets from the tree; name its primitive with '-> name', or put a ? before "
                "the rule if they only group",
            )


def check_input_weights(closures: Sequence[Closure]) -> None:
    """All inputs of a sort have one weight."""
    for closure in closures:
        places = closure.places.get((INPUT, ()), ())
        if len({closure.alternative(at).terminal for at in places}) > 1:
            shares = closure.shares(set(places))
            if len({shares[at] for at in places}) > 1:
                raise RuleError(
                    closure.sort,
                    "gives two terminals for input different weights; write each input as its own text, as in: "
                    'first.3: "a" -> input',
                )


def check_weights(
    rules: Mapping[str, Sequence[Alternative]],
    priorities: Mapping[str, int | None],
    closures: Sequence[Closure],
) -> None:
    """`rules` are as written, before those that only name another were merged with it."""
    weighted = [rule for rule in rules if priorities[rule] not in (None, 1)]
    users: dict[str, list[Place]] = defaultdict(list)
    for rule, alternatives in rules.items():
        for number, each in enumerate(alternatives):
            if not each.symbol:
                users[each.children[0]].append((rule, number))
    if weighted:
        effective = {place for closure in closures for place in closure.fruitful()}
    else:
        effective = set()

    def competes(rule: str) -> bool:
        """Whether a rule without a weight is one of several alternatives, so that it hides the weight in it."""
        above = [rule]
        for name in above:
            if priorities[name] is None:
                hosts = [host for host, _ in users[name]]
            else:
                hosts = []
            if any(len(rules[host]) > 1 for host in hosts):
                return True
            above += [host for host in hosts if host not in above]
        return False

    def counts(place: Place, weight: int | None) -> bool:
        return not weight or (place in effective if len(rules[place[0]]) > 1 else not competes(place[0]))

    for rule in weighted:
        if not any(counts(place, priorities[rule]) for place in users[rule]):
            raise RuleError(
                rule,
                f"has the weight {priorities[rule]}, which would have no effect; remove it, or put it on a rule "
                "that is one of several alternatives, and that adds a primitive to them",
            )
