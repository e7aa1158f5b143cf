"""One operator applied to two formulas, step by step."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.logic.formulas import atoms_of, from_sympy, parse_formula
from mgp_logic.logic.holes import REWRITE
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, whole_tree
from mgp_logic.operators.interpreter import execute
from mgp_logic.operators.machine import Machine
from mgp_logic.operators.outcomes import OUTCOMES
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.problems.problem import Limits, Problem
from mgp_logic.terms.names import input_name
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


def apply_operator(
    operator: str | Term,
    first: Any,
    second: Any,
    *,
    seed: int = 0,
    grammar: Any = None,
    rules: Any = None,
    language: Any = None,
    problem: Problem | None = None,
    max_depth: int = 2000,
) -> Application:
    """Apply an operator, written in prefix form or in the syntax of `grammar`, to two parents.

    The parents are Boolean formulas, unless they belong to a `language` or a `problem`.

    >>> print(apply_operator("subs(up2(bott1), up1(bott2))", "and(a, not(b))", "or(c, d)"))
    bott1      [and(a, not(b))]
    up2        and(a, [not(b)])
    bott2      [or(c, d)]
    up1        or([c], d)
    subs       or([not(b)], d)
    changed: or(not(b), d)
    """
    tree = parse_operator(operator, None if grammar is None else Language.load(grammar))
    language, parents = _parents(first, second, language, problem)
    if not 0 <= max_depth <= 10_000:
        raise InputError(f"max_depth is from 0 to 10,000, not {max_depth}")
    for parent in parents:
        if parent not in language or parent.depth > max_depth or parent.size > 1_000_000:
            raise InputError(
                f"the parent {parent!r} is outside the language {language.name!r}, or past max_depth"
            )
    symbols = {part.symbol for part in tree.subterms()}
    operators = Store(symbols)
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
    machine = Machine(operators, symbols, Vocabulary(Rules.load(rules)), target, stream)
    roots = np.array([[operators.add(tree)], [store.add(parents[0])], [store.add(parents[1])]], np.int32)
    start = stream.state
    made = machine.apply(*roots)
    steps = []
    length = 0
    for part in _postfix(tree) if machine.state.program_length >= 0 else ():
        # Each step reruns a longer stretch of the program, with the same draws.
        length += int(np.diff(machine.state.starts)[operators.numbers[part.symbol]])
        stream.state = start
        machine.prepare(1)
        if execute(machine.state, roots[1, 0], roots[2, 0], length):
            break
        steps.append(_last_step(machine, part))
    return Application(store.term(made.children[0]), OUTCOMES[made.outcomes[0]], steps)


def _parents(first: Any, second: Any, language: Any, problem: Problem | None) -> tuple[Language, list[Term]]:
    if problem is not None:
        return problem.language, [problem.parse(first), problem.parse(second)]
    if language is not None:
        language = Language.load(language)
        return language, [
            each if isinstance(each, Term) else language.parse(each) for each in (first, second)
        ]
    parents = [
        each if isinstance(each, Term) else parse_formula(each) if isinstance(each, str) else from_sympy(each)
        for each in (first, second)
    ]
    return Language.load("boolean").with_inputs(
        [input_name(atom) for atom in atoms_of(*parents)] or ["x0"]
    ), parents


def _postfix(tree: Term) -> list[Term]:
    order = []
    pending = [tree]
    while pending:
        order.append(pending.pop())
        pending += order[-1].children[: 1 if order[-1].symbol == REWRITE else None]
    return order[::-1]


def _last_step(machine: Machine, operator: Term) -> Step:
    state = machine.state
    cursor = []
    frame = state.stack["frame"][state.height - 1]
    while frame != ROOT:
        cursor.append(int(state.frames["place"][frame]))
        frame = state.frames["below"][frame]
    return Step(operator, state.store.term(whole_tree(state, 0)[0]), tuple(reversed(cursor)))
