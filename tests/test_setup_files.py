import contextlib
import random

import networkx as nx
import pytest

import mgp_logic as mgp
from mgp_logic.evolution.storage.archives import read_archive, write_archive
from tests.command import REPOSITORY, mgp_here, untimed

SMALL = """
[budget]
generations = 3
[populations.base]
size = 30
selection = { name = "tournament", size = 3 }
[operators.evolving]
grammar = "mine.lark"
size = 10
[fixed.standard]
operators = { "subs(top(rand1), rand2)" = 1 }
[[edges]]
from = "standard"
to = "evolving"
[[edges]]
from = "evolving"
to = "base"
share = 2
"""


def outcome(setup):
    return untimed(mgp.evolve("parity:5", setup, seed=1, generations=4, population=40).to_data())


@pytest.fixture
def write(tmp_path):
    mgp.Language.load("edmonds").without("down1").save(tmp_path / "mine.lark")

    def write(text):
        (tmp_path / "mine.toml").write_bytes(text.encode())
        return tmp_path / "mine.toml"

    return write


@pytest.mark.parametrize("name", ["gp", "edmonds", "edmonds-gp", "stacked", "reflexive", "default"])
def test_a_saved_set_up_runs_as_the_original(tmp_path, name):
    mgp.save_setup(mgp.load_setup(name), tmp_path / "saved.toml")
    assert outcome(tmp_path / "saved.toml") == outcome(name)


def test_grammars_are_found_beside_the_file(write):
    plain = outcome(write(SMALL))
    assert not any("down1" in each["operator"] for each in plain["operators"])
    assert outcome(write("\ufeff" + SMALL.replace("\n", "\r\n"))) == plain


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("size = 30", "sise = 30", "base: unknown setting 'sise'; did you mean 'size'"),
        ("size = 30", 'size = "many"', "base: size cannot be 'many'"),
        ("size = 30", "size = 30_000_000", "size cannot be"),
        ("size = 30", "size = ", "not valid TOML.*line 5"),
        ("size = 3 }", "k = 3 }", "unknown setting 'k'"),
        ("generations", "generation", "did you mean 'generations'"),
        ("[populations.", "[population.", "did you mean 'populations'"),
        ('to = "base"', 'to = "bass"', "did you mean 'base'"),
        ("mine.lark", "yours.lark", r"yours\.lark"),
        ("[budget]", "version = 9\n[budget]", "upgrade"),
    ],
)
def test_a_bad_set_up_names_the_file_and_the_fix(write, old, new, message):
    with pytest.raises(mgp.InputError, match=rf"mine\.toml.*{message}"):
        mgp.load_setup(write(SMALL.replace(old, new)))


def test_any_value_for_any_setting_runs_or_is_refused(write):
    rng, ran = random.Random(0), 0
    values = [
        "0",
        "-1",
        "1",
        "0.5",
        "nan",
        "inf",
        "true",
        '""',
        '"rank"',
        "[]",
        "[1, 2]",
        '["a"]',
        "{}",
        "{ name = 1 }",
    ]
    values += ["1979-05-27", "[[1]]", "{ a = 1 }"]
    keys = {
        "[budget]": [*mgp.Budget.__dataclass_fields__],
        "[populations.base]": [*mgp.Population.__dataclass_fields__],
        "[operators.evolving]": [*mgp.Operators.__dataclass_fields__],
        "[fixed.standard]": [*mgp.FixedOperators.__dataclass_fields__],
        "[[edges]]": ["share", "mates", "from"],
    }
    cases = [(section, key, value) for section in keys for key in keys[section] for value in values]
    for section, key, value in rng.sample(cases, 300):
        head, tail = SMALL.split(section, 1)
        body, bracket, rest = tail.partition("\n[")
        kept = [line for line in body.split("\n") if not line.startswith(f"{key} =")]
        path = write("\n".join([head + section, f"{key} = {value}", *kept]) + bracket + rest)
        with contextlib.suppress(mgp.InputError):
            ran += bool(mgp.evolve("parity:4", path, seed=1, generations=2).formulas)
    assert 10 < ran < 200


@pytest.mark.parametrize(
    "sample", sorted((REPOSITORY / "tests/samples").glob("setup-*.toml")), ids=lambda p: p.name
)
def test_stored_set_ups_open_whole(tmp_path, sample):
    import tomllib

    def within(stored, saved):
        if isinstance(stored, dict):
            return all(
                within(value, saved[key])
                for key, value in stored.items()
                if key not in ("version", "grammar")
            )
        return stored == saved

    mgp.save_setup(mgp.load_setup(sample), tmp_path / "again.toml")
    assert within(tomllib.loads(sample.read_text()), tomllib.loads((tmp_path / "again.toml").read_text()))
    assert outcome(sample)["generations"] > 0


def test_several_limits_in_settings_all_hold():
    settings = {"budget.generations": 3, "budget.offspring": 5000}
    assert mgp.evolve("parity:6", "gp", population=50, settings=settings).generations == 3


def test_the_default_for_truth_tables_is_refused_for_other_problems():
    own = mgp.CustomProblem("boolean", lambda tree: tree.size % 7, inputs=["a"])
    for problem in own, mgp.table({"x": [1.0, 2.5, 3.0, 4.0], "y": [2.0, 7.1, 1.3, 8.0]}):
        with pytest.raises(mgp.InputError, match=r"load_setup\('default', problem\)"):
            mgp.evolve(problem, mgp.load_setup("default"), generations=1)


def saved(setup, path):
    mgp.save_setup(setup, path)
    return path.read_text()


