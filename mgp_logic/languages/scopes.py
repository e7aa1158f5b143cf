"""Bound variables. A grammar writes `scope{"x", body}` for a child in which the leaf `x` may occur.

Parsing and printing use the rules as they are written. For kernels, each sort is split by the variables that are in
scope, so every operator that keeps to sorts keeps to scopes without knowing of them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from lark.grammar import Terminal

from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.guards import RuleError
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import Alternative, Scopes, is_synonym, productive
from mgp_logic.terms.term import Symbol, Term

TEMPLATE = "scope"
DEFINITION = "?scope{variable, body}: body"
MAX_SORTS = 1000
_Rules = Mapping[str, Sequence[Alternative]]


def mark_variables(grammar: Any, plain: Callable[[str], str]) -> set[str]:
    """Make Lark put the variable's name into that of each use of the template. Return Lark's names for the template."""
    templates = set()
    for name, parameters, tree, _ in grammar.rule_defs:
        if len(parameters) == 2 and plain(name) == TEMPLATE:
            parts = [getattr(each, "name", None) for each in tree.scan_values(lambda _: True)]
            if parts == [parameters[1]]:
                templates.add(str(name))
    if not templates:
        return templates
    for rule, _, tree, _ in grammar.rule_defs:
        for usage in tree.find_data("template_usage"):
            if usage.children[0].name in templates:
                argument = usage.children[1]
                argument.children = [Terminal(_variable_in(argument, rule))]
    return templates


def _variable_in(argument: Any, rule: str) -> str:
    (part,) = argument.children
    if getattr(part, "data", None) == "literal" and re.fullmatch(r'"\w+"', part.children[0]):
        return str(part.children[0])[1:-1]
    raise RuleError(
        rule, 'must give scope the name of one variable in quotes, and then a rule, as in scope{"x", number}'
    )


def read_scopes(
    rules: _Rules, names: Mapping[str, str], templates: set[str], inputs: Sequence[str]
) -> Scopes:
    """`names` gives Lark's name for each rule, which holds a template's arguments."""
    variables = {}
    for rule in rules:
        template, _, arguments = names[rule].partition("{")
        if template in templates:
            variables[rule] = arguments.partition(",")[0]
    if not variables:
        return {}
    symbols = {each.symbol for own in rules.values() for each in own if each.symbol}
    leaves = {each.name for each in symbols if not (each.arity or each.valued)}.difference(inputs)
    scopes: dict[Symbol, tuple[tuple[str, ...], ...]] = {}
    for rule, alternatives in rules.items():
        if rule != "start" and is_synonym(alternatives):
            continue
        for each in alternatives:
            bound = tuple(_bound_by(child, rules, variables) for child in each.children)
            _check_binder(rule, each, bound, leaves)
            if each.symbol and scopes.setdefault(each.symbol, bound) != bound:
                raise RuleError(
                    rule,
                    f"gives {each.symbol.name} other scopes than it has elsewhere; give one of them another name",
                )
    return {symbol: bound for symbol, bound in scopes.items() if any(bound)}


def _bound_by(rule: str, rules: _Rules, variables: Mapping[str, str]) -> tuple[str, ...]:
    bound = []
    while is_synonym(rules[rule]):
        if rule in variables:
            bound.append(variables[rule])
        (rule,) = rules[rule][0].children
    return tuple(bound)


def _check_binder(rule: str, binder: Alternative, bound: Sequence[Sequence[str]], leaves: set[str]) -> None:
    for variable in (variable for child in bound for variable in child):
        if not binder.symbol:
            raise RuleError(
                rule,
                f"has a scope for {variable!r} that is no primitive's child; name the primitive with '-> name'",
            )
        if variable not in leaves:
            raise RuleError(
                rule,
                f"has a scope for an {unknown('leaf', variable, leaves)} (a variable is a leaf of its own and no "
                f'input, as in: "{variable}" -> {variable})',
            )


def variables_of(scopes: Scopes) -> set[Symbol]:
    return {Symbol(name, 0) for bound in scopes.values() for child in bound for name in child}


def bound_in(scopes: Scopes, symbol: Symbol) -> tuple[tuple[str, ...], ...]:
    """For each child of this symbol, the variables that it binds there."""
    return scopes.get(symbol) or ((),) * symbol.arity


def free_variables(tree: Term, scopes: Scopes) -> set[str]:
    variables = variables_of(scopes)
    if not variables:
        return set()

    def free_in(part: Term, below: list[set[str]]) -> set[str]:
        if part.symbol in variables:
            return {part.name}
        return set().union(*map(set.difference, below, bound_in(scopes, part.symbol)))

    return tree.fold(free_in)


def split_by_scope(
    start: str, productions: Sequence[Production], scopes: Scopes, name: str
) -> dict[Production, Production]:
    """The productions of sorts such as `number[x]`, each with the one that it copies. All have finite trees."""
    variables = variables_of(scopes)
    usable = _usable_variables(productions, scopes)
    by_sort = defaultdict(list)
    for production in productions:
        by_sort[production.sort].append(production)
    places: list[tuple[str, frozenset[str]]] = [(start, frozenset())]
    known = set(places)
    copies = {}
    for sort, scope in places:
        for production in by_sort[sort]:
            if production.symbol in variables and production.symbol.name not in scope:
                continue
            pairs = zip(production.children, bound_in(scopes, production.symbol), strict=True)
            below = [(child, scope.union(bound) & usable[child]) for child, bound in pairs]
            places += [place for place in dict.fromkeys(below) if place not in known]
            known.update(below)
            children = tuple(_sort_name(*place) for place in below)
            copies[production._replace(sort=_sort_name(sort, scope), children=children)] = production
        if len(places) > MAX_SORTS:
            raise InputError(f"its variables combine in over {MAX_SORTS:,} scopes; use fewer variables", name)
    finite = productive((each.sort, each.children) for each in copies)
    if start not in finite:
        raise InputError("every tree has a variable outside its scope; add a leaf that is no variable", name)
    return {copy: original for copy, original in copies.items() if finite.issuperset(copy.children)}


def _sort_name(sort: str, scope: frozenset[str]) -> str:
    if not scope:
        return sort
    return f"{sort}[{' '.join(sorted(scope))}]"


def _usable_variables(productions: Sequence[Production], scopes: Scopes) -> dict[str, set[str]]:
    """For each sort, the variables that its trees can take from outside. Only these tell its scopes apart."""
    variables = variables_of(scopes)
    usable: dict[str, set[str]] = defaultdict(set)
    count = -1
    while count < sum(map(len, usable.values())):
        count = sum(map(len, usable.values()))
        for each in reversed(productions):
            if each.symbol in variables:
                usable[each.sort].add(each.symbol.name)
            for child, bound in zip(each.children, bound_in(scopes, each.symbol), strict=True):
                usable[each.sort] |= usable[child].difference(bound)
    return usable
