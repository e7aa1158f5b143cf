"""Reading a Lark grammar as a language's syntax. Lark parses it; this gives the rules their meaning."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import lark.load_grammar
from lark import LarkError, UnexpectedInput

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import SHIPPED, read_text
from mgp_logic.languages.alternatives import RuleReader, RuleTable, notation_of, number_aliases
from mgp_logic.languages.checks import check_brackets, check_input_weights, check_printable, check_weights
from mgp_logic.languages.guards import RuleError, check_file, check_size
from mgp_logic.languages.productions import Production
from mgp_logic.languages.scopes import DEFINITION, TEMPLATE, mark_variables, read_scopes
from mgp_logic.languages.syntax import Alternative, Syntax, is_synonym, productive, reachable
from mgp_logic.languages.weights import closures_of

MAX_MEGABYTES = 0.25
MAX_IMPORTS = 32
MAX_WEIGHT = 10**300
# No documented function of Lark gives the rules before they are compiled, so pyproject.toml pins its version.
_LOADER: Any = lark.load_grammar


class Reading(NamedTuple):
    syntax: Syntax
    productions: list[Production]
    unreachable: tuple[str, ...]  # the rules that the start does not reach


def shipped_grammars() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.lark"))


def read_grammar(text: str, source: str) -> Reading:
    """`source` names the text in messages, and its folder is where relative imports are found."""
    if len(text) > MAX_MEGABYTES * 1e6:
        raise InputError(f"it is larger than the limit of {MAX_MEGABYTES:g} MB", source)
    reader = _Reader(text, source)
    try:
        return reader.read()
    except RuleError as error:
        kind = "terminal" if error.rule.isupper() else "rule"
        name = reader.plain(reader.written.get(error.rule, error.rule))
        lead = "%extend" if "%extend" in error.complaint else r"(%\w+)?"
        place = reader.locate(rf"^[ \t]*{lead}[ \t]*[?!]*{re.escape(name)}[ \t]*[.:{{]")
        raise InputError(f"{kind} {name!r} {error.complaint}", *place) from None
    except UnexpectedInput as error:
        context = error.get_context(reader.latest[1]).rstrip()
        hint = ""
        if re.search(r"\.\d*\.\d+\s*:", context):
            hint = " (weights are whole numbers; scale them up)"
        raise InputError(
            f"this is not Lark's syntax{hint}:\n{context}", reader.latest[0], error.line
        ) from None
    except (LarkError, re.error, AssertionError) as error:
        missing = re.match(r"(?:Rule|Terminal|Template) '(\w+)' used but not defined", str(error))
        if missing:
            place = reader.locate(rf'^(?![ \t]*(//|#)).*(?<!["\w]){reader.plain(missing[1])}(?!["\w])')
            if missing[1] == TEMPLATE:
                raise InputError(f"{error}; add the line: {DEFINITION}", *place) from None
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
        self.source = source
        self.text = text
        self.files = {source: text}
        self.latest = source, text
        self.prefixes: list[str] = []
        self.written: dict[str, str] = {}  # Lark's name for each rule of the syntax

    def locate(self, pattern: str) -> tuple[str, int | None]:
        for file, text in self.files.items():
            found = re.search(pattern, text, re.MULTILINE)
            if found:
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
        self.latest = (file, text)
        self.files[file] = text
        # A large file takes long to parse, and most have nothing that this check looks at.
        if re.search(r"%extend|%declare|[A-Z]\w*[^\S\n]*[.:]", text):
            check_file(_LOADER._parse_grammar(text, file))
        return self.latest

    def read(self) -> Reading:
        self._checked(self.source, self.text)
        grammar, _ = _LOADER.load_grammar(self.text, self.source, [self._import], False)
        check_size(grammar)
        defined = [name for name, parameters, _, _ in grammar.rule_defs if not parameters]
        if "start" not in defined:
            if self.prefixes and defined:
                first = defined[-1]
            else:
                first = next(iter(defined), "op")
            raise InputError(f"it has no start rule; add one, as in '?start: {first}'", self.source)
        for name, _, _, options in grammar.rule_defs:
            if not 0 <= (options.priority or 0) <= MAX_WEIGHT:
                raise RuleError(name, "has a negative or vast weight; use 0 for what is never to be drawn")
        number_aliases(grammar)
        templates = mark_variables(grammar, self.plain)
        terminals, compiled, ignored = grammar.compile(["start"], set())
        patterns = {terminal.name: terminal.pattern for terminal in terminals}
        blanks = [patterns[name].to_regexp() for name in ignored]
        if any(re.fullmatch(each, "") for each in blanks):
            raise InputError("%ignore matches empty text; write + in place of *", self.source)
        rule_reader = RuleReader(patterns, self.plain)
        rules, inputs = rule_reader.rules(compiled)
        self.written = {saved: name for name, saved in rule_reader.names.items()}
        used = {rule: rules[rule] for rule in reachable("start", rules)}
        finite = productive((rule, each.children) for rule in used for each in used[rule])
        endless = [rule for rule in used if rule not in finite]
        if endless:
            culprit = next((rule for rule in endless if rule in rules[rule][0].children), endless[-1])
            raise RuleError(culprit, "has no finite tree; give it an alternative without children")
        notations = tuple(notation_of(patterns[name]) for name in ignored)
        spaced = any(re.fullmatch(each, " ") for each in blanks)
        scopes = read_scopes(used, self.written, templates, inputs)
        syntax = Syntax(*_merge_synonyms(used), notations, spaced, inputs, scopes=scopes)
        closures = closures_of(syntax)
        check_printable(syntax)
        check_brackets(closures, rule_reader.doubtful)
        check_input_weights(closures)
        check_weights(used, rule_reader.priorities, closures)
        scales = {each: scale for closure in closures for each, scale in closure.productions().items()}
        scaled = {each.unweighted: scale for each, scale in scales.items() if scale != 1}
        syntax = syntax._replace(scales=scaled)
        unused = (name for name in defined if rule_reader.names.get(name) not in used)
        return Reading(syntax, list(scales), tuple(map(self.plain, unused)))


def _merge_synonyms(rules: RuleTable) -> tuple[str, dict[str, tuple[Alternative, ...]]]:
    """A rule that only names another, as `start: op` does, is not a sort of its own."""

    def meaning(rule: str) -> str:
        while is_synonym(rules[rule]) and rules[rule][0].weight:
            (rule,) = rules[rule][0].children
        return rule

    meanings = {rule: meaning(rule) for rule in rules}

    def renamed(alternative: Alternative) -> Alternative:
        pieces = (meanings[piece] if isinstance(piece, str) else piece for piece in alternative.pieces)
        return alternative._replace(pieces=tuple(pieces))

    merged = {rule: tuple(map(renamed, rules[rule])) for rule in rules if meanings[rule] == rule}
    return meanings["start"], merged
