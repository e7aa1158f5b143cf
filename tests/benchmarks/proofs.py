"""Proof search on the theorems of Principia Mathematica, beside the E prover, and on goals it was not tuned on.

    python -m tests.benchmarks.proofs DATA_FOLDER [PART]...

DATA_FOLDER holds principia.tsv, with the columns name, formula and shortest_known_steps. The search is given
the formulas only. Metamath must accept every proof that is counted.
"""

import csv
import itertools
import random
import resource
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

import click

import mgp_logic as mgp
from mgp_logic.logic.soundness import Models
from tests.test_proofs import metamath_accepts
from tests.test_unification import random_formula

SYSTEMS = {
    "Lukasiewicz's axioms": ["(p -> q) -> ((q -> r) -> (p -> r))", "(~p -> p) -> p", "p -> (~p -> q)"],
    "Meredith's single axiom": ["((((p -> q) -> (~r -> ~s)) -> r) -> t) -> ((t -> p) -> (s -> p))"],
}
TREE_OPERATORS = {"subs(top(rand1), rand2)": 3, "fresh_tree(rand1)": 1}


def verified(proofs):
    with tempfile.TemporaryDirectory() as folder:
        assert metamath_accepts(proofs.to_metamath(), Path(folder))
    return proofs


def matches(proofs, known):
    return sum(outcome.proved and outcome.steps <= known[outcome.name] for outcome in proofs)


def report(label, proofs, known=None):
    run, proved = verified(proofs).run, [outcome for outcome in proofs if outcome.proved]
    print(
        f"{label}: {len(proved)} of {len(proofs)} proved in {run.cpu_seconds:.1f} s; "
        f"{proofs.detachments / run.cpu_seconds:,.0f} detachments a second; "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB"
    )
    if known:
        ratio = statistics.median(outcome.steps / known[outcome.name] for outcome in proved)
        longest = max(outcome.steps / known[outcome.name] for outcome in proved)
        print(
            f"  {matches(proofs, known)} at or under the known length; ratio median {ratio:.2f}, most {longest:.2f}"
        )
        for outcome in proved:
            if outcome.steps < known[outcome.name]:
                print(
                    f"  {outcome.name}: {outcome.steps} steps against {known[outcome.name]}: {outcome.proof.notation}"
                )


def clause(formula, variables):
    def spell(term):
        if not term.children:
            return [f"{'V' if variables else 'a'}_{term.name}"]
        return [f"{term.name[0]}(", *[piece for child in term.children for piece in (",", child)][1:], ")"]

    return f"t({formula.write(spell)})"


def eprover(goals, seconds=2):
    if not shutil.which("eprover"):
        raise click.ClickException("eprover is not installed")
    problem, proved = mgp.proof_problem(goals), 0
    clauses = ["~t(i(X,Y)) | ~t(X) | t(Y)", *(clause(axiom.core, True) for axiom in problem.theory.axioms)]
    theory = "".join(f"cnf(a{number}, axiom, {text}).\n" for number, text in enumerate(clauses))
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    for goal in problem.goals:
        text = f"{theory}cnf(goal, negated_conjecture, ~{clause(goal.core, False)}).\n"
        command = ["eprover", "--auto", "--silent", "--tptp3-in", f"--cpu-limit={seconds}"]
        done = subprocess.run(command, input=text, capture_output=True, text=True)
        found = "Proof found" in done.stdout
        assert found or "ResourceOut" in done.stdout or "time limit" in done.stderr.lower(), done.stderr
        proved += found
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"E, {seconds} s a goal: {proved} of {len(problem.goals)} proved in {spent:.0f} s")


def forward_with(*sources):
    """The forward set-up, with only these populations of operators acting on proofs."""
    graph = mgp.load_setup("forward")
    nodes = {node.name: node for node in graph}
    trees = mgp.FixedOperators("trees", TREE_OPERATORS)
    graph.add_edges_from((trees, nodes[name], {"share": 0.25}) for name in ("theorems", "lemmas"))
    unused = {"modus-ponens", "trees", "operators"} - set(sources)
    unused |= {"variation"} if "operators" in unused else set()
    graph.remove_nodes_from([node for node in graph if node.name in unused])
    return graph


def compare(goals, known, detachments, seeds):
    arms = {
        "Modus Ponens alone": forward_with("modus-ponens"),
        "tree operators alone": forward_with("trees"),
        "both, with evolved operators": forward_with("modus-ponens", "trees", "operators"),
        "the default, with backward steps": "default",
    }

    def spent(run):
        return run.population("theorems").evaluator.detachments >= detachments

    for label, setup in arms.items():
        runs = [
            verified(
                mgp.prove(goals, setup=setup, seed=seed, stop="budget", generations=10**6, callback=spent)
            )
            for seed in range(1, seeds + 1)
        ]
        proved = [sum(outcome.proved for outcome in proofs) for proofs in runs]
        rate = sum(proofs.detachments for proofs in runs) / sum(proofs.run.cpu_seconds for proofs in runs)
        print(
            f"{label}: proved {proved}, matched {[matches(proofs, known) for proofs in runs]}; {rate:,.0f} a second"
        )


def unseen(goals, seconds):
    rng = random.Random(2)
    formulas = (random_formula(rng, 6, "pqrst") for _ in itertools.count())
    tautologies = list(
        itertools.islice((f for f in formulas if 20 <= f.size <= 60 and not Models().counterexample(f)), 200)
    )
    report("random tautologies", mgp.prove(tautologies, seed=1, stop="first", cpu_limit=seconds))
    for label, axioms in SYSTEMS.items():
        report(label, mgp.prove(goals, axioms=axioms, seed=1, stop="first", cpu_limit=seconds))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(["default", "forward", "eprover", "compare", "unseen"]))
@click.option("--seconds", default=60.0, help="CPU seconds for each search.")
@click.option("--seed", default=1)
@click.option("--detachments", default=2_000_000, help="The budget of each run in the comparison.")
@click.option("--seeds", default=5, help="Runs of each arm in the comparison.")
def main(folder, parts, seconds, seed, detachments, seeds):
    with open(folder / "principia.tsv", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    goals = {row["name"]: row["formula"] for row in rows}
    known = {row["name"]: int(row["shortest_known_steps"]) for row in rows}
    for part in parts or ("default", "forward", "eprover", "compare", "unseen"):
        if part == "eprover":
            eprover(goals)
        elif part == "compare":
            compare(goals, known, detachments, seeds)
        elif part == "unseen":
            unseen(goals, seconds)
        else:
            report(part, mgp.prove(goals, setup=part, seed=seed, stop="budget", cpu_limit=seconds), known)


if __name__ == "__main__":
    main()
