"""A rule as a person reads it: in the syntax of the problem, with a legend for its holes."""

from collections.abc import Sequence

from mgp_logic.languages.leaves import find_leaf
from mgp_logic.logic.holes import ANY_FUNCTION, HOLES, LEAF_MARK, VARIABLES, Kind
from mgp_logic.logic.rules import Rewrite
from mgp_logic.problems.problem import Problem
from mgp_logic.terms.term import Term

_MEANINGS = {
    Kind.LEAF: "a random leaf",
    Kind.UNUSED: "a leaf that the tree does not use yet",
    Kind.PART: "a subtree of the other parent",
    Kind.MATE: "the other parent",
    Kind.FRESH: "a random tree",
    Kind.EITHER: "X half of the time, and otherwise a random leaf",
}


def own_syntax(rule: Rewrite, problem: Problem) -> str:
    holes = [*HOLES, *VARIABLES.values(), *problem.language.constants]
    # No problem can write a random function, so a hole holds its place until the rest is written.
    calls: dict[str, str] = {}

    def own(part: Term, below: list[Term]) -> Term:
        if part.name == ANY_FUNCTION:
            name = f"{ANY_FUNCTION}_{len(calls)}_"
            calls[name] = f"{ANY_FUNCTION}({', '.join(map(write, below))})"
            return Term(name)
        label = part.name.removesuffix(LEAF_MARK)
        if label != part.name:
            leaf = find_leaf(problem.language, label)
        else:
            leaf = None
        if leaf is None:
            return Term(label, below)
        if label in VARIABLES.values():
            # An input called X keeps its brackets, so that it is not taken for the variable.
            holes.append(part.name)
            return part
        return Term(leaf.symbol.name, (), leaf.value)

    def write(term: Term) -> str:
        text = problem.format_pattern(term, [*holes, *calls])
        for name, call in calls.items():
            text = text.replace(name, call)
        return text

    return f"{write(rule.left.fold(own))}  ~>  {write(rule.right.fold(own))}"


def legend_for(rules: Sequence[Rewrite], whole: str = "the subtree at that place") -> list[str]:
    names = dict.fromkeys(
        part.name for rule in rules for side in (rule.left, rule.right) for part in side.subterms()
    )
    meanings = {
        "X": whole,
        ANY_FUNCTION: "a random function, whose places take its arguments in turn",
    }
    meanings |= {name: _MEANINGS[kind] for name, kind in HOLES.items()}
    grouped: dict[str, list[str]] = {}
    for name in filter(meanings.__contains__, names):
        grouped.setdefault(meanings[name], []).append(name)
    return [f"{', '.join(sorted(group))}: {meaning}." for meaning, group in grouped.items()]
