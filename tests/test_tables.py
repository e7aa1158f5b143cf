import io
import itertools
import json
import random

import numpy as np
import openpyxl
import pandas as pd
import pytest

import mgp_logic as mgp
from tests.command import mgp_json, mgp_process, mgp_refusal, untimed

CLEAN = "a,b c,y\n1.5,-2,3\n1250.25,0.001,4\n7,8,9.75\n"
SAVED = {
    "semicolons": "a;b c;y\n1,5;-2;3\n1250,25;1E-03;4\n7;8;9,75\n",
    "grouped": "a;b c;y\n1,5;\u22122;3\n1.250,25;0,001;4\n7;8;9,75\n",
    "quoted": '"a","b c","y"\n"1.5","-2","3"\n"1,250.25",".001","4"\n+7,8.,9.75',
    "quoted commas": 'a,b c,y\n"1,5",-2,3\n"1250,25","0,001",4\n7,8,"9,75"',
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": 'a        "b c"  y\n1.5      -2     3\n1250.25  0.001  4\n   7     8      9.75\n',
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "title": "Results, spring 2024\nSheet 1,,\n\n" + CLEAN,
    "hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "padded": CLEAN.replace(",", " , "),
    "row labels": ",a,b c,y\n0,1.5,-2,3\n1,1250.25,0.001,4\n2,7,8,9.75\n",
    "odd comments": '# a 5" pipe, "new\n' + CLEAN.replace("y\n", "y\n# m,s,kg\n") + "# checked,,\n",
    "comments with numbers": CLEAN.replace("y\n", "y\n# weighed again, batch, 7\n# scale 2, 10, 20\n"),
    "comments": "# made by a script\n" + CLEAN + "# the end\n",
}


@pytest.fixture
def load(tmp_path):
    def load(text, **settings):
        (tmp_path / "data.csv").write_bytes(text.encode())
        return mgp.load_problem(tmp_path / "data.csv", **settings)

    return load


@pytest.mark.parametrize("target", [None, "y", " Y"])
@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(load, form, target):
    problem = load(SAVED[form], target=target)
    assert (problem.inputs, problem.outputs) == (("a", "b c"), ("y",))
    assert problem.rows.tolist() == [[1.5, -2], [1250.25, 0.001], [7, 8]]
    assert problem.values.tolist() == [3, 4, 9.75]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,y\n1,2\n\n,3\n", "line 4: row 4, column 'a' is empty"),
        ("a,b,y\n1,2,3\n4,5\n", "line 3: row 3, column 'y' is empty"),
        ("a,b,y\n1,,3\n4,5,6\n7,8,9\n", "line 2: row 2, column 'b' is empty"),
        ("a,y\nabc,2\n3,4\n", "line 2: row 2, column 'a': 'abc' is not a number"),
        ("a,y\n1,2\nnan,4\n", "row 3, column 'a' is empty or missing"),
        ("a,b,y\n1,2,3\n#N/A,,\n4,5,6\n", "row 3, column 'a' is empty or missing"),
        ("a,y\n10.5,21\nN,3\n40.5,81\nno,5\n", "row 3, column 'a': 'N' is not a number"),
        ("a,y\nred,1\nRed,3\nred,4\n", "both 'Red' and 'red'"),
        ("a,y\nT,1\n2,3\nF,4\n", "'T' is not a number"),
        ("a,y\nred,1\nNA,3\nred,4\n", "row 3, column 'a' is empty"),
        ("a,y\n5%,1\n5%,3\n7%,4\n", "'5%' is not a number.*--categorical"),
        ("a,y\nAnn,1\nBo,3\nCy,4\n", "another word in every row.*--inputs"),
        ("a,b,y\nred,1,2\nred,3,4\nTotal,4,6\n", "line 4: the row 'Total'"),
        ("a,b,y\nm,s,kg\n1,2,3\n2,3,5\n", "--first-row 3"),
        ("a,y\n1,2\n1_0,4\n", "'1_0' is not a number"),
        ("a,y\n1,2\n1e200,4\n", "past the limit"),
        ('a,y\n"1,234",2\n5,4\n', "row 2, column 'a': '1,234' is ambiguous"),
        ("a;y\n1,5;2\n2.5;4\n", "decimal mark"),
        ("a,y\n1,2\n3,4\n5,6\n7,5,8\n", "line 5: this row has a value under no name"),
        ("a,y\n1,2\n# 3,4\n5,6\n", "line 3: .*'# 3' is not a number.*comment"),
        ('y,a\n1,u\n2,u\n3,"v\n4,v\n', "line 4: a quotation mark in this row is never closed"),
        ("a,a,y\n1,2,3\n", "two columns are named 'a'"),
        ("a,y\n", "no rows"),
        ("k,a,y\nu,1,2\n# v,2,3\n# v,two,4\n", "line 4: .*'two' is not a number"),
        ("# u,1,2\n# v,2,3\n", "line 1: .*read as a comment.*double quotes"),
        ("k y\n# 1\n# 2\n", "line 2: .*read as a comment"),
        ("\n \n", "empty"),
        ("y\n1\n2\n", "at least one other"),
        ("a,yy\n1,2\n", "did you mean 'yy'"),
    ],
)
def test_faults_are_located(load, text, cause):
    with pytest.raises(mgp.InputError, match=cause):
        load(text, target="y")


