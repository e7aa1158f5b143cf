"""Proof search on TPTP's condensed-detachment problems, beside the E prover, and on Metamath's pmproofs.txt.

    python -m tests.benchmarks.proofs DATA_FOLDER PART

DATA_FOLDER holds pmproofs.txt, and the problems in tptp/. Metamath must accept every proof that is counted.
"""

import re
import resource
import subprocess
import tempfile
from pathlib import Path

import click
import networkx as nx

import mgp_logic as mgp
from tests.test_proofs import metamath_accepts

MEREDITH = "CCCCCpqCNrNsrtCCtpCsp"
ARMS = {
    "default": (),
    "modus-ponens": ("trained", "own-step", "derived-rules"),
    "trained": ("own-step", "derived-rules"),
}
arm_option = click.option(
    "--arm", type=click.Choice(list(ARMS)), default="default", help="Operators to leave out."
)
seed_option = click.option("--seed", default=1)


def setup_of(arm):
    """The default without some of its populations of operators."""
    graph = nx.DiGraph(mgp.load_setup("default", mgp.proof_problem("p -> p")))
    graph.remove_nodes_from([node for node in graph if node.name in ARMS[arm]])
    return graph


def verified(proofs):
    with tempfile.TemporaryDirectory() as folder:
        assert metamath_accepts(proofs.to_metamath(), Path(folder))
    return proofs


def halves(folder):
    """The problems that are known to have a proof. Every other one, in the order of their names, was tuned on."""
    paths = [
        path for path in sorted(folder.glob("tptp/*.p")) if re.search(r"Status\s*: Unsat", path.read_text())
    ]
    return {"tuned": paths[::2], "untouched": paths[1::2]}


@click.group(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def main(context, folder):
    context.obj = folder


@main.command(help="A line per problem: its half, its name, whether it was proved, and the CPU seconds.")
@click.option("--seconds", default=10.0)
@click.option(
    "--half", type=click.Choice(["tuned", "untouched"]), multiple=True, default=["tuned", "untouched"]
)
@arm_option
@seed_option
@click.pass_obj
def tptp(folder, seconds, half, arm, seed):
    for name in half:
        for path in halves(folder)[name]:
            proofs = verified(mgp.prove(path, setup=setup_of(arm), seed=seed, cpu_limit=seconds))
            print(name, path.stem, proofs.proved, f"{proofs.run.cpu_seconds:.3f}", sep="\t", flush=True)


@main.command(help="The same lines for E.")
@click.option("--seconds", default=10)
@click.pass_obj
def eprover(folder, seconds):
    for name, paths in halves(folder).items():
        for path in paths:
            command = ["eprover", "--auto", f"--cpu-limit={seconds}", "-s", "-R", path]
            said = subprocess.run(command, capture_output=True, text=True).stdout
            spent = re.search(r"Total time\s*: ([\d.]+)", said)
            print(
                name,
                path.stem,
                "status Unsatisfiable" in said,
                spent[1] if spent else seconds,
                sep="\t",
                flush=True,
            )


def report(proofs, listed):
    pairs = [
        (outcome.steps, known.steps)
        for outcome, known in zip(verified(proofs), listed, strict=True)
        if outcome.proved
    ]
    print(
        f"{len(pairs)} proved, {sum(ours <= known for ours, known in pairs)} at or under the listed length, "
        f"{sum(ours < known for ours, known in pairs)} under it; {proofs.run.cpu_seconds:.0f} s, "
        f"{proofs.detachments / proofs.run.cpu_seconds:,.0f} detachments a second, "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB"
    )


@main.command(help="The theorems of pmproofs.txt, from their formulas alone.")
@click.option("--seconds", default=60.0)
@click.option("--meredith", is_flag=True, help="From Meredith's single axiom.")
@arm_option
@seed_option
@click.pass_obj
def formulas(folder, seconds, meredith, arm, seed):
    listed = mgp.check_proofs(folder / "pmproofs.txt")
    goals = {proof.goal.name: proof.goal.core for proof in listed}
    options = {"axioms": MEREDITH, "stop": "first"} if meredith else {"stop": "budget"}
    report(mgp.prove(goals, setup=setup_of(arm), seed=seed, cpu_limit=seconds, **options), listed)


@main.command(help="The same theorems, from their listed proofs.")
@click.option("--seconds", default=120.0)
@click.option("--export", type=click.Path())
@seed_option
@click.pass_obj
def shorten(folder, seconds, export, seed):
    proofs = mgp.shorten(folder / "pmproofs.txt", seed=seed, cpu_limit=seconds)
    report(proofs, [outcome.given for outcome in proofs])
    if export:
        proofs.export(export)


@main.command(help="Two jobs against one, on the formulas alone. It needs two idle cores.")
@click.option("--seconds", default=10.0, help="On the clock.")
@seed_option
@click.pass_obj
def jobs(folder, seconds, seed):
    for count in (1, 2):
        proofs = mgp.prove(folder / "pmproofs.txt", seed=seed, stop="budget", time_limit=seconds, jobs=count)
        print(
            f"{count} jobs: {proofs.detachments / seconds:,.0f} detachments a second on the clock; "
            f"{sum(outcome.proved for outcome in proofs)} proved, in {sum(each.steps or 0 for each in proofs):,} steps"
        )


if __name__ == "__main__":
    main()
