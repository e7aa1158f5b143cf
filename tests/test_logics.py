"""Logics of users' own: their notations, rules and definitions, countermodels, and TPTP problems."""

import itertools
import json

import pytest

import mgp_logic as mgp
from mgp_logic.domains.proofs.checking.syntax import leaves_of
from tests.command import mgp_here, untimed
from tests.test_proofs import metamath_accepts

POSITIVE = ["p -> (q -> p)", "(p -> (q -> r)) -> ((p -> q) -> (p -> r))"]
INTUITIONISTIC = [
    *POSITIVE,
    *("p & q -> p", "p & q -> q", "p -> (q -> p & q)", "p -> p | q", "q -> p | q"),
    *("(p -> r) -> ((q -> r) -> (p | q -> r))", "(p -> q) -> ((p -> ~q) -> ~p)", "~p -> (p -> q)"),
]
MODAL = [*POSITIVE, "[](p -> q) -> ([]p -> []q)", "A -> B, A |- B", "A |- □A"]
PEIRCE = "((p -> q) -> p) -> p"
DETACHMENT = "cnf(cd, axiom, ~t(X) | ~t(i(X, Y)) | t(Y)).\n"
AXIOMS = "cnf(k, axiom, t(i(X, i(Y, X)))).\ncnf(s, axiom, t(i(i(X, i(Y, Z)), i(i(X, Y), i(X, Z))))).\n"
TPTP_PEIRCE = "t(i(i(i(a, b), a), a))"


def first(goals, axioms=None, **options):
    return mgp.prove(goals, axioms=axioms, **{"seed": 1, "stop": "first", "generations": 130} | options)


def is_countermodel(data, outcome, theory):
    """Judged from the JSON alone, by brute force."""
    tables = {(each["connective"], each["arity"]): each["table"] for each in data["tables"]}

    def holds(formula, valuation):
        def value(term, parts):
            found = tables.get((term.name, len(parts)), valuation.get(term.name))
            for part in parts:
                found = found[part]
            return found

        return formula.fold(value) in data["designated"]

    laws = [((), axiom.core) for axiom in theory.axioms] + [rule[1:] for rule in theory.inferences]
    for premises, conclusion in laws:
        names = leaves_of(*premises, conclusion)
        for row in itertools.product(range(data["values"]), repeat=len(names)):
            valuation = dict(zip(names, row, strict=True))
            if all(holds(each, valuation) for each in premises) and not holds(conclusion, valuation):
                return False
    given = all(holds(premise.core, data["valuation"]) for premise in theory.premises)
    return given and not holds(outcome.goal.core, data["valuation"])


@pytest.mark.parametrize(
    ("goal", "axioms", "premises", "values"),
    [
        (PEIRCE, POSITIVE, None, 3),
        ("p | ~p", INTUITIONISTIC, None, 3),
        ("p -> q", POSITIVE, None, 2),
        ("a", POSITIVE, ["(a -> b) -> a"], 3),
        ("[]p -> p", MODAL, None, 2),
    ],
)
def test_a_goal_that_does_not_follow_has_a_countermodel(goal, axioms, premises, values):
    outcome = first(goal, axioms, premises=premises)[0]
    data = json.loads(json.dumps(outcome.to_data()))
    assert (data["status"], data["proved"], data["countermodel"]["values"]) == ("unprovable", False, values)
    theory = mgp.proof_problem(goal, axioms=axioms, premises=premises).theory
    assert is_countermodel(data["countermodel"], outcome, theory)


def test_the_check_of_a_countermodel_fails_where_it_should():
    problem = mgp.proof_problem([PEIRCE, "p -> p"], axioms=POSITIVE)
    countermodel = first(PEIRCE, POSITIVE)[0].countermodel
    assert [countermodel.refutes(goal.core, problem.theory) for goal in problem.goals] == [True, False]
    stronger = mgp.proof_problem("p", axioms=[*POSITIVE, PEIRCE]).theory
    assert not countermodel.refutes(problem.goals[0].core, stronger)


def test_a_search_with_countermodels_resumes_exactly(tmp_path):
    goals = [PEIRCE, "((a -> b) -> a) -> a", "(p -> q) -> ((q -> r) -> (p -> r))"]
    options = {"axioms": POSITIVE, "seed": 1, "stop": "budget"}
    straight = mgp.prove(goals, generations=24, **options)
    assert [outcome.status for outcome in straight] == ["unprovable", "unprovable", "proved"]
    mgp.prove(goals, generations=19, out=tmp_path, **options)
    assert untimed(mgp.Proofs(mgp.resume(tmp_path, generations=24)).to_data()) == untimed(straight.to_data())