def test_a_file_changes_the_setup_that_it_extends(tmp_path):
    (tmp_path / "below").mkdir()
    (tmp_path / "below/small.toml").write_text('extends = "edmonds"\n[populations.base]\nsize = 20\n')
    (tmp_path / "mine.toml").write_text(
        'extends = "below/small.toml"\n[budget]\noffspring = 99\n[operators.operators]\ngrammar = "mutation"\n'
    )
    changes = {"base.size": 20, "budget.offspring": 99, "grammar": "mutation"}
    expected = mgp.configure(mgp.load_setup("edmonds"), changes)
    assert saved(mgp.load_setup(tmp_path / "mine.toml"), tmp_path / "a.toml") == saved(
        expected, tmp_path / "b.toml"
    )


def test_an_inner_table_changes_only_what_it_names_and_false_removes_a_setting(tmp_path):
    (tmp_path / "mine.toml").write_text(
        'extends = "default"\n[populations.base]\npenalty = { weight = 5 }\n'
        '[operators.operators]\nselection = { name = "rank", pressure = 1.5 }\n'
        'trials = { name = "tournament", size = 2 }\n'
    )
    changes = {
        "base.penalty.weight": 5,
        "operators.selection.pressure": 1.5,
        "operators.trials": mgp.Tournament(2),
    }
    expected = saved(mgp.configure(mgp.load_setup("default"), changes), tmp_path / "b.toml")
    assert saved(mgp.load_setup(tmp_path / "mine.toml"), tmp_path / "a.toml") == expected
    (tmp_path / "own.toml").write_text('extends = "default"\n[populations.base]\ndetours = false\n')
    assert "detours" in saved(mgp.load_setup("default", "custom"), tmp_path / "c.toml")
    assert "detours" not in saved(mgp.load_setup(tmp_path / "own.toml", "custom"), tmp_path / "d.toml")


def test_new_edges_drop_the_populations_that_they_do_not_name(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "stacked"\nedges = [{ from = "fixed", to = "base" }]\n')
    assert sorted(map(str, mgp.load_setup(tmp_path / "mine.toml"))) == ["base", "fixed"]


def test_an_extended_default_is_that_of_the_problem(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "default"\n')
    problem = mgp.table({"x": [1.0, 2.5, 3.0, 4.0], "y": [2.0, 7.1, 1.3, 8.0]})
    mine = saved(mgp.load_setup(tmp_path / "mine.toml", problem), tmp_path / "a.toml")
    assert mine == saved(mgp.load_setup("default", problem), tmp_path / "b.toml")
    with pytest.raises(mgp.InputError, match="another kind of problem"):
        mgp.evolve(problem, mgp.load_setup(tmp_path / "mine.toml"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('extends = "mine.toml"', "extends itself"),
        ('extends = "edmond"', "did you mean 'edmonds'"),
        ('extends = ["gp", "edmonds"]', "one set-up"),
        ('extends = "gp"\n[populations.bsae]\nsize = 9', "did you mean 'base'"),
        ('extends = "gp"\n[populations.base]\nsiz = 9', "did you mean 'size'"),
    ],
)
def test_a_bad_extension_names_its_file_and_its_fault(text, message, tmp_path):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(mgp.InputError, match=f"mine.toml: .*{message}"):
        mgp.load_setup(tmp_path / "mine.toml")


def test_functions_reach_a_name_a_problem_and_a_graph():
    own = mgp.CustomProblem("boolean", lambda tree: -tree.size, inputs=["a"])
    graph = nx.DiGraph(
        [(mgp.FixedOperators("fixed", "fresh_tree(rand1)"), mgp.Population("base", own, size=9))]
    )
    for given in "parity:3", mgp.parity(3), own, graph:
        best = mgp.evolve(given, functions=["nand"], seed=1, generations=2).best
        assert {part.name for part in best.subterms() if part.children} == {"nand"}


def test_a_misspelt_keyword_is_named():
    with pytest.raises(mgp.InputError, match="did you mean 'fitness_calls'"):
        mgp.evolve("parity:3", fitness_call=5)


def test_settings_that_depend_on_each_other_change_together():
    settings = {"base.init": "size", "base.init_size": 7, "selection": "rank", "base.selection.pressure": 1.5}
    (base,) = (node for node in mgp.configure(mgp.load_setup("gp"), settings) if node.name == "base")
    assert (base.init_size, base.selection) == (7, mgp.Rank(pressure=1.5))


def test_a_set_up_or_a_saved_folder_runs_only_the_python_that_the_user_names(tmp_path):
    ran = tmp_path / "ran"
    program = tmp_path / "theirs.py"
    program.write_text(
        f"import mgp_logic, pathlib\npathlib.Path({str(ran)!r}).touch()\nproblem = mgp_logic.parity(3)\n"
    )
    setup = tmp_path / "setup.toml"
    mgp.save_setup(mgp.load_setup("gp"), setup)
    setup.write_text(
        setup.read_text().replace("[populations.base]", '[populations.base]\nproblem = "theirs.py"')
    )
    mgp.evolve("parity:3", "gp", generations=0, out=tmp_path / "saved")
    data, groups = read_archive(tmp_path / "saved/checkpoint.npz", 99)
    data["setup"]["populations"]["base"]["problem"] = str(program)
    write_archive(tmp_path / "saved/checkpoint.npz", data, groups)
    for arguments in (
        ("run", "parity:3", "--setup", setup),
        ("study", "--problem", "parity:3", "--setup", setup, "--out", tmp_path / "study"),
        ("train", "parity:3", "--setup", setup, "--out", tmp_path / "trained.toml"),
        ("resume", tmp_path / "saved"),
    ):
        done = mgp_here(*arguments)
        assert (done.returncode, "runs no Python" in done.stderr, ran.exists()) == (2, True, False)
    mgp.load_problem(program)
    assert mgp.evolve(mgp.load_setup(setup), generations=1).generations == 1