ROWS = [[5, 19], [9, 4], [15, 16], [7, 4]]
BODY = "5,19,95\n9,4,36\n15,16,240\n7,4,28\n"
SPACED = BODY.replace(",", " ")


def labelled(body, pattern):
    return "".join(pattern.format(number) + line + "\n" for number, line in enumerate(body.splitlines(), 1))


def saved_by_numpy(**options):
    np.savetxt(text := io.StringIO(), np.loadtxt(io.StringIO(SPACED)), **options)
    return text.getvalue()


FRAME = pd.read_csv(io.StringIO(BODY), header=None)
NAMED = FRAME.set_axis(["a", "b", "y"], axis=1)
WRITTEN = {
    "pandas, unnamed": (FRAME.to_csv(), "x0 x1"),
    "pandas, unnamed, no index": (FRAME.to_csv(index=False), "x0 x1"),
    "pandas, floats": (FRAME.astype(float).to_csv(index=False), "x0 x1"),
    "pandas, partly named": (FRAME.rename(columns={2: "y"}).to_csv(index=False), "0 1"),
    "pandas, saved twice": (pd.read_csv(io.StringIO(NAMED.to_csv())).to_csv(), "a b"),
    "pandas, two indexes": (NAMED.set_index([list("uuvv"), list("1212")]).to_csv(), "a b"),
    "pandas, dates": (NAMED.set_index(pd.date_range("2020", periods=4)).to_csv(), "a b"),
    "pandas, printed": (NAMED.to_string(), "a b"),
    "R write.table": ('"a" "b" "y"\n' + labelled(SPACED, '"{}" '), "a b"),
    "R without quotes": ("a b y\n" + labelled(SPACED, "{} "), "a b"),
    "R without names": (labelled(SPACED, '"{}" '), "x0 x1"),
    "R with row names": ('"a","b","y"\n' + labelled(BODY, '"car {}",'), "a b"),
    "R write.csv": ('"","a","b","y"\n' + labelled(BODY, '"{}",'), "a b"),
    "numpy": (saved_by_numpy(), "x0 x1"),
    "numpy with names": (saved_by_numpy(header="a title\na b y", footer="the end"), "a b"),
    "numpy with commas": (saved_by_numpy(header="a b y", delimiter=","), "a b"),
    "a title alone": ("My data\n" + BODY, "x0 x1"),
    "an instrument's notes": ("Rate,100\nGain,2\na,b,y\n" + BODY, "a b"),
}


