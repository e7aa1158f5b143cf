"""Proving goals, and shortening given proofs."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from mgp_logic.domains.proofs.checking.task import Measure
from mgp_logic.domains.proofs.checking.triviality import refuse_if_trivial
from mgp_logic.domains.proofs.formats.goals import Names, listed, read_proofs, read_task
from mgp_logic.domains.proofs.formats.metamath import is_database
from mgp_logic.domains.proofs.problem import ProofProblem
from mgp_logic.domains.proofs.reading import name_of
from mgp_logic.domains.proofs.results import Proofs
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.setups.budget import LIMITS
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.files import AnyPath
from mgp_logic.workers.jobs import Jobs

if TYPE_CHECKING:
    from mgp_logic.domains.proofs.databases.results import ShortenedDatabase


def prove(
    goals: Any,
    *,
    axioms: Any = None,
    premises: Any = None,
    hints: Any = None,
    avoid: Names = (),
    setup: "AnyPath | Graph | None" = None,
    jobs: Jobs = None,
    **options: Any,
) -> Proofs:
    """Search for short proofs of the goals, and for countermodels of those that do not follow.

    The search ends when the proofs stop shrinking or time is up, and for a TPTP problem at the first proof.

    Args:
        goals: A formula as text or sympy, a list or a mapping of them, or a file. Or one rule to derive.
        axioms: The logic, in the same forms. See `proof_problem`.
        premises: Formulas taken as true, whose atoms are fixed.
        hints: Lemmas that a proof is expected to pass through, in the same forms.
        avoid: The names or numbers of axioms that no proof may use.
        setup: A set-up's name, file or graph.
        jobs: The processes that search together, as for `evolve`. With several, a seed no longer repeats a search.
        **options: Those of `evolve`, such as `seed`, `time_limit`, `stop`, `grammar`, `rules` and `out`.

    Returns:
        An outcome per goal.

    Raises:
        InputError: If something cannot be read, or uses a connective that the logic lacks, or if the logic
            proves every formula.

    >>> prove("wet", premises=["rain", "rain -> wet"], seed=1).proof.notation
    'D[P2][P1]'
    """
    return search_for(problem_to_prove(goals, axioms, premises, hints, avoid), setup, jobs, **options)


def problem_to_prove(goals: Any, axioms: Any, premises: Any, hints: Any, avoid: Names) -> ProofProblem:
    task = read_task(goals, axioms, premises, hints, avoid)
    return ProofProblem(replace(task, is_for_answer=True), name_of(goals))


def shorten(
    proofs: Any,
    *,
    axioms: Any = None,
    premises: Any = None,
    hints: Any = None,
    avoid: Names = (),
    theorems: Names = (),
    minimise: Measure = "steps",
    setup: "AnyPath | Graph | None" = None,
    jobs: Jobs = None,
    **options: Any,
) -> "Proofs | ShortenedDatabase":
    """Search for shorter proofs, starting from those given. A proof is only ever replaced by a shorter one.

    The search ends when the proofs stop shrinking or, if a limit is given, at that limit.

    Args:
        proofs: A file in the format of pmproofs.txt, a pmGenerator summary or a list of proofs in D-notation;
            or such proofs as text; or a Metamath database, whose name ends in .mm.
        axioms: The logic, in place of the standard one or the one that the file states.
        premises: Formulas taken as true.
        hints: As for `prove`.
        avoid: The axioms that no new proof may rest on. In a database, any assertions.
        theorems: The labels of a database's theorems to try, in which `*` and `?` are wildcards. By default,
            all that have no distinct-variable conditions.
        minimise: `"steps"` counts a lemma each time that it is used, and `"lines"` counts it once.
        setup: A set-up's name, file or graph.
        jobs: The processes that search together, as for `evolve`.
        **options: Those of `evolve`, such as `seed` and `time_limit`.

    Returns:
        An outcome per proof, with the old proof in `given`. `to_listing()` writes them in the format given.
        For a database it is a `ShortenedDatabase`.

    Raises:
        InputError: If the file cannot be read, or a proof in it is wrong.

    >>> shorten("DD2D1DD211DD211", seed=1).proof.notation
    'DD211'
    """
    if minimise not in get_args(Measure):
        raise InputError(unknown("measure", str(minimise), get_args(Measure)))
    if is_database(proofs):
        # Its kernels are of no use to any other search.
        from mgp_logic.domains.proofs.databases.shortening import shorten_database

        options |= {"axioms": axioms, "premises": premises, "hints": hints, "setup": setup}
        if minimise != "steps":
            options["minimise"] = minimise
        return shorten_database(proofs, listed(theorems), listed(avoid), jobs, **options)
    if theorems:
        raise InputError("only the theorems of a Metamath database (.mm) can be named; leave out --theorem")
    listing, task = read_proofs(proofs, axioms, premises, hints=hints, avoid=avoid)
    task = replace(task, minimise=minimise)
    if options.get("stop") is None and any(options.get(limit) is not None for limit in LIMITS):
        options["stop"] = "budget"
    return search_for(
        ProofProblem(task, Path(listing.file).stem if listing.file else "proofs"), setup, jobs, **options
    )


def search_for(
    problem: ProofProblem, setup: "AnyPath | Graph | None" = None, jobs: Jobs = None, **options: Any
) -> Proofs:
    if not problem.agenda.wanted or (problem.task.conjecture and options.get("stop") is None):
        options["stop"] = "first"
    proofs = Proofs(evolve(problem, setup, jobs=jobs, **options))
    refuse_if_trivial(proofs.witness)
    return proofs
