"""Studies, censuses and training where fitness, rejections, sizes or lengths are at their extremes."""

import math

import pytest

import mgp_logic as mgp
from mgp_logic.logic.formulas import format_infix, parse_formula
from tests.command import untimed

SMALL = {"population": 20, "operators.size": 10}
FITNESSES = {
    "equal": lambda term: 0.0,
    "negative": lambda term: -1.0 - term.size,
    "partly unknown": lambda term: math.nan if term.size % 2 else float(term.size),
    "unknown": lambda term: math.nan,
    "infinite": lambda term: -math.inf if term.size % 3 else 1.0,
}


def custom(kind):
    return mgp.CustomProblem("boolean", FITNESSES[kind], inputs=["a", "b"], name=kind)


def test_a_study_reports_any_fitness(tmp_path):
    problems = [custom(kind) for kind in FITNESSES]
    settings = SMALL | {"base.init_depth": 3}
    study = mgp.Study(problems, setups=["edmonds", "gp"], settings=settings, seeds=2, generations=2)
    result = study.run(tmp_path)
    assert result.runs["failure"].tolist() == [""] * 20
    assert result.comparisons["p_holm"].between(0, 1).all()
    assert "nan" not in result.finding.split()
    assert mgp.StudyResult.load(tmp_path).finding == result.finding


@pytest.mark.parametrize("kind", ["negative", "partly unknown", "infinite"])
def test_a_census_measures_any_fitness(kind):
    census = mgp.census("edmonds", custom(kind), operators=20, formulas=100, formula_depth=3, generations=0)
    assert 0 < census.mean("fitness_change").value < math.inf


def test_a_census_needs_some_fitness():
    with pytest.raises(mgp.InputError, match="no random formula has a fitness"):
        mgp.census("edmonds", custom("unknown"), formulas=20, formula_depth=2)


def test_operators_that_double_their_parents_are_all_rejected_and_counted():
    doubling = mgp.Language.from_text('?start: "and(" start "," start ")" -> and | "p" -> bott1')
    census = mgp.census(doubling, operators=3, depth=10, formulas=50, pairs=4, generations=1, population=10)
    assert census.counts["rejected"] == 3
    settings = SMALL | {"base.max_depth": 7, "base.immigrants": 0.0}
    result = mgp.Study("parity:6", grammars=doubling, settings=settings, seeds=1, generations=3).run()
    assert result.summary["rejected"].tolist() == [1]


def test_a_long_run_keeps_a_bounded_history():
    study = mgp.Study("parity:6", setups="gp", settings={"population": 4}, seeds=1, generations=700)
    generations = study.run().history["generation"].tolist()
    assert 32 < len(generations) <= 65
    assert (generations[0], generations[-1]) == (0, 700)


def test_a_deep_formula_is_read_and_written():
    text = "~(a -> " * 2000 + "b" + ")" * 2000
    assert format_infix(parse_formula(text)) == text


def test_training_takes_a_lambda_and_repeats_in_one_interpreter():
    plan = {"generations": 1, "portfolios": 2, "runs": 1, "test_runs": 2, "offspring": 40}
    setup = mgp.configure(mgp.load_setup("edmonds"), SMALL | {"base.init_depth": 3})
    first, second = (mgp.train(custom("negative"), setup, **plan) for _ in range(2))
    assert untimed(first.to_data()) == untimed(second.to_data())
    # `gain` is 1 whenever nothing is kept, so this looks at what the test measured.
    assert first.has_challenger
    assert first.held_out.target < 0
    assert first.held_out.solved_before > 0
    assert first.held_out.gain == pytest.approx(first.held_out.before / first.held_out.after)
