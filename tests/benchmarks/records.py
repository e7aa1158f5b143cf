"""Shorter proofs than those of the public lists of shortest known proofs.

    python -m tests.benchmarks.records DATA_FOLDER PART

DATA_FOLDER holds pmproofs.txt, and pmGenerator's lists in pmgenerator/. Metamath must accept every proof.
"""

import re
import textwrap
from pathlib import Path

import click

import mgp_logic as mgp
from mgp_logic.domains.proofs.checking.checker import is_instance
from mgp_logic.domains.proofs.formats.goals import read_proofs
from mgp_logic.domains.proofs.formats.pmproofs import Principia
from tests.benchmarks.proofs import seed_option, verified
from tests.command import REPOSITORY

PUBLISHED = REPOSITORY / "docs/benchmarks/records"
SINGLE_AXIOMS = ["m", "w1", "w2", "w3", "w4", "w5", "w6"]
CREDITS = dict.fromkeys(
    [*SINGLE_AXIOMS, "s5", "s5proofs"], "Samiro Discher's pmGenerator, as it stood in June 2026"
) | {
    "L-pmproofs": "Samiro Discher's luk-pmproofs, of 6 December 2025",
    "pmproofs": "Metamath, which Norman Megill, Samiro Discher and others maintain, of 26 February 2025",
}
names_argument = click.argument("names", nargs=-1, type=click.Choice(list(CREDITS)))


def path_of(folder, name):
    if name == "pmproofs":
        return folder / "pmproofs.txt"
    return folder / f"pmgenerator/{name}.txt"


def records_in(listing):
    """Each record's title by its name. A summary has them in comments, and its other lines are only lemmas."""
    if isinstance(listing, Principia):
        return {entry.name: entry.name for entry in listing.entries}
    titled = re.findall(r"^% (.*?) \(.* steps.*\n(\[\d+\])", listing.text, re.MULTILINE)
    return {name: title for title, name in titled}


def shortest(listed, others):
    """For each listed proof, the shortest among it and the others that prove its goal."""
    others = sorted(others, key=lambda proof: proof.steps)
    best = []
    for proof in listed:
        shorter = (each for each in others if each.steps < proof.steps)
        fitting = (each for each in shorter if is_instance(proof.goal.core, each.replayed[-1].theorem))
        best.append(next(fitting, proof))
    return best


def published(name):
    """Our proofs in the logic of this list. Two lists share S5."""
    names = ["s5", "s5proofs"] if name.startswith("s5") else [name]
    paths = [PUBLISHED / f"{each}.txt" for each in names]
    return [proof for path in paths if path.exists() for proof in mgp.check_proofs(path)]


def publish(name, listing, listed, found):
    """Write the proofs that beat a record, and none of the list's own."""
    records = records_in(listing)
    pairs = zip(listed, shortest(listed, [*published(name), *found]), strict=True)
    beaten = [(old, new) for old, new in pairs if new is not old and old.goal.name in records]
    header = textwrap.wrap(
        f"Proofs found by mgp-logic that are shorter than those in {name}.txt of {CREDITS[name]}. They were "
        "found by starting from that list. Each has the listed length and the new one. Some may be known by now.",
        76,
    )
    if isinstance(listing, Principia):
        lines = [*header, *principia_lines(listing, beaten)]
    else:
        lines = [*(f"% {line}" for line in header), *summary_lines(listing, beaten)]
    if beaten:
        (PUBLISHED / f"{name}.txt").write_text("\n".join(lines) + "\n")
    saved = sum(old.steps - new.steps for old, new in beaten)
    print(f"{name}: {len(beaten)} of {len(records)} are published, which save {saved:,} steps")


def principia_lines(listing, beaten):
    if listing.polish:
        yield f"\nThe logic: pmGenerator -c -n {'-N -1 ' * listing.is_modal}-s {listing.polish[0]}"
    yield "\n" + "-" * 76
    for old, new in beaten:
        yield "\n" + listing.entry_of(old.goal.formula, f"{old.goal.name} ({old.steps}->{new.steps})", new)


def summary_lines(listing, beaten):
    yield ""
    for number, axiom in enumerate(listing.polish, 1):
        yield f"    {axiom} = {number}"
    titles = records_in(listing)
    for number, (old, new) in enumerate(beaten):
        name = old.goal.name
        yield f"\n% {titles[name]}, {name} in the list ({old.steps}->{new.steps}) ; {new.steps} steps"
        yield f"[{number}] {listing.polish_of(new.replayed[-1].theorem)} = {new.notation}"


@click.group(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.pass_context
def main(context, folder):
    context.obj = folder


@main.command(help="How many records one job beats, from the list alone. By default, the single axioms.")
@names_argument
@click.option("--seconds", default=40.0)
@click.option("--publish", "is_publishing", is_flag=True, help="Add what it finds to the manual.")
@seed_option
@click.pass_obj
def count(folder, names, seconds, is_publishing, seed):
    for name in names or SINGLE_AXIOMS:
        listing, task = read_proofs(path_of(folder, name), None, None)
        proofs = verified(mgp.shorten(path_of(folder, name), seed=seed, cpu_limit=seconds))
        records = [each for each in proofs if each.name in records_in(listing)]
        saved = [each.given.steps - each.steps for each in records if each.steps < each.given.steps]
        print(f"{name}: {len(saved)} of {len(records)} beaten, by {sum(saved):,} steps", flush=True)
        if is_publishing:
            publish(name, listing, task.given, [each.proof for each in proofs])


@main.command(
    help="Search on two jobs from the list and the manual's proofs, and add the gains to the manual."
)
@names_argument
@click.option("--minutes", default=20.0)
@click.pass_obj
def improve(folder, names, minutes):
    for name in names or CREDITS:
        listing, task = read_proofs(path_of(folder, name), None, None)
        start = listing.rewritten(task.given, shortest(task.given, published(name)))
        # A limit in CPU time gives each job its minutes even on a busy machine.
        proofs = verified(mgp.shorten(start, jobs=2, cpu_limit=2 * 60 * minutes))
        print(f"{name}: {proofs.run.cpu_seconds:.0f} CPU seconds, ended by {proofs.run.stop_reason}")
        publish(name, listing, task.given, [each.proof for each in proofs])


if __name__ == "__main__":
    main()
