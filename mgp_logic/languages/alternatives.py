"""What each of Lark's compiled rules means: a primitive, an input, a constant, or a way through to another rule.

Whatever could be read in two ways is refused, with the way to write each.
"""

import re
import string
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from lark.grammar import NonTerminal, Rule
from lark.lexer import Pattern, PatternStr

from mgp_logic.languages.constants import ANY_NUMBER, ANY_REAL, Choices, constant, values_of, values_written
from mgp_logic.languages.guards import RuleError
from mgp_logic.languages.patterns import examples_of, texts_of
from mgp_logic.languages.placeholders import placeholder
from mgp_logic.languages.syntax import (
    CONSTANT,
    INPUT,
    Alternative,
    Pieces,
    Word,
    are_brackets,
    declares_brackets,
    literal,
    regular,
    text_around,
)
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Symbol

RuleTable = dict[str, list[Alternative]]
_PUNCTUATION = re.compile(r"[][(){},;\s]")
# Text round a whole tree, here `@`, that makes it a statement: `y = @`, `rule: @.` or `return @;`.
_STATEMENT = re.compile(r"([\w(),]+:?=|\w+:)?@[;.]?|\w+@;")


def number_aliases(grammar: Any) -> None:
    """Tell written alternatives apart, since Lark makes several of one that has groups, options or parameters."""
    for rule, (_, _, tree, _) in enumerate(grammar.rule_defs):
        written = [each for each in tree.iter_subtrees() if each.data == "alias"]
        numbers: dict[Any, int] = {}
        for each, number in [(each, numbers.setdefault(each, len(numbers))) for each in written]:
            each.children[1] = NonTerminal(f"{each.children[1].name} {rule}.{number}")


def notation_of(pattern: Pattern) -> str:
    flags = "".join(sorted(pattern.flags))
    is_text = isinstance(pattern, PatternStr)
    if is_text:
        return literal(pattern.value, flags).notation
    return regular(pattern.value, flags)


def _word(pattern: Pattern) -> Word:
    """A pattern that only separates, as one for spaces does, is printed as one blank."""
    if isinstance(pattern, PatternStr):
        return literal(pattern.value, "".join(sorted(pattern.flags)))
    expression = pattern.to_regexp()
    blanks = [blank for blank in " \n\t" if re.fullmatch(expression, blank)]
    if blanks:
        texts = (
            text for text in (*string.printable, *examples_of(expression)) if re.fullmatch(expression, text)
        )
        if not any(text.replace(",", "").replace(";", "").strip() for text in texts):
            return Word(blanks[0], notation_of(pattern))
    return Word("", notation_of(pattern), expression)


def _fixed(piece: Word | str) -> Word | str:
    """A pattern that matches one text is that text."""
    if not isinstance(piece, Word) or not piece.pattern:
        return piece
    texts = texts_of(piece.pattern)
    if texts is None or len(texts) != 1:
        return piece
    flags = "i" if piece.pattern.startswith("(?i") else ""
    return literal(texts[0], flags)


def _saved_name(rule: str, number: int) -> str:
    """Inlined rules and a template's instances get names under which they can be saved."""
    if not rule.startswith("_") and "{" not in rule:
        return rule
    stem, _, _ = rule.partition("{")
    return f"{stem.lstrip('_')}_{number}_"


def _slots(pieces: Pieces) -> list[int]:
    return [at for at, piece in enumerate(pieces) if isinstance(piece, Word) and piece.pattern]


