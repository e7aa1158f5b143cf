"""One operator applied to two formulas, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.logic.holes import REWRITE
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, whole_tree
from mgp_logic.operators.interpreter import execute
from mgp_logic.operators.machine import Machine, load_operators
from mgp_logic.operators.outcomes import OUTCOMES
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.problems.problem import Limits, Problem
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term


class Step(NamedTuple):
    """What part of an operator yields: a tree, and the child places that lead from its root to the cursor."""

    operator: Term
    tree: Term
    cursor: tuple[int, ...]

    def __str__(self) -> str:
        path = [self.tree]
        for place in self.cursor:
            path.append(path[-1].children[place])
        marked = Term(f"[{path.pop()}]")
        for parent, place in zip(reversed(path), reversed(self.cursor), strict=True):
            marked = Term(parent.name, (*parent.children[:place], marked, *parent.children[place + 1 :]))
        return f"{self.operator.name:<10} {marked}"


@dataclass(frozen=True)
class Application:
    """A rejected child is the first parent, and `outcome` says why. In print, brackets mark the cursor."""

    child: Term
    outcome: str
    steps: Sequence[Step]

    def __str__(self) -> str:
        return "\n".join([*map(str, self.steps), f"{self.outcome}: {self.child}"])


def trace_operator(
    tree: Term,
    parents: Sequence[Term],
    language: Language,
    problem: Problem | None,
    rules: Rules,
    seed: int,
    max_depth: int,
) -> Application:
    """Apply an operator to two parents of the language. Goal-directed primitives need the problem too."""
    if not 0 <= max_depth <= 10_000:
        raise InputError(f"max_depth is from 0 to 10,000, not {max_depth}")
    for parent in parents:
        if parent not in language or parent.depth > max_depth or parent.size > 1_000_000:
            raise InputError(
                f"the parent {parent!r} is outside the language {language.name!r}, or past max_depth"
            )
    store = Store(language.symbols)
    stream = Stream(seed)
    if problem:
        evaluator = problem.evaluator(store, Limits(max_depth, 1_000_000, 100_000_000))
    else:
        evaluator = None
    target = Target(
        language,
        Grammar(language, store, 4),
        max_depth,
        1_000_000,
        evaluator=evaluator,
        domain=problem.domain if problem else None,
    )
    machine, operators = load_operators([tree], Vocabulary(rules), target, stream)
    firsts, seconds = np.array([[store.add(parent)] for parent in parents], np.int32)
    start = stream.state
    made = machine.apply(operators, firsts, seconds)
    steps = []
    length = 0
    is_within_budget = machine.state.program_length >= 0
    parts = _postfix(tree) if is_within_budget else []
    for part in parts:
        # Each step reruns a longer stretch of the program, with the same draws.
        length += int(np.diff(machine.state.starts)[machine.state.operator_store.numbers[part.symbol]])
        stream.state = start
        machine.prepare(1)
        if execute(machine.state, firsts[0], seconds[0], length):
            break
        steps.append(_last_step(machine, part))
    return Application(store.term(made.children[0]), OUTCOMES[made.outcomes[0]], steps)


def _postfix(tree: Term) -> list[Term]:
    order = []
    pending = [tree]
    while pending:
        part = pending.pop()
        order.append(part)
        if part.symbol == REWRITE:
            # Its pattern and its template are data, and are not run.
            pending.append(part.children[0])
        else:
            pending += part.children
    return order[::-1]


def _last_step(machine: Machine, operator: Term) -> Step:
    state = machine.state
    cursor = []
    frame = state.stack["frame"][state.height - 1]
    while frame != ROOT:
        cursor.append(int(state.frames["place"][frame]))
        frame = state.frames["below"][frame]
    return Step(operator, state.store.term(whole_tree(state, 0)[0]), tuple(reversed(cursor)))
