"""How a run's best trees came about, and what each operator did for them."""

import functools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from mgp_logic.evolution.explanation.ancestry import Pedigree
from mgp_logic.evolution.explanation.operator_records import OperatorFormatter
from mgp_logic.presentation.numbers import number
from mgp_logic.problems.problem import Answer, Problem
from mgp_logic.terms.term import Term

if TYPE_CHECKING:
    import pandas as pd

Row = dict[str, Any]
FIRST = "(first ancestor)"
FORGOTTEN = "(forgotten steps)"
FINISHING = "(finishing)"
_WORDS = {
    FIRST: "A random or seeded tree, or the oldest that is on record.",
    FORGOTTEN: "Steps of a long run that changed the fitness least, which were not kept.",
    FINISHING: "What the problem does to a tree after the search, such as simplifying it or fitting its constants.",
}
_NAMES = ("output", "population", "operator", "words")
_AMOUNTS = ("steps", "improvements", "gain", "growth")
_STEP_COLUMNS = ("generation", "error", "fitness", "size", "gain", "growth", "skipped", "formula", "term")
_MOST_PRINTED = 5
_LARGEST_WRITTEN = 2000


class Explanation:
    """The line of ancestors of each best tree. `print` gives a summary, and a notebook shows it.

    Of a child's two parents, the line follows the one whose tree was changed, and not the one that gave a graft.

    Attributes:
        steps: The rows of `ancestry`, as dictionaries, less their formulas.
    """

    def __init__(self, steps: list[Row], problems: Mapping[str, Problem], has_several: bool):
        self.steps = steps
        self._problems = problems
        self._has_several = has_several

    @functools.cached_property
    def ancestry(self) -> "pd.DataFrame":
        """A row per ancestor, from the first to the best tree.

        It has the `generation`, and the `operator` that made it with its `population` and plain `words`; the tree's
        `error`, `fitness`, `size`, `formula` and `term`; and the fall in error (`gain`) and the rise in size (`growth`)
        from its parent. In a long run, `skipped` counts the forgotten steps just before it.
        """
        import pandas as pd

        return pd.DataFrame(
            [row | {"formula": self.formula(row)} for row in self.steps], columns=[*_NAMES, *_STEP_COLUMNS]
        )

    @functools.cached_property
    def contributions(self) -> "pd.DataFrame":
        """A row per operator in the line, the most useful first.

        It has the operator's `steps`, how many were `improvements`, and their total `gain` and `growth`. The gains
        add up to the first ancestor's error less the best tree's.
        """
        import pandas as pd

        return pd.DataFrame(self.totals, columns=[*_NAMES, *_AMOUNTS])

    @functools.cached_property
    def totals(self) -> list[Row]:
        """The rows of `contributions`, as dictionaries."""
        totals: dict[tuple[str, str, str], Row] = {}

        def add(row: Row, steps: int, improvements: int, gain: float, growth: int) -> None:
            names = {name: row[name] for name in _NAMES}
            total = totals.setdefault((row["output"], row["population"], row["meaning"]), names)
            amounts = steps, improvements, gain if math.isfinite(gain) else 0.0, growth
            for name, amount in zip(_AMOUNTS, amounts, strict=True):
                total[name] = total.get(name, 0) + amount

        for before, row in zip(self.steps, self.steps[1:], strict=False):
            if before["output"] == row["output"]:
                add(row, 1, row["gain"] > 0, row["gain"], row["growth"])
                if row["skipped"]:
                    gain = before["error"] - row["error"] - row["gain"]
                    growth = row["size"] - before["size"]
                    add(row | _named(FORGOTTEN), row["skipped"], 0, gain, growth - row["growth"])
        outputs = list(self._problems)
        return sorted(
            totals.values(), key=lambda row: (outputs.index(row["output"]), -row["gain"], row["growth"])
        )

    def formula(self, step: Row) -> str:
        """The text of a step's tree."""
        term = step["term"]
        if term.size <= _LARGEST_WRITTEN:
            return self._problems[step["output"]].format(term)
        return repr(term)

    def summary(self, output: str) -> str:
        """One sentence on an output's line."""
        line = [row for row in self.steps if row["output"] == output]
        if not line:
            return f"{output} has no line of ancestors: the search scored no single tree that is its answer."
        tree = "The best tree" + (f" for {output}" if self._has_several else "")
        first, last = (
            f"error {number(row['error'])} and size {row['size']:,}" for row in (line[0], line[-1])
        )
        if len(line) == 1:
            return f"{tree}, with {last}, has no ancestor on record: it is a random or seeded tree."
        count = len(line) - 1 + sum(row["skipped"] for row in line)
        return f"{tree} has {last}. It came in {count:,} step{'s' * (count > 1)} from one with {first}."

    def __str__(self) -> str:
        lines = []
        for output in self._problems:
            lines.append(self.summary(output))
            totals = [row for row in self.totals if row["output"] == output]
            for row in totals[:_MOST_PRINTED]:
                changes = f"error {-row['gain'] + 0:+.4g}, size {row['growth']:+,}"
                lines += (
                    f"- {row['operator']}: {row['steps']:,} step{'s' * (row['steps'] > 1)}; {changes}.",
                    f"  {row['words']}",
                )
            more = totals[_MOST_PRINTED:]
            if more:
                lines.append(
                    f"- {len(more):,} more operators made {sum(row['steps'] for row in more):,} steps."
                )
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from mgp_logic.presentation.pages import render

        return render(
            "mgp_logic.evolution", "explanation.html", explanation=self, outputs=list(self._problems)
        )

    __repr__ = __str__


