"""One operator applied to two parents, which are Boolean formulas unless the caller says otherwise."""

from typing import Any

from mgp_logic.languages.language import Language
from mgp_logic.logic.formulas import atoms_of, from_sympy, parse_formula
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.application import Application, trace_operator
from mgp_logic.operators.text import parse_operator
from mgp_logic.problems.problem import Problem
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term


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
    if grammar is not None:
        grammar = Language.load(grammar)
    tree = parse_operator(operator, grammar)
    if problem is not None:
        language = problem.language
        parents = [problem.parse(first), problem.parse(second)]
    elif language is not None:
        language = Language.load(language)
        parents = [each if isinstance(each, Term) else language.parse(each) for each in (first, second)]
    else:
        parents = [_formula(first), _formula(second)]
        inputs = [input_name(atom) for atom in atoms_of(*parents)]
        language = Language.load("boolean").with_inputs(inputs or ["x0"])
    return trace_operator(tree, parents, language, problem, Rules.load(rules), seed, max_depth)


def _formula(given: Any) -> Term:
    if isinstance(given, Term):
        return given
    if isinstance(given, str):
        return parse_formula(given)
    return from_sympy(given)
