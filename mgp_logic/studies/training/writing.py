"""What a training found, as the files that a person can read and edit: a set-up, a grammar and rules."""

import contextlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mgp_logic.evolution.setups.files import setup_to_file_data
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.languages.saving import whole_numbers
from mgp_logic.logic.rules import rule_text
from mgp_logic.studies.training.findings import Learned
from mgp_logic.studies.training.report import provenance, ratio
from mgp_logic.studies.training.starting_setup import PLACE, NamedOperator, StartingSetup
from mgp_logic.terms.term import Term


class FileTexts(NamedTuple):
    """The texts of the files that are written beside a set-up."""

    grammar: str | None = None
    rules: str | None = None
    bias: str | None = None


def _name_of(place: Term) -> str:
    return "_".join(re.findall(r"\w+", str(place)))


def rule_file(
    named: Sequence[NamedOperator],
    learned: Sequence[Learned],
    legend: Sequence[str],
    places: Mapping[Term, float],
) -> str:
    lines = ["# The operators that training found. The grammar beside this file has their weights."]
    lines.append("# To drop an operator, give it the weight 0 there.")
    lines.append('# In a rule, a leaf is its name or its text and then (), as in x(), "0"() and "\\"a\\""().')
    lines += [f"# {line}" for line in legend]
    for each, shown in zip(named, learned, strict=True):
        lines.append("")
        if each.rule:
            lines.append(_comment(shown.rule))
        if each.entry:
            lines.append(_comment(f"It comes {provenance(shown)}."))
        elif shown.without:
            lines.append(f"# Gain from having it: {ratio(shown.without)}.")
        if each.rule:
            lines.append(rule_text(each.rule))
        if not each.entry:
            lines.append(f"{each.name} = {each.body}")
        elif each.rule and each.name != each.rule.name:
            lines.append(f"{each.name}({PLACE}) = {each.body}")
    if any(each.entry for each in named):
        lines += ["", *(f"{_name_of(place)} = {place}" for place in places if place.children)]
    return "\n".join(lines) + "\n"


def _comment(text: str) -> str:
    return f"# {' '.join(text.splitlines())}"


def grammar_file(named: Sequence[NamedOperator], places: Mapping[Term, float]) -> str:
    lines = [
        "// The operators that training found, each with its weight. The rule file beside this one defines them.",
        "",
        f"?start: {' | '.join(each.name for each in named)}",
        "",
    ]
    for each in named:
        argument = f' "(" {PLACE} ")"' if each.entry else ""
        # A weight has no effect on a lone alternative, and so is refused there.
        weight = f".{each.weight}" if len(named) > 1 else ""
        lines.append(f'{each.name}{weight}: "{each.name}"{argument}')
    if any(each.entry for each in named):
        names = list(map(_name_of, places))
        lines += ["", "// Where the rules of the library are applied.", f"?{PLACE}: {' | '.join(names)}"]
        weights = whole_numbers(list(places.values()))
        lines += [f'{name}.{weight}: "{name}"' for name, weight in zip(names, weights, strict=True)]
    return "\n".join(lines) + "\n"


def file_names(out: Path) -> tuple[Path, Path, Path, Path]:
    """The set-up, and then the files of `FileTexts`."""
    if out.suffix.lower() == ".toml":
        stem = out.stem
    else:
        stem = out.name
    return (
        out,
        out.with_name(f"{stem}.lark"),
        out.with_name(f"{stem}.rules"),
        out.with_name(f"{stem}.bias.lark"),
    )


def relocated(out: Path, first_folder: Path, folder: Path) -> Path | None:
    """Where the set-up is, now that the folder may have moved, or None if the folder has left it behind."""
    folder = Path(os.path.abspath(folder))
    if folder.resolve() == first_folder.resolve():
        return out
    # On Windows, no relative path leads to another drive.
    with contextlib.suppress(ValueError):
        moved = Path(os.path.normpath(folder / os.path.relpath(out, first_folder)))
        belongs_to_original = moved.resolve() == out.resolve() and first_folder.exists()
        if moved.parent.is_dir() and not belongs_to_original:
            return moved
    return None


def setup_files(setup: Graph, texts: FileTexts, start: StartingSetup, out: Path) -> dict[Path, str]:
    """The text of each file. The set-up names the others, so that an edit to them takes effect."""
    import tomli_w

    data = setup_to_file_data(setup)
    _, grammar, rules, bias = file_names(out)
    files = {}
    if texts.grammar and texts.rules:
        files = {grammar: texts.grammar, rules: texts.rules}
        earlier = data["fixed"][start.name]["rules"][:-1]
        data["fixed"][start.name] = {
            "grammar": grammar.name,
            "rules": [*earlier, rules.name],
            "optional": True,
        }
    if texts.bias:
        files[bias] = texts.bias
        for base in start.bases:
            data["populations"][base.name]["bias"] = bias.name
    return files | {out: tomli_w.dumps(data, multiline_strings=True)}