def _named(label: str) -> Row:
    return {"population": "", "operator": label, "words": _WORDS[label], "meaning": label}


def line_of(
    output: str, answer: Answer, pedigree: Pedigree, formatters: Sequence[OperatorFormatter], sign: float
) -> Iterator[Row]:
    """The rows of one output's ancestry."""
    champions = pedigree.champions
    trees = pedigree.trees.terms([*champions["root"].tolist(), *pedigree.steps["parent"].tolist()])
    champion = champions[_nearest(answer.best, [trees[root] for root in champions["root"].tolist()])]
    steps = _steps_to(int(champion["root"]), pedigree, trees)
    operators = pedigree.operators.terms([step["operator"] for step in steps])
    described = functools.cache(lambda edge, operator, place: formatters[edge].describe(operator, place))

    def row(term: Term, error: float, fitness: float, names: Row, **changes: Any) -> Row:
        return {
            "output": output,
            "generation": None,
            "gain": 0.0,
            "growth": 0,
            "skipped": 0,
            **names,
            "error": float(error),
            # Adding 0 turns -0.0 into 0.0.
            "fitness": sign * float(fitness) + 0,
            "size": term.size,
            "term": term,
            **changes,
        }

    found = trees[champion["root"]]
    if steps:
        first = steps[0]
        yield row(trees[first["parent"]], first["parent_error"], first["parent_fitness"], _named(FIRST))
    else:
        yield row(found, champion["error"], champion["fitness"], _named(FIRST))
    for step in steps:
        operator = operators.get(step["operator"])
        term = trees[step["child"]]
        changes = {
            "generation": step["generation"],
            "skipped": step["skipped"],
            "made_by": operator,
            "gain": step["parent_error"] - step["error"],
            "growth": term.size - step["parent_size"],
        }
        names = described(step["edge"], operator, 0 if operator else step["place"])
        yield row(term, step["error"], step["fitness"], names, **changes)
    if answer.best != found:
        changes = {"gain": float(champion["error"]) - answer.error, "growth": answer.best.size - found.size}
        yield row(answer.best, answer.error, math.nan, _named(FINISHING), **changes)


def _steps_to(root: int, pedigree: Pedigree, trees: Mapping[int, Term]) -> list[Row]:
    """From the oldest on. Where the line comes back to a tree that it has had, the detour is left out."""
    names = pedigree.steps.dtype.names or ()
    backwards = []
    for values in pedigree.steps[::-1].tolist():
        step = dict(zip(names, values, strict=True))
        if step["child"] == root:
            backwards.append(step)
            root = step["parent"]
    line: list[Row] = []
    # For each tree of the line, how many steps lead to it.
    lengths = {trees[root]: 0}
    for step in reversed(backwards):
        tree = trees[step["child"]]
        if tree in lengths:
            while len(line) > lengths[tree]:
                del lengths[trees[line.pop()["child"]]]
        else:
            line.append(step)
            lengths[tree] = len(line)
    return line


def _nearest(answer: Term, champions: Sequence[Term]) -> int:
    """The champion that is the answer, or else the one that has most of its subtrees, constants apart."""
    if answer in champions:
        return champions.index(answer)

    def shapes(term: Term) -> Counter[int]:
        found: Counter[int] = Counter()

        def count(part: Term, below: list[int]) -> int:
            shape = hash((part.name, *sorted(below)))
            found[shape] += 1
            return shape

        term.fold(count)
        return found

    wanted = shapes(answer)
    likeness = [(wanted & each).total() / (wanted | each).total() for each in map(shapes, champions)]
    return max(range(len(champions)), key=lambda place: (likeness[place], place))
