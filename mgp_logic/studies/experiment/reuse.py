"""Whether stored runs still hold, where they depend on the user's Python code.

Runs of other source never do. The same source may still read other files or a network, so its runs are put to the
test: the trees that each one kept are scored again, and some are made again from their seeds.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.studies.experiment.fingerprint import problems_of
from mgp_logic.studies.experiment.planning import Planned
from mgp_logic.studies.experiment.recording import perform
from mgp_logic.studies.experiment.records import TIMED_STOPS, Record, Task
from mgp_logic.terms.term import Term

# Each cell's longest run is made again whatever it costs, and others as far as this goes round, in seconds.
REPLAY_SECONDS = 5.0


def changed_keys(
    planned: Planned, stored: Iterable[Record], carry_out: Callable[[list[Task]], Iterable[Record]]
) -> set[str]:
    """The keys whose stored runs the code would no longer give. `carry_out` does tasks wherever runs are made."""
    runs: dict[str, list[Record]] = defaultdict(list)
    for record in stored:
        if record.key in planned.code and not record.failure:
            runs[record.key].append(record)
    other_source = {
        key
        for key, records in runs.items()
        if any(each.source_digest != planned.sources[key] for each in records)
    }
    for key in other_source:
        del runs[key]
    tasks = [task for records in runs.values() for task in _checks(records, REPLAY_SECONDS / len(runs))]
    # Scoring trees is quick, and spares the replays of a cell that fails it.
    tasks.sort(key=lambda task: task.replays)
    changed = {record.key for record in carry_out(tasks) if record.failure}
    # An edit that showed in one cell may have slipped through the sample of another that has the same code.
    edited = set().union(*(planned.code[key] for key in changed))
    return (
        other_source
        | changed
        | {task.key for task in tasks if not task.replays and planned.code[task.key] & edited}
    )


def _checks(records: list[Record], seconds: float) -> Iterator[Task]:
    """The runs that scored the most trees are the likeliest to meet an edit."""
    for place, record in enumerate(sorted(records, key=lambda each: -each.facts.get("fitness_calls", 0))):
        seconds -= record.seconds
        yield Task(record.key, record.seed, record, replays=place == 0 or seconds >= 0)


def carry_out(graphs: Mapping[str, Graph], task: Task) -> Record:
    """Make the task's run, or check its stored one. A check that fails gives a record with a failure."""
    graph = graphs[task.key]
    if task.stored is None:
        return perform(graph, task.key, task.seed)
    holds = _scores_hold(graph, task.stored) and (not task.replays or _replay_agrees(graph, task.stored))
    return Record(key=task.key, seed=task.seed, failure="" if holds else "changed")


def _scores_hold(graph: Graph, stored: Record) -> bool:
    problems = problems_of(graph)
    try:
        return all(
            math.isclose(problems[problem].error_of(Term.from_rows(rows), output), error, rel_tol=1e-12)
            for problem, output, rows, error in stored.trees
        )
    except Exception:
        # Whatever the fault is, the runs that are made next will report it.
        return False


def _replay_agrees(graph: Graph, stored: Record) -> bool:
    """A timed run is replayed as far as its last whole generation."""
    is_timed = stored.facts["stop_reason"] in TIMED_STOPS
    if is_timed:
        graph = graph.copy()
        graph.graph["budget"] = budget_of(graph).for_replay(stored.facts["generations"])
    again = perform(graph, stored.key, stored.seed)
    untimed = [name for name in stored.facts | again.facts if not name.startswith("cpu_")]
    same_facts = is_timed or all(again.facts.get(name) == stored.facts.get(name) for name in untimed)
    return same_facts and again.history_digest == stored.history_digest
