"""Solutions that the user already has."""

import contextlib
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.files import read_toml
from mgp_logic.files import AnyPath
from mgp_logic.problems.problem import Limits, Problem
from mgp_logic.problems.protocols import Finishes
from mgp_logic.studies.training.labels import Solution
from mgp_logic.studies.training.problem_set import ProblemSet
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

GivenSolutions = AnyPath | Mapping[Any, Any] | Sequence[Any]


def read_solutions(given: GivenSolutions, problem_set: ProblemSet) -> list[Solution]:
    file = given if isinstance(given, str | PathLike) else None
    try:
        by_problem = _by_problem(read_toml(file) if file else given, problem_set)
        solutions = []
        for number, formulas in sorted(by_problem.items()):
            solutions += _checked(formulas, problem_set.problems[number], number)
    except InputError as error:
        if file and not str(error).startswith(str(file)):
            raise InputError(str(error), file) from None
        raise
    return solutions


def _by_problem(given: Any, problem_set: ProblemSet) -> dict[int, Any]:
    places = {origin.place: number for number, origin in enumerate(problem_set.origins)}
    if not isinstance(given, Mapping):
        if hasattr(given, "__iter__"):
            listed = list(given)
        else:
            listed = []
        if len(listed) not in (len(places), problem_set.given_count):
            raise InputError(
                f"give a solution or None for each of the {problem_set.given_count} problems, or a table by their names"
            )
        return {places[place]: each for place, each in enumerate(listed) if each is not None}
    numbers: dict[Any, list[int]] = defaultdict(list)
    for number, (origin, name) in enumerate(zip(problem_set.origins, problem_set.names, strict=True)):
        for key in {problem_set.problems[number], name, origin.name, origin.source or origin.name}:
            numbers[key].append(number)
    for key in given:
        if key not in numbers:
            is_split = any(name.startswith(f"{key}.") for name in problem_set.names)
            fix = " Put a name that has a dot in quotes." if is_split else ""
            raise InputError(
                f"there is a solution for an {unknown('problem', str(key), problem_set.names)}{fix}"
            )
        if len(numbers[key]) > 1:
            raise InputError(
                f"several problems are called {key!r}; name them apart, or give the solutions as a list"
            )
    return {numbers[key][0]: formulas for key, formulas in given.items() if formulas is not None}


def _checked(given: Any, problem: Problem, number: int) -> list[Solution]:
    if isinstance(given, Result):
        given = given.terms
    if not isinstance(given, Mapping):
        given = {problem.outputs[0]: given}
    for output in problem.outputs:
        if output not in given or (isinstance(given[output], list | tuple) and not given[output]):
            raise InputError(
                f"{problem.name} has no solution for {output!r}; give a table with one for each output"
            )
    tolerance = _tolerance(problem)
    solutions = []
    for output, formulas in given.items():
        if not isinstance(formulas, list | tuple):
            formulas = [formulas]
        for formula in formulas:
            if not isinstance(formula, str | Term | int | float) and not hasattr(formula, "free_symbols"):
                raise InputError(f"the solution of {problem.name} is text or a tree, not {formula!r}")
            try:
                tree = problem.parse(str(formula) if isinstance(formula, int | float) else formula)
                error = problem.error_of(tree, output)
            except InputError as fault:
                raise InputError(f"the solution of {problem.name}: {fault}") from None
            if error == math.inf or error > tolerance:
                raise InputError(
                    f"{formula} does not solve {problem.name}: its error is {error:g}; mend or remove it"
                )
            solutions.append(Solution(number, tree, problem.outputs.index(output)))
    return solutions


def _tolerance(problem: Problem) -> float:
    """The user's word is taken where there is no goal, or where a tree's error does not settle whether it solves."""
    evaluator = problem.evaluator(Store(problem.language.symbols), Limits(1, 1, 1_000_000))
    with contextlib.closing(evaluator):
        if evaluator.tolerance == -math.inf or isinstance(evaluator, Finishes):
            return math.inf
        return evaluator.tolerance
