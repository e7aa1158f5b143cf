"""Refusing, before Lark compiles them, the rules that would take it too long or that hide an arity."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from lark import Tree
from lark.grammar import NonTerminal

MAX_VARIANTS = 512
MAX_ALTERNATIVES = 20_000
MAX_PRODUCTIONS = 200_000
MAX_REPEATS = 32
MAX_TERMINAL_PARTS = 20_000
MAX_TEMPLATE_DEPTH = 4


class RuleError(Exception):
    """A fault in one rule or terminal, to which the loader adds the file and line."""

    def __init__(self, rule: str, complaint: str):
        self.rule = rule
        self.complaint = complaint


def _variants(rule: str, tree: Any) -> int:
    """How many plain alternatives Lark makes of this part of a rule."""
    if not isinstance(tree, Tree):
        return 1
    counts = [_variants(rule, child) for child in tree.children]
    if tree.data == "expansions":
        return sum(counts)
    parts: list[Any] = tree.children
    if tree.data == "maybe" or (tree.data == "expr" and parts[1] == "?"):
        count = counts[0] + 1
    elif tree.data != "expr":
        count = math.prod(counts)
    elif parts[1] == "~" and int(parts[-1]) <= MAX_REPEATS:
        count = sum(counts[0] ** n for n in range(max(0, int(parts[2])), int(parts[-1]) + 1))
    else:
        raise RuleError(
            rule,
            f"repeats with {parts[1]}, which hides how many children a primitive has; "
            'write each arity out, as in: "f" "(" op "," op ")" -> f',
        )
    if count > MAX_VARIANTS:
        raise RuleError(
            rule, f"has optional parts that combine in over {MAX_VARIANTS} ways; write out the ones you need"
        )
    return count


def _expanded(rule: str, definitions: Mapping[str, tuple[Any, Any]], path: tuple[str, ...]) -> int:
    """At most how many alternatives a rule and the templates that it uses come to."""
    parameters, tree = definitions[rule]
    count = _variants(rule, tree)
    for usage in tree.find_data("template_usage"):
        template = usage.children[0].name
        if template in (*path, rule, *parameters) or len(path) >= MAX_TEMPLATE_DEPTH:
            raise RuleError(
                rule, f"uses templates recursively or over {MAX_TEMPLATE_DEPTH} deep; write the rules out"
            )
        count += _expanded(template, definitions, (*path, rule))
        if count > MAX_ALTERNATIVES:
            break
    return count


def check_file(statements: Any) -> None:
    """Check one file's parse tree, before Lark drops some weights and follows the terminals in it."""
    for declaration in statements.find_data("declare"):
        raise RuleError(declaration.children[0].name, "is only declared, so it has no text; define it")
    for extension in statements.find_data("extend"):
        definition = extension.children[0]
        if definition.data == "rule" and definition.children[3].children:
            name = str(definition.children[1])
            raise RuleError(
                name,
                "is extended with a weight, which Lark drops; give the new alternatives a rule of their "
                f"own, as in 'extra.9: ...', and write '%extend {name}: extra'",
            )
    terminals = {}
    for name, *weight, tree in (each.children for each in statements.find_data("term")):
        terminals[str(name)] = tree
        if weight:
            raise RuleError(
                name, f"has a weight, but only rules can; move it to a rule, as in 'heavy.3: {name} -> name'"
            )
    room = MAX_TERMINAL_PARTS
    for name, tree in terminals.items():
        parts = [tree]
        for part in parts:
            below = (terminals.get(getattr(child, "name", ""), child) for child in part.children)
            parts.extend(child for child in below if isinstance(child, Tree))
            if len(parts) > room:
                raise RuleError(name, "contains itself, or too many parts; write a regular expression")
        room -= len(parts)


def check_size(grammar: Any) -> None:
    """Check a grammar that Lark has loaded and not yet compiled."""
    definitions = {name: (parameters, tree) for name, parameters, tree, _ in grammar.rule_defs}
    total = 0
    for name in definitions:
        total += _expanded(name, definitions, ())
        if total > MAX_ALTERNATIVES:
            raise RuleError(name, f"takes the grammar past {MAX_ALTERNATIVES:,} alternatives; use fewer")
    _check_plain_productions(
        {name: tree for name, (parameters, tree) in definitions.items() if not parameters}
    )


def check_production_count(sort: str, total: int) -> None:
    if total > MAX_PRODUCTIONS:
        raise RuleError(sort, f"takes the grammar past {MAX_PRODUCTIONS:,} productions; use fewer sorts")


def _plain_alternatives(tree: Any) -> Iterator[tuple[str | None, list[Any]]]:
    """The alias and the parts of each alternative that has no groups, options or templates."""
    for each in tree.children:
        if each.data == "alias":
            sequence = each.children[0]
            alias = each.children[1].name
        else:
            sequence = each
            alias = None
        if all(part.data == "value" for part in sequence.children):
            parts = [part.children[0] for part in sequence.children]
            if all(getattr(part, "data", "") != "template_usage" for part in parts):
                yield alias, parts


def _check_plain_productions(trees: Mapping[str, Any]) -> None:
    """Count the productions that can be seen already, since compiling a vast grammar takes Lark seconds."""
    numbers: dict[tuple[str, ...], int] = {}
    own: dict[str, list[int]] = {rule: [] for rule in trees}
    passed: dict[str, set[str]] = {rule: set() for rule in trees}
    for rule, tree in trees.items():
        for alias, parts in _plain_alternatives(tree):
            below = [part.name for part in parts if isinstance(part, NonTerminal) and part.name in trees]
            if below and len(parts) == 1 and not alias:
                passed[rule].add(below[0])
            elif alias or len(below) != 1 or len(tree.children) == 1:
                own[rule].append(numbers.setdefault((alias or rule, *below), len(numbers)))
    shapes = list(numbers)
    sorts = ["start"] if "start" in trees else []
    total = 0
    known = set(sorts)
    for sort in sorts:
        reached = [sort]
        seen = {sort}
        for rule in reached:
            reached += passed[rule] - seen
            seen |= passed[rule]
        found = {number for rule in reached for number in own[rule]}
        # A rule that only names another is not a sort of its own.
        if len(trees[sort].children) > 1:
            total += len(found)
        check_production_count(sort, total)
        children = {child for number in found for child in shapes[number][1:]}
        fresh = sorted(children - known)
        sorts += fresh
        known.update(fresh)