@pytest.mark.parametrize(
    ("goal", "axioms", "notation"),
    [
        ("CpCqp", None, "1"),
        ("false -> ~q", ["false -> p", "~A := A -> false"], "1"),
        ("Cpp", "CCpqCCqrCpr,CCNppp,CpCNpq", None),
        ("Epp", "EEpqEErqEpr", None),
        ("p & q -> q & p", INTUITIONISTIC, None),
        ("[]p -> [](q -> p)", MODAL, "D3N1"),
        (
            "~p | p",
            [
                "~(p | p) | p",
                "~q | (p | q)",
                "~(~q | r) | (~(p | q) | (p | r))",
                "~(p | q) | (q | p)",
                "A, ~A | B |- B",
            ],
            None,
        ),
        ("p -> (q -> p)", ["A -> B := ~A | B", "q -> (p | q)"], "1"),
        ("f(e(), s(e()), s(s(e())))", ["e()", "A |- s(A)", "A, B, s(B) |- f(A, B, s(B))"], "[R2]1N1NN1"),
    ],
)
def test_any_logic_is_searched_and_exported(goal, axioms, notation, tmp_path):
    proofs = first(goal, axioms)
    assert proofs.proved
    assert notation in (None, proofs.proof.notation)
    assert mgp.check_proof(proofs.proof.notation, goal, axioms=axioms).steps == proofs[0].steps
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_word_that_is_an_atom_elsewhere_is_not_polish():
    assert first("Animal", premises=["Cat", "Cat -> Animal"]).proof.notation == "D[P2][P1]"


