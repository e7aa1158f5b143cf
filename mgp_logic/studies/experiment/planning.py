"""From a study to its plan: a cell per problem and arm, each with the graph that it runs."""

import contextlib
import os
import shlex
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.setups.files import setup_to_data, split_source
from mgp_logic.evolution.setups.graph import Graph, budget_of, migration_rates, operators_on_bases, share_of
from mgp_logic.evolution.setups.nodes import FixedOperators
from mgp_logic.languages.language import Language
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem
from mgp_logic.release import release
from mgp_logic.studies.experiment.arms import (
    MAX_ARMS,
    PlannedArm,
    count_arms,
    distinct,
    make_arms,
    with_controls,
)
from mgp_logic.studies.experiment.design import MAX_RUNS, Design, Subject
from mgp_logic.studies.experiment.fingerprint import (
    digest,
    graph_digest,
    problem_digest,
    problem_has_code,
    problems_of,
    setup_has_code,
)
from mgp_logic.studies.experiment.records import Cell, StudyPlan

INPUTS = "inputs"


class Planned(NamedTuple):
    """A plan, and what it takes to carry it out.

    Attributes:
        graphs: What each key runs.
        inputs: The files that the rows' commands name: set-ups, grammars, and problem files to copy.
        code: For each key that runs the user's code, the problem or the arm that holds it.
        sources: For each such key, the digest of that code's source.
    """

    plan: StudyPlan
    graphs: dict[str, Graph]
    inputs: dict[str, "Graph | Language | Path"]
    code: dict[str, set[tuple[str, str]]]
    sources: dict[str, str]

    def rename_keys(self, renamed: Mapping[str, str]) -> None:
        for cell in self.plan.cells:
            cell.key = renamed.get(cell.key, cell.key)
        tables: tuple[dict[str, Any], ...] = self.graphs, self.code, self.sources
        for table in tables:
            for key in list(table):
                table[renamed.get(key, key)] = table.pop(key)


def make_plan(study: Design) -> Planned:
    arms = count_arms(study)
    if arms * len(study.problems) > MAX_ARMS:
        raise InputError(f"problems times arms is past the limit of {MAX_ARMS:,}; split the study")
    runs = arms * len(study.problems) * len(study.seeds)
    if runs > MAX_RUNS:
        raise InputError(f"{runs:,} runs are past the limit of {MAX_RUNS:,}; split the study")
    plan = StudyPlan(
        release=release(),
        name=study.name,
        seeds=list(study.seeds),
        cells=[],
        measure=study.measure,
        cost=_cost(study),
        alpha=study.alpha,
    )
    planned = Planned(plan, {}, {}, {}, {})
    names = [each.name or str(getattr(each.source, "name", each.source)) for each in study.problems]
    for subject, name in zip(study.problems, distinct(names), strict=True):
        target = subject.target or study.target
        functions = subject.functions or study.functions
        _add_problem(planned, study, subject.replace(name=name, target=target, functions=functions))
    plan.notes = list(dict.fromkeys(plan.notes))
    return planned


def _cost(study: Design) -> str:
    if study.cost != "auto":
        return study.cost
    if study.fitness_calls:
        return "fitness_calls"
    if study.cpu_limit or study.time_limit:
        return "cpu_seconds"
    return "offspring" if study.evaluations is None else "evaluations"


def _load(subject: Subject) -> Problem:
    settings: dict[str, Any] = {key: getattr(subject, key) for key in ("target", "inputs", "language")}
    if not isinstance(subject.source, Problem):
        return load_problem(subject.source, functions=subject.functions or None, **settings)
    for key in filter(settings.get, settings):
        raise InputError(f"{subject.name} is loaded already, so it takes no {key}; leave that out")
    if subject.functions:
        return subject.source.with_functions(subject.functions)
    return subject.source


