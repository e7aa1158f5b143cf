"""Taking symbols out of a grammar, and dropping what is then of no use."""

from collections.abc import Collection, Iterable

from mgp_logic.errors import InputError
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import Syntax, productive, reachable
from mgp_logic.terms.term import Symbol


def reached_from(start: str, productions: Iterable[Production]) -> tuple[Production, ...]:
    """The productions of the sorts that the start reaches, sort by sort."""
    by_sort: dict[str, list[Production]] = {}
    for each in productions:
        by_sort.setdefault(each.sort, []).append(each)
    reached = []
    for sort in reachable(start, by_sort):
        reached += by_sort[sort]
    return tuple(reached)


def without_symbols(
    syntax: Syntax, productions: Iterable[Production], gone: Collection[Symbol], name: str
) -> tuple[Syntax, list[Production]]:
    """The grammar less these symbols, and less whatever needs them. Messages call it `name`."""
    rules = {}
    for rule, alternatives in syntax.rules.items():
        rules[rule] = tuple(each for each in alternatives if each.symbol not in gone)
    finite = productive((rule, each.children) for rule in rules for each in rules[rule])
    if syntax.start not in finite:
        raise InputError(f"{name} has no tree; keep a leaf")
    for rule, alternatives in rules.items():
        rules[rule] = tuple(each for each in alternatives if finite.issuperset(each.children))
    reached = {rule: rules[rule] for rule in reachable(syntax.start, rules)}
    left = [each for each in productions if each.symbol not in gone and finite.issuperset(each.children)]
    return syntax._replace(rules=reached), left
