"""The census of Edmonds (2001): what a language's random operators do to random formulas."""

from collections.abc import Sequence
from typing import Unpack

import numpy as np

from mgp_logic.compiled.arrays import FloatTable
from mgp_logic.compiled.random import Stream, draw_word
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.census.results import Census
from mgp_logic.studies.census.trials import (
    CUT_AND_GRAFT,
    CensusOptions,
    CensusSettings,
    Sample,
    check_operators,
    problem_for,
    settings_for,
    started_run,
)

CUT_AND_GRAFT_REPEATS = 100


def census(
    grammar: AnyPath | Language = "edmonds_full",
    problem: Problem | AnyPath | None = None,
    *,
    rules: AnyPath | Rules | Sequence[AnyPath | Rules] | None = None,
    seed: int = 0,
    **settings: Unpack[CensusOptions],
) -> Census:
    """Try random operators on pairs of random formulas, and follow a population that they act on.

    The defaults are the paper's: 200 full operators of depth 5, each on 50 pairs drawn by fitness from 10,000
    full formulas of depth 7, for even 3-parity.

    Args:
        grammar: The language of the operators.
        problem: What scores the formulas: a problem of any kind, or what `load_problem` takes. By default it is a
            small problem of the domain that the operators are for.
        rules: Rule files that define primitives of the language.
        seed: The same seed gives the same census.
        settings: The fields of `CensusSettings`.

    Returns:
        What each operator did, with estimates per kind of operator and per primitive.

    Raises:
        InputError: If a setting is bad, or the operators cannot act on the problem's formulas.

    >>> census(Language.load("edmonds").without("subs"), operators=20, formulas=100).counts["propagation"]
    20
    """
    language = Language.load(grammar)
    known = Rules.load(rules)
    check_operators(language)
    problem = problem_for(language, known, problem)
    chosen = settings_for(problem, **settings)
    sample = Sample(language, known, problem, chosen, seed)
    arms: dict[str, Language | str] = {
        "language": language,
        "cut_and_graft": CUT_AND_GRAFT,
        "propagation": "bott1",
    }
    terms = sample.operators.terms()
    observed = sample.observe_operators()
    reference = sample.observe_cut_and_graft(CUT_AND_GRAFT_REPEATS)
    varieties = {}
    if chosen.generations:
        seeds = _seeds(sample.run.seed, chosen)
        for arm, acting in arms.items():
            varieties[arm] = np.array([_follow(acting, known, problem, chosen, each) for each in seeds])
    return Census(
        sample.operators.language,
        problem.name,
        chosen,
        sample.run.seed,
        sample.adjusted,
        terms,
        observed,
        reference,
        varieties,
    )


def _seeds(seed: int, settings: CensusSettings) -> list[int]:
    """Every arm starts from the same formulas. Each replicate has its own, and its own operators."""
    stream = Stream(seed, "replicates")
    return [draw_word(stream) for _ in range(settings.replicates)]


def _follow(
    acting: Language | str, rules: Rules, problem: Problem, settings: CensusSettings, seed: int
) -> FloatTable:
    """Per generation, the shares of a population's trees and of its behaviours that are distinct."""
    run = started_run(acting, rules, problem, settings, settings.population, seed)
    (base,) = run.bases
    distinct = []
    for generation in range(settings.generations + 1):
        if generation:
            run.step()
        keys = base.store.nodes["digest"][base.members["root"]], base.members["behaviour"]
        distinct.append([len(set(each.tolist())) / len(each) for each in keys])
    return np.array(distinct)