@pytest.mark.filterwarnings("ignore:.*column numbers")
@pytest.mark.parametrize("form", WRITTEN)
def test_what_programs_write_by_default(load, form):
    text, names = WRITTEN[form]
    problem = load(text)
    assert (problem.inputs, problem.outputs) == (tuple(names.split()), ("y",))
    assert (problem.rows.tolist(), problem.values.tolist()) == (ROWS, [95, 36, 240, 28])


@pytest.mark.parametrize(
    ("text", "flag", "settings", "first"),
    [
        ("a,b,y\nm,s,kg\n" + BODY, "--header 1 --first-row 3", {"header": 1, "first_row": 3}, [5, 19]),
        ("one,two,three\na,b,y\n" + BODY, "--header 2", {"header": 2}, [5, 19]),
        ("a,b,y\n\nm,s,kg\n" + BODY, "--header 1 --first-row 4", {"header": 1, "first_row": 4}, [5, 19]),
        ("0,1\n1,2\n2,5\n", "--header 0", {"header": 0}, [0]),
        ("0,1\n1,2\n2,5\n", "--header 1", {"header": 1}, [1]),
        ("0,1\n0.5,1.25\n1.0,2.0\n", "--header 0", {"header": 0}, [0]),
        ("a,7,y\n" + BODY, "--header 1", {"header": 1}, [5, 19]),
        ("b,y\n" + BODY, "--row-labels", {"row_labels": True}, [19]),
        (",b,y\n0.5,1,2\n1.5,3,4\n", "--row-labels", {"row_labels": True}, [1]),
        ("a\ty\n1,234\t2\n5\t4\n", "--decimal", {"decimal": ","}, [1.234]),
        ("a\ty\n1,234\t2\n5\t4\n", "--decimal", {"decimal": "."}, [1234]),
        ("a,y\n1st,2\n2nd,4\n1st,3\n", "--categorical", {"categorical": "a"}, [0]),
        ("1,,3\n9,,100\n" + BODY, "row 1, column 'x1' is empty", {"first_row": 3, "header": 0}, [5, 19]),
    ],
)
def test_two_readings_are_refused_until_a_flag_settles_them(load, text, flag, settings, first):
    with pytest.raises(mgp.InputError, match=flag):
        load(text)
    assert load(text, **settings).rows[0].tolist() == first


def test_letters_are_truth_values_only_by_the_column(load):
    assert load("p,q,out\nT,T,T\nT,F,F\nF,T,F\nF,F,F\n").error_of("p & q") == 0
    assert load("a;kind;y\n1,5;u;2,5\n2,5;v;3,5\n3,5;u;4,5\n").inputs == ("a", "kind=v")
    assert load("T,F,y\n1,2,3\n4,5,6\n").inputs == ("T", "F")
    assert load("side,y\nN,2\nS,3\nN,5\n").inputs == ("side=S",)


@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet"])
def test_every_format_gives_the_same_problem(tmp_path, suffix):
    frame = pd.DataFrame(
        {"a": [1.234, 2.125, 3.0], "kind": ["u", "v", "u"], "ok": [True, False, True], "y": 7}
    )
    write = {"xlsx": "to_excel", "parquet": "to_parquet"}.get(suffix, "to_csv")
    getattr(frame, write)(path := tmp_path / f"data.{suffix}")
    problem = mgp.load_problem(path)
    assert problem.inputs == ("a", "kind=v", "ok")
    assert problem.rows.tolist() == [[1.234, 0, 1], [2.125, 1, 0], [3, 0, 1]]
    getattr(frame.assign(a=[1, None, 3]), write)(path)
    with pytest.raises(mgp.InputError, match=r"row [23], column 'a' is (empty|missing)"):
        mgp.load_problem(path)
    path.write_bytes(path.read_bytes()[:12])
    with pytest.raises(mgp.InputError, match=path.name):
        mgp.load_problem(path)


