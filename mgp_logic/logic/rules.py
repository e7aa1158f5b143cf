"""Rule files: macros, rewrites and inference rules, which become primitives that grammars can name."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, UnexpectedInput

from mgp_logic.errors import InputError, located, unknown
from mgp_logic.files import SHIPPED, read_text
from mgp_logic.logic.formulas import (
    ASSOCIATIVE,
    CONNECTIVES,
    CONSTANTS,
    FORMULA_GRAMMAR,
    FormulaBuilder,
    atoms_of,
)
from mgp_logic.logic.holes import ANY_FUNCTION, HOLES, LEAF_MARK, Kind, is_variable
from mgp_logic.logic.polish import Words
from mgp_logic.logic.soundness import check_equivalent, check_follows
from mgp_logic.terms.term import Term

MAX_MEGABYTES = 0.1
MAX_RULES = 1000
MAX_RULE_SIZE = 200
MAX_VARIABLES = 12
MAX_NESTING = 32
_STATEMENT = r"""
?statement: (macro | rewrite | inference) ";"?
macro: NAME ("(" (NAME ("," NAME)*)? ")")? "=" operator
operator: (NAME | QUOTED) ("(" (operator ("," operator)*)? ")")?
rewrite: NAME ":" formula (SOUND | BOTH_WAYS | UNCHECKED) formula
inference: NAME ":" (formula ("," formula)*)? ("|-" | "⊢") formula
%extend operand: (NAME | QUOTED) "(" ")" -> leaf
    | QUOTED "(" formula ("," formula)* ")" -> function
    | NUMBER -> number
