"""The checker, the outputs and the Metamath export, on proofs that are given."""

import shutil
import subprocess

import networkx as nx
import pytest

import mgp_logic as mgp
from mgp_logic.domains.proofs.checking.theory import expand, standard_theory
from mgp_logic.domains.proofs.formats.metamath import to_metamath
from mgp_logic.logic.formulas import parse_formula

SYLLOGISM = "DD2D1D2DD2D1211"


def metamath_accepts(text, folder):
    if not shutil.which("metamath"):
        pytest.skip("metamath is not installed")
    (folder / "proofs.mm").write_text(text)
    commands = ["metamath", "set scroll continuous", "read proofs.mm", "verify proof *", "exit"]
    said = subprocess.run(commands, cwd=folder, capture_output=True, text=True, timeout=60).stdout
    faults = [line for line in said.splitlines() if line.startswith("?") or "not proved" in line]
    return "All proofs in the database were verified" in said and not faults


def test_a_proof_shows_itself_as_a_derivation_as_notation_and_as_a_graph():
    proof = mgp.check_proof("DD211", "p -> p")
    assert (proof.steps, proof.notation) == (5, "DD211")
    assert [" ".join(line.split()) for line in proof.derivation().splitlines()] == [
        "1. (A -> (B -> C)) -> ((A -> B) -> (A -> C)) axiom ax2",
        "2. A -> (B -> A) axiom ax1",
        "3. (A -> B) -> (A -> A) mp 1, 2",
        "4. A -> A mp 3, 2",
        "5. p -> p instance of 4",
    ]
    graph = proof.to_networkx()
    assert nx.is_directed_acyclic_graph(graph)
    assert sorted(graph.edges(data="role")) == [
        (1, 3, "major"),
        (2, 3, "minor"),
        (2, 4, "minor"),
        (3, 4, "major"),
    ]


@pytest.mark.parametrize(
    ("notation", "message"),
    [
        ("DD212", "not an instance"),
        ("D1D33", "at symbol 3, in D33, the rule mp does not apply"),
        ("DD21", "lacks a premise"),
        ("D211", "2 proofs"),
        ("DD214", "no axiom"),
    ],
)
def test_the_checker_rejects_a_corrupted_proof(notation, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.check_proof(notation, "p -> p")


def test_every_change_of_one_axiom_is_rejected():
    goal = "(p -> q) -> ((q -> r) -> (p -> r))"
    assert mgp.check_proof(SYLLOGISM, goal).steps == 15
    for at, symbol in enumerate(SYLLOGISM):
        for other in set("123") - {symbol} if symbol != "D" else ():
            with pytest.raises(mgp.InputError):
                mgp.check_proof(SYLLOGISM[:at] + other + SYLLOGISM[at + 1 :], goal)


def test_the_atoms_of_premises_are_fixed():
    premises = ["rain", "rain -> wet"]
    assert mgp.check_proof("D[P2][P1]", "wet", premises=premises).steps == 3
    with pytest.raises(mgp.InputError, match="not an instance"):
        mgp.check_proof("[P1]", "wet", premises=premises)


def test_the_tenth_axiom_is_spelt_in_brackets():
    axioms = [f"{'~~' * count}p -> p" for count in range(11)]
    assert mgp.check_proof("D1[10]", "~~" * 9 + "q -> q", axioms=axioms).notation == "D1[10]"


@pytest.mark.parametrize(
    "text", ["p | q", "p & q", "p <-> q", "p ^ q", "nand(p, q)", "nor(p, q)", "if(p, q, r)"]
)
def test_definitions_keep_the_meaning(text):
    import sympy

    formula = parse_formula(f"({text}) & (true | false)")
    core = expand(formula, standard_theory().definitions)
    assert {part.name for part in core.subterms()} <= {"implies", "not", "p", "q", "r"}
    assert not sympy.satisfiable(sympy.Xor(core.to_sympy(), parse_formula(text).to_sympy()))


def test_metamath_accepts_an_export_and_rejects_it_once_corrupted(tmp_path):
    proofs = [
        mgp.check_proof("DD211", "p -> p"),
        None,
        mgp.check_proof(SYLLOGISM, "(a -> b) -> (b -> c) -> a -> c"),
    ]
    text = to_metamath(proofs, proofs[0].theory)
    assert metamath_accepts(text, tmp_path)
    for old, new in [("ax-2 ax-mp", "ax-1 ax-mp"), ("goal-1 $p |- ( p -> p )", "goal-1 $p |- ( p -> a )")]:
        assert old in text
        assert not metamath_accepts(text.replace(old, new, 1), tmp_path)


def test_odd_names_stay_names_in_metamath(tmp_path):
    names = ['"$) x $a |- p $. $("', "wff", '"not"', "implies", '"v.0"', "größe", '"a b"']
    premises = {"$) first": names[0], "second": " -> ".join(names[:4])}
    goal = {"<é $>": f"({' -> '.join(names[4:])}) -> {' -> '.join(names[1:4])}"}
    proof = mgp.check_proof("D1D[P2][P1]", goal, premises=premises)
    assert metamath_accepts(to_metamath([proof], proof.theory), tmp_path)
