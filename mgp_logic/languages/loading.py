"""Reading a Lark grammar as a language's syntax. Lark parses it; this gives the rules their meaning."""

import re
from pathlib import Path
from typing import Any

import lark.load_grammar
from lark import LarkError, UnexpectedInput
from lark.grammar import Rule
from lark.lexer import Pattern, PatternStr

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import SHIPPED, read_text
from mgp_logic.languages.guards import RuleError, check_file, check_size
from mgp_logic.languages.printing import check_printable
from mgp_logic.languages.syntax import (
    ANY_NAME,
    ANY_NUMBER,
    CONSTANT,
    INPUT,
    Alternative,
    Syntax,
    Word,
    literal,
    productive,
    reachable,
    regular,
)
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Symbol

MAX_MEGABYTES = 0.25
MAX_IMPORTS = 32
MAX_WEIGHT = 10**300
_LOADER: Any = lark.load_grammar  # semi-internal, and without types
Rules = dict[str, list[Alternative]]


def shipped_grammars() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.lark"))


def read_syntax(text: str, source: str) -> tuple[Syntax, tuple[str, ...]]:
    """A grammar's syntax, and the names of the rules that its start does not reach."""
    if len(text) > MAX_MEGABYTES * 1e6:
        raise InputError(f"it is larger than the limit of {MAX_MEGABYTES:g} MB", source)
    reader = _Reader(text, source)
    try:
        return reader.read()
    except RuleError as error:
        kind = "terminal" if error.rule.isupper() else "rule"
        name = reader.plain(error.rule)
        lead = "%extend" if "%extend" in error.complaint else r"(%\w+)?"
        place = reader.locate(rf"^[ \t]*{lead}[ \t]*[?!]*{re.escape(name)}[ \t]*[.:{{]")
        raise InputError(f"{kind} {name!r} {error.complaint}", *place) from None
    except UnexpectedInput as error:
        context = error.get_context(reader.latest[1]).rstrip()
        hint = " (weights are whole numbers; scale them up)" if re.search(r"\.\d*\.\d+\s*:", context) else ""
        raise InputError(
            f"this is not Lark's syntax{hint}:\n{context}", reader.latest[0], error.line
        ) from None
    except (LarkError, re.error, AssertionError) as error:
        if missing := re.match(r"(?:Rule|Terminal|Template) '(\w+)' used but not defined", str(error)):
            place = reader.locate(rf'^(?![ \t]*(//|#)).*(?<!["\w]){reader.plain(missing[1])}(?!["\w])')
            raise InputError(f"{error}; define it, or put quotes round it if it is text", *place) from None
        raise InputError(f"Lark cannot load it: {str(error).strip()}", source) from None
    except RecursionError:
        raise InputError("its brackets nest too deeply; split the rule that has them", source) from None
    except FileNotFoundError as error:
        wanted = unknown("grammar", Path(error.filename).stem, shipped_grammars())
        raise InputError(
            f"it imports an {wanted} (a file beside it takes a dot: %import .name.rule)", source
        ) from None