NUMBER: /-?\d+(\.\d*)?([eE][+-]?\d+)?/
SOUND: "=>" | "⇒"
BOTH_WAYS: "<=>" | "⇔"
UNCHECKED: "~>"
%ignore /\s+/
%ignore /(#|\/\/).*/
"""
_HEAD = re.compile(r"\S|\s*\w+\s*(:|(\([\w\s,]*\))?\s*=(?!>))")
# A rule that is checked, as its name and the rest. Only its formulas are Boolean.
_CHECKED = re.compile(r"(\s*\w+\s*:)((?!.*~>).*)", re.DOTALL)
_MAY_BE_POLISH = re.compile(r"\b([A-Z]\w|[OV]\b)")
_FORMS = (
    "write 'name: A & A => A', 'name: A, A -> B |- B', 'name: X ~> add(X, leaf1)' or "
    "'name(x, y) = subs(top(x), y)'"
)


class Macro(NamedTuple):
    """An operator with holes. The parameters are leaves of the body."""

    name: str
    parameters: tuple[str, ...]
    body: Term


class Rewrite(NamedTuple):
    """A pattern and what takes its place. A sound one is Boolean, and its sides are equivalent."""

    name: str
    left: Term
    right: Term
    sound: bool = True


class Inference(NamedTuple):
    name: str
    premises: tuple[Term, ...]
    conclusion: Term


Rule = Macro | Rewrite | Inference


@dataclass(frozen=True, repr=False)
class Rules:
    """What some rule files define. `Rules()` is empty.

    >>> Rules.from_text("twice: ~~A => A\\ngraft(site, donor) = subs(top(donor), site)")
    <Rules: graft twice>
    """

    macros: tuple[Macro, ...] = ()
    rewrites: tuple[Rewrite, ...] = ()
    inferences: tuple[Inference, ...] = ()
    texts: tuple[str, ...] = ()  # a text per file, from which `load` makes these rules again
    functions: tuple[Callable[..., Any], ...] = ()  # primitives in Python

    @staticmethod
    def load(*sources: Any) -> "Rules":
        """Merge shipped files' names, paths, texts that have a line end, `Rules`, Python primitives, and lists."""
        merged = Rules()
        for source in sources:
            if isinstance(source, Rules):
                merged += source
            elif isinstance(source, list | tuple):
                merged += Rules.load(*source)
            elif isinstance(source, str) and "\n" in source:
                merged += Rules.from_text(source)
            elif isinstance(source, str) and source in _shipped():
                merged += Rules.from_text(_shipped()[source], source)
            elif isinstance(source, str) and source == Path(source).stem and not os.path.exists(source):
                raise InputError(f"{unknown('rule file', source, _shipped())} (or give a file's path)")
            elif isinstance(source, str | os.PathLike):
                merged += Rules.from_text(read_text(source, MAX_MEGABYTES), str(source))
            elif callable(source):
                merged += Rules(functions=(source,))
            elif source is not None:
                raise InputError(f"rules are a file's name or path, or Rules, not {source!r}")
        return merged

    @staticmethod
    @functools.lru_cache(64)
    def from_text(text: str, name: str = "rules") -> "Rules":
        """Read and check rules. `name` only serves error messages."""
        if len(text) > MAX_MEGABYTES * 1e6:
            raise InputError(f"it is larger than the limit of {MAX_MEGABYTES:g} MB", name)
        if not text.endswith("\n"):
            text += "\n"
        found: dict[str, tuple[Rule, int]] = {}
        for line, statement in _statements(text):
            for rule in _located(_read, statement, name, line):
                if rule.name in found:
                    first = found[rule.name][1]
                    raise InputError(f"{rule.name!r} is defined on line {first} too; rename one", name, line)
                found[rule.name] = rule, line
            if len(found) > MAX_RULES:
                raise InputError(f"it has more than the limit of {MAX_RULES:,} rules", name, line)
        # The tests check the shipped files, which spares every run the SAT solver.
        if text not in _shipped().values():
            for rule, line in found.values():
                _located(check, rule, name, line)
        with located(name):
            return _gathered((rule for rule, _ in found.values()), (text,))

    def __iter__(self) -> Iterator[Rule]:
        return iter((*self.macros, *self.rewrites, *self.inferences))

    def __add__(self, other: "Rules") -> "Rules":
        rules = {rule.name: rule for rule in self}
        for rule in other:
            if rules.setdefault(rule.name, rule) != rule:
                raise InputError(f"two rule files define {rule.name!r} differently; rename one")
        merged = _gathered(rules.values(), tuple(dict.fromkeys(self.texts + other.texts)))
        return replace(merged, functions=tuple(dict.fromkeys(self.functions + other.functions)))

    def __repr__(self) -> str:
        return f"<Rules: {' '.join(rule.name for rule in self) or 'none'}>"


def check(rule: Rule) -> None:
    """Refuse an unsound rule, with a counterexample."""
    if isinstance(rule, Inference):
        check_follows(rule.name, rule.premises, rule.conclusion)
    elif isinstance(rule, Rewrite) and rule.sound:
        check_equivalent(rule.name, rule.left, rule.right)


def _check_nesting(macros: list[Macro]) -> None:
    """Peel off, level by level, the macros that use no others."""
    uses = {
        name: {part.name for part in body.subterms()}.difference(parameters)
        for name, parameters, body in macros
    }
    for _ in range(MAX_NESTING):
        uses = {name: used for name, used in uses.items() if not uses.keys().isdisjoint(used)}
    for name in uses:
        raise InputError(
            f"the macro {name!r} leads to one that is defined in terms of itself, or nests over {MAX_NESTING} "
            "deep; write it out"
        )


def _gathered(rules: Iterable[Rule], texts: tuple[str, ...]) -> Rules:
    listed = list(rules)
    _check_nesting([rule for rule in listed if isinstance(rule, Macro)])
    return Rules(
        tuple(rule for rule in listed if isinstance(rule, Macro)),
        tuple(rule for rule in listed if isinstance(rule, Rewrite)),
        tuple(rule for rule in listed if isinstance(rule, Inference)),
        texts,
    )


@functools.cache
def _shipped() -> dict[str, str]:
    return {path.stem: read_text(path, MAX_MEGABYTES) for path in sorted(SHIPPED.glob("*.rules"))}


def _located(step: Any, argument: Any, file: str, line: int) -> Any:
    with located(file, line):
        return step(argument)


def _statements(text: str) -> list[tuple[int, str]]:
    """Each statement with its first line. An indented line that starts no rule goes on with the last."""
    statements: list[tuple[int, str]] = []
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip() or line.lstrip().startswith(("#", "//")):
            continue
        if statements and not _HEAD.match(line):
            statements[-1] = statements[-1][0], f"{statements[-1][1]}\n{line}"
        else:
            statements.append((number, line))
    return statements


class _RuleBuilder(FormulaBuilder):
    def operator(self, parts: list[Any]) -> Term:
        return Term(json.loads(parts[0]) if parts[0].type == "QUOTED" else str(parts[0]), parts[1:])

    def call(self, parts: list[Any]) -> Term:
        arity = CONNECTIVES.get(parts[0].lower())
        given = len(parts) - 1
        is_connective = arity == given or (parts[0].lower() in ASSOCIATIVE and given > 2)
        if is_connective:
            return super().call(parts)
        return Term(str(parts[0]), parts[1:])

    def function(self, parts: list[Any]) -> Term:
        return Term(json.loads(parts[0]), parts[1:])

    def leaf(self, parts: list[Any]) -> Term:
        return Term((json.loads(parts[0]) if parts[0].type == "QUOTED" else str(parts[0])) + LEAF_MARK)

    def number(self, parts: list[Any]) -> Term:
        return Term("constant", (), float(parts[0]))

    def macro(self, parts: list[Any]) -> list[Rule]:
        name = str(parts[0])
        parameters = tuple(map(str, parts[1:-1]))
        body = parts[-1]
        if len(set(parameters)) < len(parameters):
            raise InputError(f"{name} has two parameters of one name; rename one")
        called = [term.name for term in body.subterms() if term.children and term.name in parameters]
        if called:
            raise InputError(f"{name} gives arguments to its parameter {called[0]}; rename the parameter")
        return [Macro(name, parameters, body)]

    def rewrite(self, parts: list[Any]) -> list[Rule]:
        name = str(parts[0])
        left = parts[1]
        arrow = parts[2].type
        right = parts[3]
        _check_size(name, [left, right])
        if arrow != "UNCHECKED":
            _check_boolean([left, right])
        drawn = HOLES if arrow == "UNCHECKED" else {}
        unbound = [atom for atom in _variables(right) if atom not in (*_variables(left), *drawn)]
        if unbound:
            holes = ", or use a hole such as leaf1" if drawn else ""
            if unbound[0].isidentifier():
                leaf = unbound[0]
            else:
                leaf = json.dumps(unbound[0], ensure_ascii=False)
            fix = f"remove it, swap the sides{holes}, or write a leaf of the target as {leaf}{LEAF_MARK}"
            raise InputError(f"{name} has {unbound[0]} only on its right; {fix}")
        for part in left.subterms():
            if drawn and (part.name == ANY_FUNCTION or HOLES.get(part.name, Kind.LEAF) != Kind.LEAF):
                raise InputError(
                    f"{name} has the hole {part.name} on its left; use a variable or leaf1 there"
                )
        rules: list[Rule] = [Rewrite(name, left, right, arrow != "UNCHECKED")]
        if arrow == "BOTH_WAYS" and len(atoms_of(left)) == len(atoms_of(right)):
            rules.append(Rewrite(f"{name}_back", right, left))
        return rules

    def inference(self, parts: list[Any]) -> list[Rule]:
        _check_size(parts[0], parts[1:])
        _check_boolean(parts[1:])
        return [Inference(str(parts[0]), tuple(parts[1:-1]), parts[-1])]


def _variables(*sides: Term) -> list[str]:
    return list(dict.fromkeys(part.name for side in sides for part in side.subterms() if is_variable(part)))


def _check_boolean(formulas: list[Term]) -> None:
    """Only formulas over the connectives can be checked."""
    for part in (part for formula in formulas for part in formula.subterms()):
        arity = CONNECTIVES.get(part.name.lower(), len(part.children) if part.name in CONSTANTS else None)
        if arity is None and not is_variable(part):
            fault = unknown("connective", part.name, CONNECTIVES)
            raise InputError(f"{fault} (a rewrite over other symbols cannot be checked, so write it with ~>)")
        if part.children and arity != len(part.children):
            raise InputError(f"{part.name} takes {arity} arguments, not {len(part.children)}")


def rule_text(rule: Rewrite) -> str:
    """The line of a rule file that states an unchecked rewrite."""

    def spell(part: Term) -> list[str | Term]:
        if part.value is not None or is_variable(part):
            return [str(part)]
        if part.children:
            name = part.name
        else:
            name = part.name.removesuffix(LEAF_MARK)
        # A connective's name in another case, or with other arguments, would be read as the connective.
        if name.lower() in CONNECTIVES:
            is_plain = CONNECTIVES.get(name) == len(part.children)
        else:
            is_plain = name.isidentifier()
        arguments = [piece for child in part.children for piece in (", ", child)]
        return [name if is_plain else json.dumps(name, ensure_ascii=False), "(", *arguments[1:], ")"]

    return f"{rule.name}: {rule.left.write(spell)} ~> {rule.right.write(spell)}"


def _check_size(name: str, formulas: list[Term]) -> None:
    if (
        sum(formula.size for formula in formulas) > MAX_RULE_SIZE
        or len(_variables(*formulas)) > MAX_VARIABLES
    ):
        raise InputError(f"{name} has over {MAX_RULE_SIZE} symbols or {MAX_VARIABLES} variables; split it up")


@functools.cache
def _parser() -> Lark:
    return Lark(FORMULA_GRAMMAR + _STATEMENT, start="statement", parser="lalr", transformer=_RuleBuilder())


def _read(statement: str) -> Any:
    """A rule that holds with its words as variables covers their Polish reading too, and so is kept as it is."""
    checked = _CHECKED.fullmatch(re.sub(r"(#|//).*", "", statement))
    if not checked or not _MAY_BE_POLISH.search(checked[2]):
        return _parse(statement)
    with contextlib.suppress(InputError):
        rules = _parse(statement)
        for rule in rules:
            check(rule)
        return rules
    pieces = re.split(r"(<?=>|[⇒⇔;])", checked[2])
    pieces[::2] = map(Words(pieces[::2]).to_infix, pieces[::2])
    return _parse(checked[1] + "".join(pieces))


def _parse(statement: str) -> Any:
    try:
        return _parser().parse(statement)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        at = error.pos_in_stream or 0
        if ended:
            fault = "it ends too soon"
        else:
            fault = f"{statement[at : at + 12]!r} is unexpected"
        raise InputError(f"cannot read {statement.strip()[:80]!r}: {fault}; {_FORMS}") from None
