"""What a training found, in words."""

import math

from mgp_logic.presentation.numbers import number
from mgp_logic.studies.training.assessment import Gain
from mgp_logic.studies.training.findings import Challenger, Learned, Solved

NAMED_SOURCES = 3
_PLACES = {"at_root": "at the root", "anywhere": "at any node", "near_root": "near the root"}
_SETTINGS = {
    "population": "a population of {}",
    "standard": "{:.0%} of the children from the standard operators",
    "evenly": "{:.0%} of the parents drawn evenly",
    "from_leaves": "a start from single leaves",
}


def solving_line(solved: Solved) -> str:
    problems = _counted(solved.problems, "problem")
    parts = {"given": solved.given, "found at once": solved.at_first, "found later": solved.later}
    if not any(parts.values()):
        return f"Training has no solution to its {problems}, and had only its best trees to learn from."
    how = ", ".join(f"{count} {when}" for when, count in parts.items() if count)
    return f"Training has solutions to {sum(parts.values())} of its {problems}: {how}."


def challenger_lines(challenger: Challenger) -> list[str]:
    lines = []
    library = [each for each in challenger.learned if each.sources]
    learned_share = 1 - challenger.settings.get("standard", 0)
    for each in challenger.learned:
        if not each.sources:
            if each.place:
                place = f", {_PLACES[each.place]}"
            else:
                place = ""
            lines += [
                f"  {each.rule}",
                f"      {each.share * learned_share:.0%} of the children{place}{_worth(each.without)}",
            ]
    if library:
        share = learned_share * sum(each.share for each in library)
        size = _counted(len(library), "rule")
        lines.append(f"  A library of {size}, for {share:.0%} of the children{_worth(library[0].without)}")
    for each in library:
        lines += [f"    {each.rule}", f"        {provenance(each)}"]
    lines += [f"  {line}" for line in challenger.legend]
    if challenger.bias:
        lines.append(
            f"  A bias, with weights for each argument of each function{_worth(challenger.without_bias)}"
        )
    if challenger.settings:
        settings = (_SETTINGS[key].format(value) for key, value in challenger.settings.items())
        lines.append(f"  With {', '.join(settings)}.")
    return lines


def provenance(rule: Learned) -> str:
    names = ", ".join(rule.sources[:NAMED_SOURCES])
    more = len(rule.sources) - NAMED_SOURCES
    if more > 0:
        names += f" and {more} more"
    if rule.led_to is None:
        return f"from {names}; added after the test"
    return f"from {names}; led to {_counted(len(rule.led_to), 'new solution')}"


def _counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}s"


def words(measure: str) -> str:
    return measure.replace("_", " ").replace("cpu", "CPU")


def ratio(gain: Gain) -> str:
    """Runs of the worse set-up that were cut off make it a lower bound."""
    bound = "over " if gain.solved_before < gain.solved_after else ""
    if math.isnan(gain.low):
        interval = ""
    else:
        interval = f" (95% interval {number(gain.low)} to {number(gain.high)})"
    return f"{bound}{number(gain.gain)} times{interval}"


def _worth(gain: Gain | None) -> str:
    if gain:
        return f"; gain from having it: {ratio(gain)}"
    return ""


def gain_line(gain: Gain) -> str:
    before = _mean_text(gain.before, is_lower_bound=gain.solved_before < gain.runs)
    after = _mean_text(gain.after, is_lower_bound=gain.solved_after < gain.runs)
    role = "held out" if gain.held_out else "trained on"
    goal = "solved" if gain.target is None else "reached the usual error"
    return (
        f"{gain.problem} ({role}): {words(gain.measure)} {before} and {after}; "
        f"{gain.solved_before} and {gain.solved_after} of {gain.runs} runs {goal}"
    )


def _mean_text(mean: float, is_lower_bound: bool) -> str:
    if is_lower_bound:
        return f"over {number(mean)}"
    return number(mean)