class _Reader:
    def __init__(self, text: str, source: str):
        self.source, self.text = source, text
        self.files = {source: text}
        self.latest = source, text
        self.prefixes: list[str] = []
        self.patterns: dict[str, Pattern] = {}

    def locate(self, pattern: str) -> tuple[str, int | None]:
        for file, text in self.files.items():
            if found := re.search(pattern, text, re.MULTILINE):
                return file, text.count("\n", 0, found.start()) + 1
        return self.source, None

    def plain(self, name: str) -> str:
        """A name without what imports and templates add to it."""
        name = name.partition("{")[0]
        if self.prefixes:
            return re.sub(rf"^(_?)(?:(?:{'|'.join(map(re.escape, self.prefixes))})__)+", r"\1", name)
        return str(name)

    def _import(self, folder: Any, file: str) -> tuple[str, str]:
        self.prefixes.append("__".join(Path(file).with_suffix("").parts))
        if len(self.prefixes) > MAX_IMPORTS:
            raise InputError(
                f"its imports of {file} go round in a circle, or number over {MAX_IMPORTS}; remove one",
                self.source,
            )
        for path in (Path(folder if isinstance(folder, str) else SHIPPED, file), SHIPPED / file):
            if path.is_file():
                return self._checked(str(path), read_text(path, MAX_MEGABYTES))
        raise FileNotFoundError(file)  # Lark goes on to its own grammars

    def _checked(self, file: str, text: str) -> tuple[str, str]:
        self.latest, self.files[file] = (file, text), text
        check_file(_LOADER._parse_grammar(text, file))
        return self.latest

    def read(self) -> tuple[Syntax, tuple[str, ...]]:
        self._checked(self.source, self.text)
        grammar, _ = _LOADER.load_grammar(self.text, self.source, [self._import], False)
        check_size(grammar)
        defined = [name for name, parameters, _, _ in grammar.rule_defs if not parameters]
        if "start" not in defined:
            first = defined[-1] if self.prefixes and defined else next(iter(defined), "op")
            raise InputError(f"it has no start rule; add one, as in '?start: {first}'", self.source)
        for name, _, _, options in grammar.rule_defs:
            if not 0 <= (options.priority or 0) <= MAX_WEIGHT:
                raise RuleError(name, "has a negative or vast weight; use 0 for what is never to be drawn")
        terminals, compiled, ignored = grammar.compile(["start"], set())
        self.patterns = {terminal.name: terminal.pattern for terminal in terminals}
        for name in ignored:
            if re.fullmatch(self.patterns[name].to_regexp(), ""):
                raise InputError("%ignore matches empty text; write + in place of *", self.source)
        rules, inputs = self._rules(compiled)
        used = reachable("start", rules)
        finite = productive((rule, each.children) for rule in used for each in rules[rule])
        if endless := [rule for rule in used if rule not in finite]:
            culprit = next((rule for rule in endless if rule in rules[rule][0].children), endless[-1])
            raise RuleError(culprit, "has no finite tree; give it an alternative without children")
        start, kept = _merge_synonyms({rule: rules[rule] for rule in used})
        spaced = any(re.fullmatch(self.patterns[name].to_regexp(), " ") for name in ignored)
        notations = tuple(_notation(self.patterns[name]) for name in ignored)
        syntax = Syntax(start, kept, notations, spaced, inputs)
        check_printable(syntax)
        return syntax, tuple(self.plain(name) for name in defined if name not in used)

    def _rules(self, compiled: list[Rule]) -> tuple[Rules, tuple[str, ...]]:
        grouped: dict[str, list[Rule]] = {}
        for rule in compiled:
            grouped.setdefault(str(rule.origin.name), []).append(rule)
        # Inlined rules and a template's instances get names under which they can be saved.
        names = {
            name: f"{name.partition('{')[0].lstrip('_')}_{number}_" if re.search("^_|{", name) else name
            for number, name in enumerate(grouped)
        }
        priorities = {names[name]: group[0].options.priority for name, group in grouped.items()}
        rules: Rules = {}
        for name, group in grouped.items():
            made = [self._alternative(rule, names, len(group) == 1) for rule in group]
            self._check_spellings(name, group, made)
            for number, each in enumerate(made):
                if not each.symbol and len(each.pieces) == 1 and priorities[each.children[0]] is not None:
                    made[number] = each._replace(weight=float(priorities[each.children[0]] or 0))
            rules[names[name]] = made
        return _name_inputs(rules)

    def _alternative(self, rule: Rule, names: dict[str, str], alone: bool) -> Alternative:
        origin = str(rule.origin.name)
        name = self.plain(rule.alias or origin)
        if not rule.expansion:
            raise RuleError(origin, "can be empty, which cannot be printed; give each alternative some text")
        if name in (INPUT.name, CONSTANT.name) and all(part.is_term for part in rule.expansion):
            return self._placeholder(rule, name)
        pieces = tuple(
            self._word(origin, part) if part.is_term else names[part.name] for part in rule.expansion
        )
        arity = sum(isinstance(piece, str) for piece in pieces)
        if not rule.alias and arity == 1:
            text = "".join(piece.text for piece in pieces if isinstance(piece, Word))
            wraps = isinstance(pieces[0], Word) and isinstance(pieces[-1], Word)
            dropped = rule.options.expand1 or origin.startswith("_")
            if len(pieces) == 1 or (origin == "start" and alone):
                return Alternative(None, pieces)
            if wraps and re.fullmatch(r"\W+" if dropped else r"[][(){}<>\s]+", text):
                return Alternative(None, pieces)
            if dropped:
                raise RuleError(
                    origin, f"would drop {text!r} from the tree; name its primitive with '-> name'"
                )
        kept = [part.name for part in rule.expansion if not getattr(part, "filter_out", False)]
        if not rule.alias and not arity and rule.options.expand1 and len(kept) == 1:
            raise RuleError(
                origin, f"hides a primitive in the terminal {self.plain(kept[0])}; name it with '-> name'"
            )
        if origin.startswith("_"):
            raise RuleError(
                origin, "is inlined, which hides a primitive's children; write it out where it is used"
            )
        return Alternative(Symbol(name, arity), pieces)

    def _word(self, rule: str, terminal: Any) -> Word:
        pattern = self.patterns[terminal.name]
        if isinstance(pattern, PatternStr):
            return literal(pattern.value, "".join(sorted(pattern.flags)))
        expression = pattern.to_regexp()
        if blanks := [c for c in " \n\t" if re.fullmatch(expression, c) and not re.match(expression, "a")]:
            return Word(blanks[0], _notation(pattern))
        shown = pattern.raw if terminal.name.startswith("__") else self.plain(terminal.name)
        raise RuleError(
            rule,
            f"uses {shown}, which stands for several texts and so hides primitives; write an alternative for "
            'each, as in: "up1" "(" op ")" -> up1. Only `input` and `constant` take a pattern',
        )

    def _placeholder(self, rule: Rule, name: str) -> Alternative:
        pattern = self.patterns[rule.expansion[0].name]
        is_text = isinstance(pattern, PatternStr)
        if len(rule.expansion) > 1:
            raise RuleError(
                rule.origin.name, f"writes the placeholder {name} in several parts; use one terminal"
            )
        if name == INPUT.name:
            return Alternative(
                INPUT, (literal(pattern.value) if is_text and pattern.value != name else ANY_NAME,)
            )
        if pattern.value != name and not all(re.fullmatch(pattern.to_regexp(), n) for n in ("-0.5", "1e-05")):
            raise RuleError(
                rule.origin.name,
                "cannot write every constant, such as -0.5; %import common.SIGNED_NUMBER, and use that",
            )
        return Alternative(CONSTANT, (ANY_NUMBER,))

    def _check_spellings(self, name: str, group: list[Rule], made: list[Alternative]) -> None:
        """Alternatives with different words count as spellings only where that is plainly meant."""
        texts: dict[Symbol, set[str]] = {}
        for rule, each in zip(group, made, strict=True):
            if each.symbol and each.symbol not in (INPUT, CONSTANT):
                parts = zip(rule.expansion, each.pieces, strict=True)
                text = "".join(
                    piece.text
                    for part, piece in parts
                    if isinstance(piece, Word) and not (rule.alias and getattr(part, "filter_out", True))
                )
                texts.setdefault(each.symbol, set()).add(re.sub(r"[][(){},;\s]", "", text))
        for symbol, spelt in texts.items():
            if len(spelt - {""}) > 1 and symbol.name not in spelt:
                first, second, *_ = sorted(spelt - {""})
                raise RuleError(
                    name,
                    f"makes {first!r} and {second!r} one primitive, {symbol.name!r}; give each its own "
                    "alternative and '-> name', with the same name if they are spellings of one",
                )