def _add_problem(planned: Planned, study: Design, subject: Subject) -> None:
    problem = _load(subject)
    variants = make_arms(study, problem, planned.plan.notes)
    named = {variant.name: variant for variant in variants}
    if study.baseline is not None and study.baseline not in named:
        raise InputError(f"the baseline: {unknown('arm', study.baseline, named)}")
    baseline = named[study.baseline or variants[0].name]
    digests = {problem: problem_digest(problem)}
    folder = None if problem_has_code(problem) else digests[problem]
    for variant in with_controls(study, variants, baseline):
        graph = variant.graph
        used = problems_of(graph)
        own = problem if problem in used else used[0]
        key = graph_digest(graph, digests.get(own) or problem_digest(own))
        code = set()
        if any(map(problem_has_code, used)):
            code.add(("problem", subject.name))
        if setup_has_code(graph):
            code.add(("arm", variant.name))
        if code:
            # Only its name tells one piece of code from another.
            key = digest(key, code)
            planned.code[key] = code
        planned.graphs.setdefault(key, graph)
        if own is problem:
            functions = subject.functions
        else:
            functions = getattr(own, "functions", ())
        source = _command_source(planned, subject, folder, functions)
        cell = _cell(subject.name, own, variant, baseline, key)
        # A graph that holds Python code has no file, and no command can repeat it.
        with contextlib.suppress(InputError):
            setup_to_data(graph)
            file = f"{INPUTS}/{key}.toml"
            planned.inputs[file] = graph
            if source and len(used) == 1:
                cell.command = shlex.join(["mgp", "run", *source, "--setup", file])
        planned.plan.cells.append(cell)


def _cell(name: str, problem: Problem, variant: PlannedArm, baseline: PlannedArm, key: str) -> Cell:
    graph = variant.graph
    primitives = {symbol.name for node in operators_on_bases(graph) for symbol in node.grammar.symbols}
    return Cell(
        problem=name,
        arm=variant.name,
        key=key,
        family=variant.family,
        twin_of=variant.twin_of,
        against=_against(variant, baseline),
        factors=variant.factors,
        primitives=sorted(primitives),
        fitness_sign=problem.fitness_sign,
        budget=budget_of(graph).to_data(),
        nodes=[(node.name, type(node).__name__, _members(node)) for node in sorted(graph, key=str)],
        edges=sorted(_edges(graph)),
    )


def _edges(graph: Graph) -> Iterator[tuple[str, str, float]]:
    """Each with its share, or with its rate if it is a migration."""
    for source, target, attributes in graph.edges(data=True):
        yield (
            source.name,
            target.name,
            float(migration_rates(graph, target).get(source, share_of(attributes))),
        )


def _members(node: Any) -> int:
    if isinstance(node, FixedOperators):
        return len(node.operators)
    return int(node.size)


def _against(variant: PlannedArm, baseline: PlannedArm) -> str | None:
    """A control is tested against its arm; but matching sizes asks whether arms still differ."""
    if variant.twin_of is None:
        if variant is baseline:
            return None
        return baseline.name
    is_rematch = variant.factors["control"] == "size-matched" and variant.twin_of != baseline.name
    if is_rematch and operators_on_bases(baseline.graph):
        return f"{baseline.name} (size-matched)"
    return variant.twin_of


def _command_source(planned: Planned, subject: Subject, folder: str | None, functions: Any) -> list[str]:
    """The words that give `mgp run` the problem.

    A file of data is named by its copy in `folder`, which later edits spare. A program has no folder, and stays
    where it finds its own modules.
    """
    if isinstance(subject.source, Problem):
        return []
    prefix, rest = split_source(str(subject.source))
    if folder is None:
        if os.path.exists(rest.partition(":")[0]):
            rest = os.path.abspath(rest)
    elif os.path.isfile(rest):
        copy = f"{INPUTS}/{folder}/{Path(rest).name}"
        planned.inputs[copy] = Path(rest)
        rest = copy
    flags = {"target": subject.target, "inputs": subject.inputs, "functions": functions}
    if subject.language is not None:
        language = Language.load(subject.language)
        file = f"{INPUTS}/{digest(language)}.lark"
        planned.inputs[file] = language
        flags["language"] = file
    texts = {
        key: value if isinstance(value, str) else ",".join(value) for key, value in flags.items() if value
    }
    return [prefix + rest, *(f"--{key}={text}" for key, text in texts.items())]