class RuleReader:
    """`plain` gives a name without what imports and templates add to it."""

    def __init__(self, patterns: Mapping[str, Pattern], plain: Callable[[str], str]):
        self.words = {name: _word(pattern) for name, pattern in patterns.items()}
        self.plain = plain
        self.names: dict[str, str] = {}
        self.priorities: dict[str, int | None] = {}
        # RuleTable such as `floor: "[" e "]"`, which pass through but may have been meant as primitives.
        self.doubtful: list[str] = []
        self._fixed_inputs: dict[Pieces, str] = {}

    def rules(self, compiled: list[Rule]) -> tuple[RuleTable, tuple[str, ...]]:
        """Each rule's alternatives, and the leaves that stand for inputs."""
        grouped: dict[str, list[Rule]] = defaultdict(list)
        for rule in compiled:
            grouped[str(rule.origin.name)].append(rule)
        self.names = {name: _saved_name(name, number) for number, name in enumerate(grouped)}
        self.priorities = {self.names[name]: group[0].options.priority for name, group in grouped.items()}
        made = {
            name: [self._alternative(rule, len(group) == 1) for rule in group]
            for name, group in grouped.items()
        }
        self._check_spellings(
            pair for name in grouped for pair in zip(grouped[name], made[name], strict=True)
        )
        rules = {self.names[name]: _join_numbers(alternatives) for name, alternatives in made.items()}
        _check_constants(rules)
        return rules, self._name_inputs(rules)

    def _primitive(self, rule: Rule) -> str:
        return self.plain((rule.alias or str(rule.origin.name)).partition(" ")[0])

    def _alternative(self, rule: Rule, alone: bool) -> Alternative:
        origin = str(rule.origin.name)
        name = self._primitive(rule)
        if not rule.expansion:
            raise RuleError(origin, "can be empty, which cannot be printed; give each alternative some text")
        written = tuple(self.words[p.name] if p.is_term else self.names[p.name] for p in rule.expansion)
        arity = sum(isinstance(piece, str) for piece in written)
        if not arity and name in (INPUT.name, CONSTANT.name):
            return self._placeholder(origin, name, written)
        pieces = tuple(map(_fixed, written))
        slots = _slots(pieces)
        if slots:
            if arity or len(slots) > 1 or origin.startswith("_"):
                terminal = rule.expansion[slots[-1]].name
                if terminal.startswith("__"):
                    shown = "a pattern"
                else:
                    shown = self.plain(terminal)
                raise RuleError(
                    origin,
                    f"uses {shown}, which stands for several texts and so hides primitives; write an alternative "
                    'for each, as in: "up1" "(" op ")" -> up1. A constant needs a rule of its own, as in: digit: INT',
                )
            return _constant(name, pieces, slots[0])
        if not rule.alias and arity == 1 and self._passes_through(rule, pieces, alone):
            (target,) = (piece for piece in pieces if isinstance(piece, str))
            priority = self.priorities[target]
            return Alternative(None, pieces, 1.0 if priority is None else float(priority))
        kept = [part.name for part in rule.expansion if not getattr(part, "filter_out", False)]
        if not rule.alias and not arity and rule.options.expand1 and len(kept) == 1:
            if kept[0].startswith("__"):
                shown = "a pattern"
            else:
                shown = f"the terminal {self.plain(kept[0])}"
            raise RuleError(origin, f"hides a primitive in {shown}; name it with '-> name'")
        if origin.startswith("_"):
            raise RuleError(
                origin, "is inlined, which hides a primitive's children; write it out where it is used"
            )
        return Alternative(Symbol(name, arity), pieces)

    def _passes_through(self, rule: Rule, pieces: Pieces, alone: bool) -> bool:
        """Whether an alternative with one child and no alias is only that child."""
        origin = str(rule.origin.name)
        before, after = text_around(pieces, next(at for at, p in enumerate(pieces) if isinstance(p, str)))
        is_dropped = rule.options.expand1 or origin.startswith("_")
        is_whole = origin == "start" and alone
        if are_brackets(before, after):
            if alone and before.strip("(") and not (is_dropped or is_whole):
                self.doubtful.append(self.names[origin])
            return True
        if (is_dropped and declares_brackets(origin)) or (
            is_whole and _STATEMENT.fullmatch(f"{before}@{after}")
        ):
            return True
        if is_dropped or is_whole:
            raise RuleError(
                origin,
                f"would drop {before + after!r} from the tree; name its primitive with '-> name', or move it to a "
                "rule called ?brackets if it means nothing",
            )
        return False

    def _placeholder(self, origin: str, name: str, pieces: Pieces) -> Alternative:
        words = [piece for piece in pieces if isinstance(piece, Word)]
        slots = _slots(pieces) or [at for at, word in enumerate(words) if word.text.strip("()[]{}<> \n\t")]
        at = slots[0] if slots else 0
        if len(slots) > 1 or not (are_brackets(*text_around(pieces, at)) or declares_brackets(origin)):
            raise RuleError(origin, f"writes the placeholder {name} in several parts; use one terminal")
        word = _fixed(words[at])
        assert isinstance(word, Word)
        if name == CONSTANT.name:
            pattern = word.pattern or re.escape(word.text)
            made = _constant(name, (*pieces[:at], Word("", regular(pattern), pattern), *pieces[at + 1 :]), at)
            values = values_of(made.symbol or CONSTANT)
            if isinstance(values, Choices) and not (values.values and values.are_numbers):
                raise RuleError(
                    origin,
                    "writes constant with a terminal that is not one for numbers; %import common.SIGNED_NUMBER "
                    "or common.INT, and use that",
                )
            return made
        if word.text == name:
            raise RuleError(origin, 'writes every input as "input"; %import common.CNAME, and use that')
        pieces = (*pieces[:at], placeholder(word) if word.pattern else word, *pieces[at + 1 :])
        if not word.pattern:
            try:
                self._fixed_inputs[pieces] = input_name(word.text)
            except ValueError:
                raise RuleError(origin, f"has the input {word.text}; close its quotes") from None
        return Alternative(INPUT, pieces)

    def _name_inputs(self, rules: RuleTable) -> tuple[str, ...]:
        """An `input` that is written as fixed text is the input of that name."""
        symbols = {each.symbol for rule in rules.values() for each in rule}
        taken = {symbol.name for symbol in symbols if symbol and not symbol.arity and not symbol.valued}
        leaves: dict[str, None] = {}
        for alternatives in rules.values():
            for number, each in enumerate(alternatives):
                if each.symbol == INPUT and each.pieces in self._fixed_inputs:
                    leaf = leaf_name(self._fixed_inputs[each.pieces], taken)
                    leaves[leaf] = None
                    alternatives[number] = each._replace(symbol=Symbol(leaf, 0))
        return tuple(leaves)

    def _check_spellings(self, made: Iterable[tuple[Rule, Alternative]]) -> None:
        """Different words are one primitive only where separate alternatives give it as their alias."""
        firsts: dict[tuple[Symbol, str], tuple[Any, ...]] = {}
        tokens: dict[Symbol, dict[str, str]] = defaultdict(dict)
        imported: dict[Symbol, dict[str, set[str]]] = defaultdict(dict)
        for rule, each in made:
            if not each.symbol or each.symbol in (INPUT, CONSTANT):
                continue
            origin = str(rule.origin.name)
            name = each.symbol.name
            texts = [piece.text.strip() if isinstance(piece, Word) else "" for piece in each.pieces]
            # What stock Lark keeps in its tree: tokens, children, and a None for each `[...]` that is absent.
            kept = []
            for part, text in zip(rule.expansion, texts, strict=True):
                if not part.is_term:
                    kept.append("@")
                elif text and not getattr(part, "filter_out", False):
                    kept.append(text)
            gaps = _gaps(rule)
            words = _PUNCTUATION.sub("", "".join(texts))
            source = rule.alias or origin.partition("{")[0]
            first = firsts.setdefault(
                (each.symbol, source), (words, kept, gaps, " ".join(filter(None, texts)))
            )
            if first[:3] != (words, kept, gaps):
                if first[0] != words:
                    shown = (first[0], words)
                else:
                    shown = (first[3], " ".join(filter(None, texts)))
                raise _merged(origin, name, *shown)
            token = _PUNCTUATION.sub("", "".join(text for text in kept if text != "@"))
            if token:
                tokens[each.symbol][token] = origin
            full = source.partition(" ")[0]
            if full != name:
                imported[each.symbol].setdefault(full, set()).add(words)
        for symbol, origins in tokens.items():
            if len(origins) > 1 and symbol.name not in origins:
                first_token, second_token, *_ = origins
                raise _merged(origins[second_token], symbol.name, first_token, second_token)
        for symbol, spelt in imported.items():
            if not set.intersection(*spelt.values()):
                raise RuleError(
                    symbol.name, "is written differently in two imported files; rename it in one of them"
                )