@pytest.mark.parametrize(
    ("goal", "axioms", "message"),
    [
        ("p & ~p", "CCpqCCqrCpr\nCCNppp\nCpCNpq", r"neither use nor define.*: A & B := ~\(A -> ~B\)"),
        ("~p -> ~p", ["false -> p"], ": ~A := A -> false"),
        ("p", ["p -> p", "q"], "lone variable"),
        ("CpCq", None, "as Polish notation: it ends too soon"),
        ("p", ["p | p"], "add their rule"),
        ("p", ["p -> p", "A |- []A"], "none detaches"),
        ("p", ["p -> p", "A & B := B | A", "A | B := A & B"], "in terms of itself"),
        ("p", ["p -> p", "A & B := C"], "only on its right"),
        ("p", ["p -> p", "A & A := A"], "cannot be defined"),
        ("f(A) := A", None, "a goal is a formula"),
        (["p |- p", "p -> p"], None, "ask for it alone"),
    ],
)
def test_what_a_logic_cannot_mean_is_refused(goal, axioms, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.proof_problem(goal, axioms=axioms)


@pytest.mark.parametrize(
    ("question", "status"),
    [
        ("cnf(goal, negated_conjecture, ~t(i(a, a))).", "Unsatisfiable"),
        (f"cnf(goal, negated_conjecture, ~{TPTP_PEIRCE}).", "Satisfiable"),
        (f"cnf(both, negated_conjecture, ~t(i(a, a)) | ~{TPTP_PEIRCE}).", "Satisfiable"),
        (
            f"cnf(a, negated_conjecture, ~{TPTP_PEIRCE}). cnf(b, negated_conjecture, ~t(i(a, a))).",
            "Unsatisfiable",
        ),
        ("cnf(some, negated_conjecture, ~t(i(X, a))).", "Unsatisfiable"),
        ("cnf(h, hypothesis, t(a)). cnf(goal, negated_conjecture, ~t(i(b, a))).", "Unsatisfiable"),
        ("cnf(h, axiom, t(i(f, X))). cnf(goal, negated_conjecture, ~t(i(a, b))).", "Satisfiable"),
        (
            "fof(goal, conjecture, ! [X, Y] : (t(i(X, X)) & t(i(Y, i(X, X)))), file('a', [b]), [c]).",
            "Theorem",
        ),
        ("fof(goal, conjecture, ! [X, Y] : (t(X) => t(i(Y, X)))).", "Theorem"),
        ("fof(goal, conjecture, ! [X, Y] : t(i(X, Y))).", "CounterSatisfiable"),
        (
            "fof(n, axiom, ! [X] : (t(l(X)) <= t(X))). /* c */ fof('a goal', conjecture, t(l(i(a, a)))).",
            "Theorem",
        ),
        ("cnf(h, hypothesis-local(x), t(a)). fof(goal, conjecture-main, t(i(b, a))).", "Theorem"),
        ("fof(goal, conjecture, t(i(a, a)), a/b /* Peirce's (not this */, [c]).", "Theorem"),
        ("fof(which, question, ? [X] : t(i(X, a))).", "Theorem"),
        ("fof(g, conjecture, t(a) | t(i(a, a))). fof(h, question, t(i(b, b))).", "Theorem"),
        (f"fof(g, conjecture, t(i(a, a))). fof(h, conjecture, {TPTP_PEIRCE}).", "CounterSatisfiable"),
        ("fof(goal, conjecture, ~ ! [X] : t(X)).", "CounterSatisfiable"),
        ("fof(goal, conjecture, $false).", "CounterSatisfiable"),
        ("fof(goal, conjecture, t(a) | $true).", "Theorem"),
        ("cnf(h, axiom, ~t(i(a, a))). fof(goal, conjecture, $false).", "Theorem"),
        ("cnf(goal, negated_conjecture, t(b)).", "Satisfiable"),
        ("cnf(goal, negated_conjecture, ~t(X)).", "Unsatisfiable"),
        ("cnf(all, axiom, t(X)). cnf(goal, negated_conjecture, ~t(a)).", "Unsatisfiable"),
        ("include('Axioms/base.ax', *). fof(goal, conjecture, ! [X] : t(X)).", "Theorem"),
    ],
)
def test_a_tptp_problem_gets_its_status(question, status, tmp_path):
    (tmp_path / "Axioms").mkdir()
    (tmp_path / "Axioms/base.ax").write_text(f"% A comment\n{AXIOMS}cnf(unused, axiom, t(i(X, Y))).")
    (tmp_path / "Problems/LCL").mkdir(parents=True)
    path = tmp_path / "Problems/LCL/one.p"
    path.write_text(f"include('Axioms/base.ax', [k, s]).\n{DETACHMENT}{question}\n")
    done = mgp_here("prove", path, "--seed", 1, "--generations", 70, "--export", tmp_path / "out.mm")
    assert done.stdout.startswith(f"% SZS status {status} for one\n")
    assert metamath_accepts((tmp_path / "out.mm").read_text(), tmp_path)


def test_a_tptp_problem_is_a_problem_for_any_command_and_survives_a_checkpoint(tmp_path):
    (tmp_path / "one.p").write_text(f"{DETACHMENT}{AXIOMS}cnf(goal, negated_conjecture, ~t(i(a, a))).")
    assert (
        mgp.Proofs(mgp.evolve(tmp_path / "one.p", generations=0, out=tmp_path / "run")).szs_status == "GaveUp"
    )
    proofs = mgp.Proofs(mgp.resume(tmp_path / "run", generations=10))
    assert (proofs.to_data()["szs_status"], proofs.proof.steps) == ("Unsatisfiable", 5)


@pytest.mark.parametrize(
    ("clause", "message"),
    [
        ("cnf(odd, axiom, i(X, X) = top).", "odd has an equation"),
        ("cnf(odd, axiom, t(X) | t(n(X))).", "odd has more than one positive literal"),
        ("cnf(odd, axiom, ~t(X) | u(X)).", "odd has a second predicate"),
        ("cnf(odd, axiom, t(X, Y)).", "odd has the predicate t of 2 arguments"),
        ("cnf(odd, negated_conjecture, ~t(n(X)) | ~t(X)).", "odd asks for several formulas that share"),
        ("fof(odd, conjecture, ~t(a) & ~t(b)).", "odd has more than one positive literal once it is negated"),
        (
            "fof(odd, conjecture, t(a) => t(b)). fof(g, conjecture, t(a)).",
            "odd is one of several conjectures",
        ),
        ("fof(odd, unknown, t(a)).", "odd has the role unknown; make it an axiom"),
        ("tff(odd, type, a: $i).", "odd is in TFF"),
        ("cnf(odd, axiom, t(i(X, X)).", "cannot read it as TPTP"),
        ("include('absent.ax').", "cannot find the included file absent.ax"),
    ],
)
def test_a_tptp_problem_outside_the_class_is_refused(clause, message, tmp_path):
    (tmp_path / "one.p").write_text(f"{DETACHMENT}{AXIOMS}{clause}\ncnf(goal, negated_conjecture, ~t(a)).")
    with pytest.raises(mgp.InputError, match=f"one.p, line 4: .*{message}"):
        mgp.proof_problem(tmp_path / "one.p")


def test_a_tptp_problem_without_goals_is_saved_and_exported(tmp_path):
    (tmp_path / "one.p").write_text(f"{DETACHMENT}{AXIOMS}fof(goal, conjecture, ~t(i(a, a))).")
    assert mgp.prove(tmp_path / "one.p", out=tmp_path / "run").proof is None
    mgp.Proofs(mgp.resume(tmp_path / "run")).export(tmp_path / "out.txt")
    assert "% SZS status CounterSatisfiable for one\n" in (tmp_path / "out.txt").read_text()


def test_what_a_conjecture_assumes_is_no_axiom_of_the_file(tmp_path):
    (tmp_path / "one.p").write_text(f"{DETACHMENT}{AXIOMS}fof(goal, conjecture, t(a) => t(i(b, a))).")
    assert [each.name for each in mgp.proof_problem("i(p, p)", axioms=tmp_path / "one.p").theory.axioms] == [
        "k",
        "s",
    ]


def test_an_included_file_is_never_written_over(tmp_path):
    (tmp_path / "base.txt").write_text(DETACHMENT + AXIOMS)
    (tmp_path / "one.p").write_text("include('base.txt').\ncnf(goal, negated_conjecture, ~t(i(a, a))).")
    assert mgp_here("prove", tmp_path / "one.p", "--export", tmp_path / "base.txt").returncode == 2
    assert (tmp_path / "base.txt").read_text() == DETACHMENT + AXIOMS


@pytest.mark.parametrize(
    ("goal", "reason"), [("q -> q", "solved"), ("q -> r", "settled"), (PEIRCE, "settled")]
)
def test_only_a_search_that_proves_its_goals_stops_as_solved(goal, reason):
    proofs = first(goal, POSITIVE)
    assert proofs.run.stop_reason == proofs.to_data()["stop_reason"] == reason
