import pickle

import numpy as np
import pytest
import sympy

import mgp_logic as mgp
from mgp_logic import Term
from mgp_logic.evolution.setups.preparation import prepare
from tests import reference

ALL_GATES = ["and", "or", "not", "nand", "nor", "xor", "if"]


def test_a_term_cannot_be_changed():
    term = Term("and", [Term("a"), Term("b")])
    for field in "name", "children", "value", "size", "other":
        with pytest.raises(AttributeError, match="never changes"):
            setattr(term, field, "or")
        with pytest.raises(AttributeError, match="never changes"):
            delattr(term, field)
    assert term == mgp.parse_formula("a & b") != mgp.parse_formula("b & a")


def started(problem, setup, **options):
    run = mgp.Run(prepare(problem, setup, **options), seed=2)
    run.initialise()
    return run


@pytest.mark.parametrize("inputs", [2, 6, 7])
@pytest.mark.parametrize("memory", [0, 0.002, 400])
def test_cached_values_match_the_reference(inputs, memory):
    rng = np.random.default_rng(inputs)
    rows = mgp.parity(inputs).rows
    problem = mgp.TruthTable(
        rows, rng.random(len(rows)) < 0.5, rng.random(len(rows)) < 0.8, functions=ALL_GATES
    )
    run = started(problem, "gp", population=25, memory=memory, stop="budget", settings={"base.max_size": 80})
    for _ in range(4):
        run.step()
    base = run.population("base")
    assert base.members["error"].tolist() == [reference.wrong_rows(term, problem) for term in base.terms()]


def test_the_store_keeps_its_invariants_through_reclamation():
    run = started(
        mgp.parity(4, functions=ALL_GATES), "edmonds", population=10, settings={"base.init_depth": 3}
    )
    for _ in range(5):
        run.step()
    base = run.population("base")
    terms, count = base.terms(), base.store.count
    reference.check_store(base.store)
    run.reclaim()
    reference.check_store(base.store)
    assert base.store.count < count
    assert base.terms() == terms


def test_memory_does_not_grow_with_generations():
    run = started(mgp.parity(6), "gp", population=100, stop="budget", settings={"base.max_size": 200})
    capacities = {}
    while run.generation < 5000:
        run.step()
        capacities[run.generation] = sum(len(store.nodes) for store in run.parts.stores)
    assert capacities[5000] <= 1.5 * capacities[500]


def test_a_very_deep_formula_is_printed_saved_scored_and_exported(tmp_path):
    text = "~" * 2000 + "x0"
    problem = mgp.truth_table("x0 ^ x1")
    term = problem.parse(text)
    assert problem.format(term) == text
    assert pickle.loads(pickle.dumps(term)) == term == problem.language.parse(str(term))
    assert problem.error_of(term) == 2
    settings = {"base.seeds": [text], "base.max_depth": 3000}
    mgp.evolve(problem, "gp", population=1, generations=0, settings=settings, out=tmp_path)
    result = mgp.resume(tmp_path)
    assert result.best == term
    assert result.to_blif().count(".names") == 2001
    with pytest.raises(mgp.InputError, match="depth 2000"):
        term.to_sympy()


def test_a_huge_shared_tree_is_refused_as_text():
    term = Term("a")
    for _ in range(100):
        term = Term("and", [term, term])
    assert term.size == 2**101 - 1
    with pytest.raises(mgp.InputError, match="can be written"):
        str(term)


def test_sympy_means_what_the_gates_do():
    problem = mgp.parity(3, functions=ALL_GATES)
    for term in problem.language.sample(25, seed=3, method="full", depth=3):
        expression = term.to_sympy()
        for row in problem.rows.tolist():
            values = dict(zip(problem.inputs, row, strict=True))
            substituted = expression.xreplace(
                {sympy.Symbol(name): sympy.S(each) for name, each in values.items()}
            )
            assert bool(substituted) == reference.truth_value(term, values)