def _gaps(rule: Rule) -> list[int]:
    """For each absent `[...]` that Lark fills with None, how many children come before it."""
    parts = iter(rule.expansion)
    gaps = []
    children = 0
    for is_absent in rule.options.empty_indices:
        if is_absent:
            gaps.append(children)
        else:
            children += not next(parts).is_term
    return gaps


def _merged(rule: str, primitive: str, first: str, second: str) -> RuleError:
    return RuleError(
        rule,
        f"makes {first!r} and {second!r} one primitive, {primitive!r}; give each its own alternative and "
        "'-> name', with the same name if they are spellings of one",
    )


def _constant(name: str, pieces: Pieces, at: int) -> Alternative:
    word = pieces[at]
    assert isinstance(word, Word)
    values = values_written(word.pattern, name == CONSTANT.name)
    if values == ANY_REAL:
        pieces = (*pieces[:at], Word("", regular(ANY_NUMBER), ANY_NUMBER), *pieces[at + 1 :])
    return Alternative(constant(name, values), pieces)


def _join_numbers(alternatives: list[Alternative]) -> list[Alternative]:
    """`constant: "1" | "2"` is one constant with two values, and weighs as much as its alternatives."""
    listed: dict[int, Choices] = {}
    for at, each in enumerate(alternatives):
        if each.symbol and each.symbol == CONSTANT and len(each.pieces) == 1:
            values = values_of(each.symbol)
            if isinstance(values, Choices):
                listed[at] = values
    if len(listed) < 2:
        return alternatives
    texts = dict.fromkeys(text for values in listed.values() for text in values.texts)
    pattern = "|".join(map(re.escape, sorted(texts, key=len, reverse=True)))
    joined = _constant(CONSTANT.name, (Word("", regular(pattern), pattern),), 0)
    first, *others = listed
    alternatives[first] = joined._replace(weight=float(len(listed)))
    return [each for at, each in enumerate(alternatives) if at not in others]


def _check_constants(rules: RuleTable) -> None:
    kinds: dict[Symbol, Symbol] = {}
    for rule, alternatives in rules.items():
        for symbol in (each.symbol for each in alternatives if each.symbol and each.symbol.valued):
            if values_of(kinds.setdefault(symbol, symbol)) != values_of(symbol):
                raise RuleError(
                    rule,
                    f"gives the constant {symbol.name!r} a second terminal; give each kind a name of its own "
                    "with '-> name', or join the terminals in one",
                )
