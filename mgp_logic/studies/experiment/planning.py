"""From a study to its plan: a cell per problem and arm, each with the graph that it runs."""

import contextlib
import os
import re
import shlex
from pathlib import Path
from typing import Any, NamedTuple

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.graph import Graph, budget_of, share_of
from mgp_logic.evolution.populations import FixedOperators, Population
from mgp_logic.evolution.setup_files import setup_to_data
from mgp_logic.languages.language import Language
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.experiment.arms import (
    MAX_ARMS,
    Variant,
    count_arms,
    distinct,
    make_arms,
    with_controls,
)
from mgp_logic.studies.experiment.controls import studied
from mgp_logic.studies.experiment.design import MAX_RUNS, Study, Subject
from mgp_logic.studies.experiment.fingerprint import graph_digest, problem_digest, release
from mgp_logic.studies.experiment.records import Cell, Plan

INPUTS = "inputs"


class Planned(NamedTuple):
    """`inputs` has the files that the rows' commands name: set-ups, grammars, and problem files to copy."""

    plan: Plan
    graphs: dict[str, Graph]
    inputs: dict[str, "Graph | Language | Path"]


def split_source(source: str) -> tuple[str, str]:
    """A prefix such as `goals:`, and the rest."""
    prefix = re.match(r"([A-Za-z]{2,}:)?", source)
    assert prefix is not None
    return prefix[0], source[prefix.end() :]


def make_plan(study: Study) -> Planned:
    if (arms := count_arms(study)) * len(study.problems) > MAX_ARMS:
        raise InputError(f"problems times arms is past the limit of {MAX_ARMS:,}; split the study")
    if (runs := arms * len(study.problems) * len(study.seeds)) > MAX_RUNS:
        raise InputError(f"{runs:,} runs are past the limit of {MAX_RUNS:,}; split the study")
    plan = Plan(
        release=release(),
        name=study.name,
        seeds=list(study.seeds),
        cells=[],
        measure=study.measure,
        cost=_cost(study),
        alpha=study.alpha,
    )
    planned = Planned(plan, {}, {})
    names = [each.name or str(getattr(each.source, "name", each.source)) for each in study.problems]
    for subject, name in zip(study.problems, distinct(names), strict=True):
        target, functions = subject.target or study.target, subject.functions or study.functions
        _add_problem(planned, study, subject.replace(name=name, target=target, functions=functions))
    plan.notes = list(dict.fromkeys(plan.notes))
    return planned


def _cost(study: Study) -> str:
    if study.cost != "auto":
        return study.cost
    if study.cpu_limit or study.time_limit:
        return "cpu_seconds"
    return "offspring" if study.evaluations is None else "evaluations"


def _load(subject: Subject) -> Problem:
    settings: dict[str, Any] = {key: getattr(subject, key) for key in ("target", "inputs", "language")}
    if not isinstance(subject.source, Problem):
        return load_problem(subject.source, functions=subject.functions or None, **settings)
    for key in filter(settings.get, settings):
        raise InputError(f"{subject.name} is loaded already, so it takes no {key}; leave that out")
    return subject.source.with_functions(subject.functions) if subject.functions else subject.source


def _add_problem(planned: Planned, study: Study, subject: Subject) -> None:
    problem = _load(subject)
    variants = make_arms(study, problem, planned.plan.notes)
    named = {variant.name: variant for variant in variants}
    if study.baseline is not None and study.baseline not in named:
        raise InputError(f"the baseline: {unknown('arm', study.baseline, named)}")
    baseline = named[study.baseline or variants[0].name]
    digests = {problem: problem_digest(problem)}
    for variant in with_controls(study, variants, baseline):
        graph = variant.graph
        used = [node.problem for node in graph if isinstance(node, Population)]
        own = problem if problem in used else used[0]
        key = graph_digest(graph, digests.get(own) or problem_digest(own))
        planned.graphs.setdefault(key, graph)
        functions = subject.functions if own is problem else getattr(own, "functions", ())
        source = _command_source(planned, subject, digests[problem], functions)
        cell = Cell(
            problem=subject.name,
            arm=variant.name,
            key=key,
            family=variant.family,
            twin_of=variant.twin_of,
            against=_against(variant, baseline),
            factors=variant.factors,
            primitives=sorted({symbol.name for node in studied(graph) for symbol in node.grammar.symbols}),
            budget=budget_of(graph).to_data(),
            nodes=[(node.name, type(node).__name__, _members(node)) for node in sorted(graph, key=str)],
            edges=sorted((a.name, b.name, float(share_of(data))) for a, b, data in graph.edges(data=True)),
        )
        # A graph that holds Python code has no file, and no command can repeat it.
        with contextlib.suppress(InputError):
            setup_to_data(graph)
            planned.inputs[file := f"{INPUTS}/{key}.toml"] = graph
            cell.command = (
                shlex.join(["mgp", "run", *source, "--setup", file]) if source and len(set(used)) == 1 else ""
            )
        planned.plan.cells.append(cell)


def _members(node: Any) -> int:
    return len(node.operators) if isinstance(node, FixedOperators) else int(node.size)


def _against(variant: Variant, baseline: Variant) -> str | None:
    """A control is tested against its arm; but matching sizes asks whether arms still differ."""
    if variant.twin_of is None:
        return None if variant is baseline else baseline.name
    is_rematch = variant.factors["control"] == "size-matched" and variant.twin_of != baseline.name
    return f"{baseline.name} (size-matched)" if is_rematch and studied(baseline.graph) else variant.twin_of


def _command_source(planned: Planned, subject: Subject, digest: str, functions: Any) -> list[str]:
    """The words that give `mgp run` the problem. A file is named by its copy, which later edits spare."""
    if isinstance(subject.source, Problem):
        return []
    prefix, rest = split_source(str(subject.source))
    if os.path.isfile(rest):
        planned.inputs[copy := f"{INPUTS}/{digest}/{Path(rest).name}"] = Path(rest)
        rest = copy
    flags = {"target": subject.target, "inputs": subject.inputs, "functions": functions}
    if subject.language is not None:
        flags["language"] = f"{INPUTS}/{digest}/language.lark"
        planned.inputs[flags["language"]] = Language.load(subject.language)
    texts = {
        key: value if isinstance(value, str) else ",".join(value) for key, value in flags.items() if value
    }
    return [prefix + rest, *(f"--{key}={text}" for key, text in texts.items())]
