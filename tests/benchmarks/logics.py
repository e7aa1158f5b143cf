"""Writes random logics as TPTP problems, to train operators on.

    python -m tests.benchmarks.logics FOLDER

A logic's axioms are drawn from a pool: well-known laws of implication, with or without those of negation, or random
laws of equivalence. Its goal is another law of the pool, which a search with random operators proved late. So it
has a proof, but no easy one.
"""

import itertools
import random
import re
from pathlib import Path

import click

import mgp_logic as mgp
from mgp_logic.domains.proofs.checking.syntax import leaves_of

IMPLICATION = re.findall(
    r"\w+",
    """CpCqp CCpqCCqrCpr CCqrCCpqCpr CCpCqrCqCpr CCpCpqCpq CCpCqrCCpqCpr CCpqCCpCqrCpr CpCCpqq CCCpqpp
CCCpqqCCqpp CCCpqrCqr CCCpqrCCprr CCCpqrCCrpp CCpCqrCCsqCpCsr CCpqCCCpqrCpr CCpqCCrCqsCrCps CCCCpqrsCCqrs""",
)
NEGATION = re.findall(
    r"\w+",
    "CCNpNqCqp CCpqCNqNp CCNpqCNqp CCpNqCqNp CNNpp CpNNp CNpCpq CCNppp CCpNpNp CCpqCCNpqq CCNpqCCNpNqp",
)
FAMILIES = "implication", "negation", "equivalence"
CANDIDATES, GENERATIONS, LATE = 8, 30, 12
RANDOM_OPERATORS = {
    "trained.size": 20,
    "trained.frozen": False,
    "trained.init": "grow",
    "trained.immigrants": 0.3,
    "trained.credit": "usefulness",
    "trained.shuffle_credit": True,
    "trained.trials": {"name": "rank", "curve": "linear", "pressure": 1.8},
    "trained.admission": {"name": "distinct", "share": 0.2},
}


def equivalence(rng):
    """Any formula in which each atom occurs twice is a law. It is drawn again if a part of it is one."""
    while True:
        parts = rng.sample(list("pqrs") * 2, 8)
        while len(parts) > 1:
            at = rng.randrange(len(parts) - 1)
            parts[at : at + 2] = [f"E{parts[at]}{parts[at + 1]}"]
            if len(parts) > 1 and not any(parts[at].count(atom) % 2 for atom in "pqrs"):
                break
        else:
            return parts[0]


def draw(rng, family):
    """Axioms, and candidates for the goal."""
    if family == "equivalence":
        return [equivalence(rng) for _ in range(rng.randint(1, 2))], [
            equivalence(rng) for _ in range(CANDIDATES)
        ]
    axioms = rng.sample(IMPLICATION, rng.randint(3, 4))
    if family == "implication":
        return axioms, rng.sample(IMPLICATION, CANDIDATES)
    return axioms + rng.sample(NEGATION, 2), rng.sample(NEGATION, CANDIDATES)


def late_problem(axioms, candidates, seed):
    """The text of the problem whose goal is the candidate that is proved last, if that is late."""
    try:
        problem = mgp.proof_problem(candidates, axioms=axioms)
    except mgp.InputError:
        # Some random logics prove every formula.
        return None
    proved = {}

    def watch(run):
        steps = run.population("lemmas").evaluator.steps()
        for goal, place in problem.agenda.places.items():
            if steps[place]:
                proved.setdefault(goal, run.generation)

    options = {"generations": GENERATIONS, "settings": RANDOM_OPERATORS, "progress": False}
    mgp.evolve(problem, "untrained", seed=seed, callback=watch, **options)
    last = max(proved, key=proved.get, default=None)
    is_late = proved.get(last, 0) >= LATE
    return (
        tptp([axiom.core for axiom in problem.theory.axioms], problem.goals[last].core) if is_late else None
    )


def literal(formula, prefix):
    numbers = {name: at for at, name in enumerate(leaves_of(formula))}
    named = formula.fold(
        lambda at, parts: mgp.Term(at.name if parts else f"{prefix}{numbers[at.name]}", parts)
    )
    return f"theorem({named})"


def tptp(axioms, goal):
    rule = f"~theorem({axioms[0].name}(X, Y)) | ~theorem(X) | theorem(Y)"
    lines = [f"cnf(detachment, axiom, {rule})."]
    lines += [f"cnf(axiom{at}, axiom, {literal(axiom, 'X')})." for at, axiom in enumerate(axioms, 1)]
    return "\n".join([*lines, f"cnf(goal, negated_conjecture, ~{literal(goal, 'a')}).", ""])


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option("--count", default=27)
@click.option("--seed", default=1)
def main(folder, count, seed):
    folder.mkdir(parents=True, exist_ok=True)
    rng = random.Random(seed)
    for number, family in zip(range(count), itertools.cycle(FAMILIES)):
        while not (text := late_problem(*draw(rng, family), rng.randrange(10**6))):
            pass
        (folder / f"{family}-{number:02}.p").write_text(text)


if __name__ == "__main__":
    main()
