"""The templates that a run learned, as rules to read and to save."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from mgp_logic.logic.holes import LEAF_MARK, REWRITE
from mgp_logic.logic.rules import Rewrite, rule_text
from mgp_logic.operators.rule_display import legend_for, own_syntax
from mgp_logic.operators.templates import rule_of
from mgp_logic.problems.problem import Problem

# Any rule may lower the error once by luck.
LEAST_STEPS_SHOWN = 2
MOST_SHOWN = 3
MOST_SAVED = 8
Row = Mapping[str, Any]


class Template(NamedTuple):
    """A rule that a run cut from its own trees.

    Attributes:
        rule: The rule in the problem's own syntax.
        steps: How often it lowered the error on the way to the best tree.
        score: Its score in the library at the end of the run, or 0 if it had left.
        rewrite: The rule as a rule file defines it.
    """

    rule: str
    steps: int
    score: float
    rewrite: Rewrite

    def __repr__(self) -> str:
        return f"<Template {self.rule}; steps: {self.steps}>"


def learned_templates(records: Iterable[Row], ancestors: Iterable[Row], problem: Problem) -> list[Template]:
    """From the records of a library's operators, and the steps that they made. The most useful come first."""
    scores: dict[Rewrite, float] = {}
    for record in records:
        if record["term"].symbol == REWRITE:
            rule = rule_of(record["term"], "")
            scores[rule] = scores.get(rule, 0.0) + (record["score"] or 0.0)
    steps: Counter[Rewrite] = Counter()
    for step in ancestors:
        if step["gain"] > 0 and step["made_by"].symbol == REWRITE:
            steps[rule_of(step["made_by"], "")] += 1
    rules = sorted(dict.fromkeys([*steps, *scores]), key=lambda rule: (-steps[rule], -scores.get(rule, 0.0)))
    return [
        Template(
            own_syntax(rule, problem),
            steps[rule],
            scores.get(rule, 0.0),
            _named(rule),
        )
        for rule in rules
    ]


def _named(rule: Rewrite) -> Rewrite:
    """The name comes from the rule itself, so that the files of several runs can be used together."""
    return rule._replace(name=f"learned_{hashlib.sha256(rule_text(rule).encode()).hexdigest()[:8]}")


def _legend(templates: Sequence[Template], problem: Problem) -> list[str]:
    rules = [each.rewrite for each in templates]
    names = {part.name.removesuffix(LEAF_MARK) for rule in rules for part in rule.right.subterms()}
    constants = [
        f"{name}: a random constant of that kind." for name in problem.language.constants if name in names
    ]
    return legend_for(rules, "the tree, or a subtree, that the rule is applied to") + constants


def summary_lines(templates: Sequence[Template], problem: Problem) -> list[str]:
    """The few that did most, and what their holes mean. There are no lines if none did much."""
    shown = [each for each in templates[:MOST_SHOWN] if each.steps >= LEAST_STEPS_SHOWN]
    if not shown:
        return []
    lines = ["The rules that helped most, and how often each lowered the error on the way:"]
    lines += [f"  {each.rule}   ({each.steps} times)" for each in shown]
    return lines + [f"  {line}" for line in _legend(shown, problem)]


def rule_file(templates: Sequence[Template], problem: Problem) -> str:
    saved = templates[:MOST_SAVED]
    lines = ["# Rules that a run learned. To start another run with them, pass this file as --rules."]
    lines.append(
        "# Each comment shows a rule in the problem's syntax. The line that defines it is in prefix form."
    )
    lines += [f"# {line}" for line in _legend(saved, problem)]
    for each in saved:
        lines += ["", f"# {' '.join(each.rule.splitlines())}"]
        lines.append(f"# Steps in which it lowered the error: {each.steps}.")
        lines.append(rule_text(each.rewrite))
    return "\n".join(lines) + "\n"