def _notation(pattern: Pattern) -> str:
    flags = "".join(sorted(pattern.flags))
    is_text = isinstance(pattern, PatternStr)
    return literal(pattern.value, flags).notation if is_text else regular(pattern.value, flags)


def _name_inputs(rules: Rules) -> tuple[Rules, tuple[str, ...]]:
    """An `input` that is written as fixed text is the input of that name."""
    symbols = {each.symbol for rule in rules.values() for each in rule}
    taken = {symbol.name for symbol in symbols if symbol and not symbol.arity and not symbol.valued}
    inputs: dict[str, None] = {}
    for rule, alternatives in rules.items():
        for number, each in enumerate(alternatives):
            if each.symbol == INPUT and isinstance(word := each.pieces[0], Word) and word != ANY_NAME:
                try:
                    leaf = leaf_name(input_name(word.text), taken)
                except ValueError:
                    raise RuleError(rule, f"has the input {word.text}; close its quotes") from None
                inputs[leaf] = None
                alternatives[number] = each._replace(symbol=Symbol(leaf, 0))
    return rules, tuple(inputs)


def _merge_synonyms(rules: Rules) -> tuple[str, dict[str, tuple[Alternative, ...]]]:
    """A rule that only names another, as `start: op` does, is not a sort of its own."""

    def meaning(rule: str) -> str:
        while len(rules[rule]) == 1 and not (only := rules[rule][0]).symbol:
            if len(only.pieces) > 1 or not only.weight:
                break
            rule = only.children[0]
        return rule

    meanings = {rule: meaning(rule) for rule in rules}
    merged = {
        rule: tuple(
            each._replace(pieces=tuple(meanings[p] if isinstance(p, str) else p for p in each.pieces))
            for each in alternatives
        )
        for rule, alternatives in rules.items()
        if meanings[rule] == rule
    }
    return meanings["start"], merged