def test_a_sheet_is_chosen_by_name(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        NAMED.head(2).to_excel(book, sheet_name="old")
        NAMED.to_excel(book, sheet_name="new", startrow=2, startcol=1)
    with pytest.raises(mgp.InputError, match="--sheet"):
        mgp.load_problem(path)
    assert mgp.load_problem(path, sheet="new").rows.tolist() == ROWS


def test_categories_are_never_numbers():
    frame = pd.DataFrame({"site": [10, 20, 30, 10], "y": [1.5, 2, 3, 4]})
    for problem in mgp.table(frame, categorical=["site"]), mgp.table(frame.astype({"site": "category"})):
        assert problem.inputs == ("site=10", "site=20", "site=30")
        assert problem.rows.argmax(axis=1).tolist() == [0, 1, 2, 0]
    with pytest.raises(mgp.InputError, match="row 0, column 'site': '10' is text"):
        mgp.table(frame.astype({"site": str}))


def test_one_category_may_be_written_in_two_ways(load):
    assert load("a,y\ncaf\u00e9,1\ncafe\u0301,2\ntea,3\ntea,4\n").inputs == ("a=tea",)
    assert load("a,y\n2,1\n2.0,2\n2.5,3\n", categorical="a").categories == {"a": ["2", "2.5"]}


def test_short_rows_count_in_full_against_the_limit(load):
    with pytest.raises(mgp.InputError, match="limit of 12,000,000 cells"):
        load(",".join(f"c{number}" for number in range(9000)) + "\n" + "1,2\n" * 100_000, target="c1")


def test_names_alone_are_no_table(load):
    with pytest.raises(mgp.InputError, match="no rows"):
        load("a,b,y\n")


def test_columns_can_be_chosen_or_unnamed(load):
    assert load("id,z,a\nfirst,1,2\nsecond,3,4\n", target="z", inputs="a").rows.tolist() == [[2], [4]]
    problem = load("1,2,3\n4,5,6\n")
    assert (problem.inputs, problem.values.tolist()) == (("x0", "x1"), [3, 6])
    assert load("year,2019,2020\n1,2,3\n4,5,6\n").outputs == ("2020",)


def test_random_tables_survive_any_dialect(load):
    generator = np.random.default_rng(0)
    for separator, mark, width in itertools.product(",;\t|", ".,", (2, 5)):
        frame = pd.DataFrame(
            generator.normal(size=(9, width)) * 10.0 ** generator.integers(-9, 9, (9, width))
        )
        frame.columns = ["é, x", 'say "b"', "n", "a;b", "<y>"][:width]
        problem = load(frame.to_csv(sep=separator, decimal=mark, index=width == 5))
        assert (*problem.inputs, *problem.outputs) == tuple(frame.columns)
        assert np.array_equal(np.column_stack([problem.rows, problem.values]), frame)


@pytest.mark.filterwarnings("ignore:.*contradictory")
def test_damaged_files_load_or_are_refused(load):
    generator, refused = random.Random(0), 0
    for _ in range(400):
        text = list(generator.choice(list(SAVED.values())))
        for _ in range(generator.randint(1, 6)):
            at = generator.randrange(len(text) + 1)
            text[at : at + generator.randint(0, 4)] = generator.choice(
                ['"', ",", ";", "\n", "\0", "", "e", " "]
            )
        try:
            problem = load("".join(text), target=generator.choice([None, "y"]))
        except mgp.InputError:
            refused += 1
        else:
            assert np.isfinite(problem.rows).all()
    assert 100 < refused < 400


def test_frames_dictionaries_and_arrays_agree():
    frame = pd.DataFrame({"x0": [1, 2, 3], "y": [2.0, 4, 7], "x1": [True, False, True]})
    arrays = frame[["x0", "x1"]].to_numpy(float), frame["y"].to_numpy()
    for problem in (mgp.table(frame, "y"), mgp.table(frame.to_dict("list"), "y"), mgp.table(*arrays)):
        assert (problem.inputs, problem.outputs) == (("x0", "x1"), ("y",))
        assert problem.rows.tolist() == [[1, 1], [2, 0], [3, 1]]
    with pytest.raises(mgp.InputError, match="row 1, column 'x0'"):
        mgp.table(frame.assign(x0=pd.array([1, None, 3], "Int64")), "y")
    with pytest.raises(mgp.InputError, match="did you mean 'held_out'"):
        mgp.table(frame, "y", heldout=0.1)
    with pytest.raises(mgp.InputError, match=r"mgp\.table"):
        mgp.evolve(frame)


def test_a_wide_boolean_table_has_dont_cares(load):
    bits = np.random.default_rng(0).random((300, 64)) < 0.5
    frame = pd.DataFrame(bits).add_prefix("b").assign(out=bits[:, 3] & ~bits[:, 63])
    problem = load(frame.to_csv(index=False))
    result = mgp.evolve(problem, seed=1)
    assert result.solved
    assert problem.error_of("b3 & ~b63") == 0
    assert len(result.best.to_sympy().free_symbols) == 2
    with pytest.raises(mgp.InputError, match="at most 64 inputs"):
        mgp.table(frame.assign(more=True), "out")


def test_contradictions_are_reported_and_fitted(tmp_path):
    (tmp_path / "t.csv").write_text("a,b,y\n0,0,0\n0,1,0\n1,0,0\n1,1,1\n1,1,1\n1,1,0\n")
    done = mgp_process("run", tmp_path / "t.csv", "--target", "y", "--seed", 1, "--stop", "stall", "--json")
    data = json.loads(done.stdout)
    assert "a=1, b=1" in done.stderr
    assert "contradictory" in done.stderr
    assert data["formulas"]["y"] in ("a & b", "b & a")
    assert (data["solved"], data["errors"], data["stop_reason"]) == (False, {"y": 1}, "stalled")
    with pytest.warns(UserWarning, match="contradictory"):
        first = mgp.evolve(tmp_path / "t.csv", seed=1, stop="first")
    assert (first.solved, first.stop_reason, first.offspring_to_solution) == (False, "stalled", None)


def test_the_command_fits_a_table(tmp_path):
    x = np.linspace(-2, 3, 30)
    pd.DataFrame({"name": "1 kg", "out": 2 * np.sin(x) + 0.5, "t": x}).to_csv(tmp_path / "t.csv", index=False)
    arguments = "run", tmp_path / "t.csv", "--target", "out", "--seed", 1
    assert "row 2, column 'name'" in mgp_refusal(*arguments)
    data = mgp_json(*arguments, "--inputs", "t", "--language", "arithmetic", "--functions", "+,*,sin")
    assert data["formulas"] == {"out": "2*sin(t) + 0.5"}


def test_a_seed_gives_one_model_whatever_the_hash_seed(tmp_path):
    rows = np.random.default_rng(4).uniform(1, 3, (30, 3))
    pd.DataFrame(rows, columns=["N", "lambda", "y"]).to_csv(tmp_path / "noise.csv", index=False)
    arguments = "run", "noise.csv", "--seed", 1, "--generations", 15
    first, second = (untimed(mgp_json(*arguments, cwd=tmp_path, PYTHONHASHSEED=each)) for each in "12")
    assert first == second


@pytest.mark.parametrize("header", [True, False])
def test_a_row_that_starts_like_a_comment_is_a_row(load, header):
    frame = pd.DataFrame({"tag": ["# 1", "plain", "## 2", "two\n# lines"] * 3, "a": range(5, 17), "y": 0.5})
    problem = load(frame.to_csv(index=False, header=header))
    assert list(*problem.categories.values()) == sorted(set(frame.tag))
    assert problem.rows[:, -1].tolist() == frame.a.tolist()


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("above", ["", "# by lane\n", "Lap times\n"])
def test_every_row_may_start_like_a_comment(load, above, separator):
    frame = pd.DataFrame({"lane": ["# 1", "# 2"] * 3, "a": range(5, 11), "y": 0.5})
    problem = load(above + frame.to_csv(index=False, sep=separator) + "# the end\n")
    assert problem.rows.tolist() == [[place % 2, place + 5] for place in range(6)]


def test_a_header_of_numpy_that_ends_in_a_number_is_a_comment(tmp_path):
    np.savetxt(tmp_path / "t.csv", [[1.5, 2], [3, 4]], delimiter=",", header="Logged on June 9, 1998")
    assert mgp.load_problem(tmp_path / "t.csv").values.tolist() == [2, 4]


@pytest.mark.parametrize("usemask", [True, False])
def test_a_structured_array_is_read_by_its_fields(usemask):
    lines = ["kind,a,y", "u,1,2.5", "v,2,4.5", "u,4,8.5", "v,,9"]
    array = np.genfromtxt(lines, delimiter=",", names=True, dtype="U1,f8,f8", usemask=usemask)
    problem = mgp.table(array[:3], "y")
    assert (problem.inputs, problem.rows.tolist()) == (("kind=v", "a"), [[0, 1], [1, 2], [0, 4]])
    assert problem.predict("2*a", array[:3]).tolist() == [2, 4, 8]
    with pytest.raises(mgp.InputError, match="row 3, column 'a' is empty or missing"):
        mgp.table(array)
    with pytest.raises(mgp.InputError, match="one value for each row"):
        mgp.table(np.zeros(3, "2f8,f8"))


@pytest.mark.parametrize("index", [["a"], ["a", "b"], pd.RangeIndex(2, 10, 2, name="step")])
def test_a_named_index_is_a_column_in_parquet_as_in_csv(tmp_path, index):
    frame = NAMED.set_index(index)
    frame.to_csv(tmp_path / "t.csv")
    frame.to_parquet(tmp_path / "t.parquet")
    text, stored = (mgp.load_problem(tmp_path / name) for name in ("t.csv", "t.parquet"))
    assert (stored.inputs, stored.rows.tolist()) == (text.inputs, text.rows.tolist())
    assert stored.inputs[0] == frame.index.names[0]


@pytest.mark.parametrize("name", ["parts.parquet", "parts.parquet/", "parts"])
def test_a_parquet_folder_is_one_table(tmp_path, name):
    NAMED.assign(site=list("uuvv")).to_parquet(tmp_path / name, partition_cols=["site"], index=False)
    problem = mgp.load_problem(f"{tmp_path}/{name}")
    assert (problem.inputs, problem.values.tolist()) == (("site=v", "a", "b"), [95, 36, 240, 28])
    assert problem.rows.tolist() == [[place // 2, *row] for place, row in enumerate(ROWS)]


def workbook(path, rows, **cells):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for place, value in cells.items():
        book.active[place] = value
    book.save(path)
    return path


def test_a_workbooks_numbers_do_not_say_how_its_text_is_read(tmp_path):
    path = workbook(tmp_path / "t.xlsx", [["a", "y"], ["3,125", 1.125], ["4,500", 0.5], [1.375, 7]])
    with pytest.raises(mgp.InputError, match=r"column 'a'.*ambiguous"):
        mgp.load_problem(path)
    for mark, expected in (",", [3.125, 4.5, 1.375]), (".", [3125, 4500, 1.375]):
        problem = mgp.load_problem(path, decimal=mark)
        assert (problem.rows[:, 0].tolist(), problem.values.tolist()) == (expected, [1.125, 0.5, 7])


@pytest.mark.parametrize(
    ("place", "cause"),
    [("XAA9", "reaches to XAA9"), ("ZZ90000", "reaches to ZZ90000"), ("F70", "70.*column 6")],
)
def test_a_stray_cell_is_named(tmp_path, place, cause):
    path = workbook(tmp_path / "t.xlsx", [["a", "y"], *ROWS], **{place: "note"})
    with pytest.raises(mgp.InputError, match=cause):
        mgp.load_problem(path)
