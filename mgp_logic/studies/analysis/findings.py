"""A study's finding in words, and what might make it mislead."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from mgp_logic.presentation.numbers import AXES, number, p_value
from mgp_logic.studies.analysis.statistics import MOST_SEEDS_ADVISED, NOT_SHOWN, POWER, least_seeds
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import TIMED_STOPS

RANKINGS = {
    "outcome": "a solved run beats an unsolved one, then the lower cost in {unit} wins, or else the lower error",
    "solved": "a solved run beats an unsolved one",
    "cost": "the run that was solved in fewer {unit} wins, within the budget that both arms had",
    "error": "the lower error wins",
    "size": "the lower error wins, then the smaller tree",
}
_MOST_SENTENCES = 6
# Arms that differ by more than these are worth a caution.
_SIZE_RATIO = 1.25
_SPENDING_RATIO = 1.1
_REJECTED_GAP = 0.1
# So are operators that bred fewer new ones than their number, or that made less than this share of the children.
_LEAST_TURNOVER = 1.0
_LEAST_SHARE = 0.5


class Finding(NamedTuple):
    headline: str
    details: list[str]
    cautions: list[str]

    def __str__(self) -> str:
        cautions = [f"Note: {caution}" for caution in self.cautions]
        return "\n".join([self.headline, *(f"- {line}" for line in [*self.details, *cautions])])


def finding_of(result: StudyTables) -> Finding:
    arms = {(row["problem"], row["arm"]): row for row in result.summary.to_dict("records")}
    tests, pooled = (_clearest_first(table) for table in (result.comparisons, result.pooled))
    cautions = [
        *_about_runs(result),
        *_about_seeds(result, tests),
        *_about_tests(result, tests, arms),
        *_about_operators(result, arms),
        *result.plan.notes,
    ]
    if not tests:
        lines = [_describe(arm, result.plan.cost) for arm in arms.values() if arm["runs"]]
        lines = lines or ["No run has finished."]
        return Finding(lines[0], _few(lines[1:], "results"), cautions)
    details = _few([_pooled_contrast(row, result.plan.cost) for row in pooled], "pooled comparisons")
    details += _few([_contrast(row, arms) for row in tests], "comparisons")
    return Finding(_headline(tests, pooled), details, cautions)


def _clearest_first(tests: Any) -> list[Any]:
    rows = [row for row in tests.to_dict("records") if row["pairs"]]
    return sorted(rows, key=lambda row: (row["p_holm"], -abs(row["a12"] - 0.5)))


def _few(lines: list[str], what: str) -> list[str]:
    more = len(lines) - _MOST_SENTENCES
    if more <= 1:
        return lines
    return [*lines[:_MOST_SENTENCES], f"There are {more:,} more {what} in the tables."]


def _describe(arm: Any, cost: str) -> str:
    line = (
        f"{arm['arm']} solved {arm['problem']} in {arm['solved']:,} of {arm['runs']:,} runs "
        f"(95% interval {arm['success_low']:.0%} to {arm['success_high']:.0%})"
    )
    if arm["median_cost"] >= 0:
        return f"{line}, in a median of {number(arm['median_cost'])} {AXES[cost]}."
    return f"{line}, with a mean error of {number(arm['error'])}."


def _headline(tests: list[Any], pooled: list[Any]) -> str:
    shown = [row for row in tests if row["verdict"] != NOT_SHOWN]
    if not shown:
        if pooled and pooled[0]["verdict"] != NOT_SHOWN:
            return (
                "Over {comparisons:,} comparisons together, {arm} did {verdict} than {against}, though none shows "
                "it alone.".format(**pooled[0])
            )
        if len(tests) > 1:
            return f"None of the {len(tests):,} comparisons shows a difference."
        return "No difference was shown between {arm} and {against} on {problem}.".format(**tests[0])
    clearest = "{arm} did {verdict} than {against} on {problem}".format(**shown[0])
    if len(tests) == 1:
        return f"{clearest}."
    if len(shown) == 1:
        return f"{clearest}; no other comparison shows a difference."
    return f"{len(shown):,} of {len(tests):,} comparisons show a difference. Most clearly, {clearest}."


def _contrast(row: Any, arms: Any) -> str:
    arm, other = (arms[row["problem"], row[side]] for side in ("arm", "against"))
    place = ""
    if len({problem for problem, _ in arms}) > 1:
        place = f" on {row['problem']}"
    facts = []
    if arm["solved"] or other["solved"]:
        facts.append(
            f"solved {arm['solved']:,} of {arm['runs']:,} against {other['solved']:,} of {other['runs']:,}"
        )
    if arm["median_cost"] >= 0 and other["median_cost"] >= 0:
        facts.append(f"median cost {number(arm['median_cost'])} against {number(other['median_cost'])}")
    else:
        facts.append(f"mean error {number(arm['error'])} against {number(other['error'])}")
    return f"{row['arm']} against {row['against']}{place}: {_evidence(row, facts)}"


def _pooled_contrast(row: Any, cost: str) -> str:
    if row["problems"] == row["comparisons"]:
        over = f"{row['comparisons']:,} problems"
    else:
        over = f"{row['comparisons']:,} comparisons"
    facts = []
    if row["cost_ratio"] >= 0:
        facts.append(
            f"it took {_estimate(row, 'cost_ratio')} times the {AXES[cost]} where any run was solved"
        )
    return f"Pooled over {over}, {row['arm']} against {row['against']}: {_evidence(row, facts)}"


def _estimate(row: Any, name: str) -> str:
    low = row[f"{name}_low"]
    high = row[f"{name}_high"]
    if low >= 0:
        return f"{row[name]:.2f} ({low:.2f} to {high:.2f})"
    return f"{row[name]:.2f}"


def _evidence(row: Any, facts: list[str]) -> str:
    won = f"It won on {row['wins']:,} of {row['pairs']:,} seeds and lost on {row['losses']:,}"
    corrected = p_value(row["p_holm"])
    if "<" not in corrected:
        corrected = f"= {corrected}"
    text = (
        f"{row['verdict']}. {'; '.join([won, *facts])}. A = {_estimate(row, 'a12')}, corrected p {corrected}."
    )
    if row["verdict"] != NOT_SHOWN:
        return text
    if row["seeds_needed"] > 0:
        return f"{text} About {row['seeds_needed']:,.0f} seeds would settle it."
    return f"{text} A difference this small would take over {MOST_SEEDS_ADVISED:,} seeds to show."


def _about_runs(result: StudyTables) -> Iterator[str]:
    runs = result.runs
    planned = len(result.plan.cells) * len(result.plan.seeds)
    failures = Counter(runs["failure"][runs["failure"] != ""])
    if failures:
        yield (
            f"{failures.total():,} of {len(runs):,} runs failed and are left out, which may favour their arms. "
            f"The commonest cause: {failures.most_common(1)[0][0]}"
        )
    if len(runs) < planned:
        yield f"Only {len(runs):,} of {planned:,} runs have been made; run the study again to finish it."
    if runs["stop_reason"].isin(TIMED_STOPS).any():
        yield "Some runs ended on a time limit, so another machine would give other results."


def _about_seeds(result: StudyTables, tests: list[Any]) -> Iterator[str]:
    if not tests:
        return
    needed = least_seeds(result.plan.alpha / len(tests))
    if max(row["pairs"] for row in tests) < needed:
        yield f"With so few seeds, no test could show a difference. It takes at least {needed}."
    elif any(row["verdict"] == NOT_SHOWN for row in tests):
        yield (
            "Where no difference is shown there may still be one, as large as the interval of A allows. The seeds "
            f"that would settle it give {POWER:.0%} odds of showing it, if it is as large as it looks."
        )


def _about_operators(result: StudyTables, arms: Any) -> Iterator[str]:
    """An arm whose operators hardly bred, or were hardly used, says little about evolving them."""
    evolved = [arms[cell.problem, cell.arm] for cell in result.plan.cells if cell.control == "evolved"]

    def worst(column: str, least: float) -> tuple[str, float] | None:
        low = sorted((arm for arm in evolved if arm[column] < least), key=lambda arm: arm[column])
        if not low:
            return None
        if len(low) > 1:
            more = f" (and {len(low) - 1:,} more in the tables)"
        else:
            more = ""
        return f"{low[0]['arm']} on {low[0]['problem']}{more}", low[0][column]

    found = worst("operator_turnover", _LEAST_TURNOVER)
    if found:
        yield (
            f"The operators hardly bred in {found[0]}: a run made {found[1]:.2f} new ones for each that it began "
            "with. So it mostly tests the first operators, and not their evolution."
        )
    found = worst("by_evolving_operators", _LEAST_SHARE)
    if found:
        yield (
            f"Evolving operators made few of the children in {found[0]}: only {found[1]:.0%}. So a change to them "
            "can show only a part of its effect."
        )


def _about_tests(result: StudyTables, tests: list[Any], arms: Any) -> Iterator[str]:
    plan = result.plan
    cells = {(cell.problem, cell.arm): cell for cell in plan.cells}
    cautions = {}
    has_matched = any(cell.control == "size-matched" for cell in plan.cells)
    for row in reversed(tests):
        sides = [(row["problem"], row[side]) for side in ("arm", "against")]
        pair = f"{row['arm']} and {row['against']}"
        sizes = [arms[side]["first_operator_size"] for side in sides]
        rejected = [arms[side]["rejected"] for side in sides]
        both_runs = [result.runs_of(cells[side]) for side in sides]
        unsolved = [runs[~runs["solved"]] for runs in both_runs]
        spent = [float(runs[plan.cost].astype(float).max()) for runs in unsolved]
        if cells[sides[0]].key == cells[sides[1]].key:
            cautions["same"] = f"{pair} are the same experiment, and share their runs."
        if _apart(sizes, _SIZE_RATIO) and not has_matched:
            cautions["size"] = (
                f"{pair} start with operators of {sizes[0]:.0f} and {sizes[1]:.0f} nodes on average, so size may "
                "be what differs. The control size-matched tests that."
            )
        if abs(rejected[0] - rejected[1]) > _REJECTED_GAP:
            cautions["rejected"] = (
                f"{pair} had {rejected[0]:.0%} and {rejected[1]:.0%} of their children rejected, so they had "
                "unequal numbers of real trials."
            )
        work = [runs["evaluations"].sum() / max(runs["offspring"].sum(), 1) for runs in both_runs]
        if plan.cost == "offspring" and min(work) and _apart(work, _SIZE_RATIO):
            cautions["probes"] = (
                f"{pair} tried {number(work[0])} and {number(work[1])} candidates per offspring, so offspring "
                "do not measure their work. A budget in evaluations or CPU time does."
            )
        if _apart(spent, _SPENDING_RATIO):
            cautions["spent"] = (
                f"{pair} had unequal budgets: their unsolved runs spent up to {number(spent[0])} and "
                f"{number(spent[1])} {AXES[plan.cost]}. Give the study one budget in those units."
            )
    yield from cautions.values()


def _apart(pair: list[float], ratio: float) -> bool:
    return pair[0] > ratio * pair[1] or pair[1] > ratio * pair[0]
