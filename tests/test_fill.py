"""Filling in a column from a few examples, from Python and from the command."""

import csv
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import mgp_logic as mgp
from tests.command import mgp_here

NAMES = ["Ada Lovelace", "Grace Hopper", "Kurt Gödel", "émilie Châtelet", "Jo Li", "Srinivasa Ramanujan"]
TASKS = {
    "initials": (NAMES, lambda name: "".join(f"{word[0]}." for word in name.split())),
    "surname first": (NAMES, lambda name: ", ".join(name.split()[::-1])),
    "capitals": (NAMES, lambda name: name.split()[1].upper()),
    "address": (NAMES, lambda name: name.lower().replace(" ", ".") + "@example.org"),
    "date": (["20240115", "19991231", "20010704", "20220709"], lambda day: f"{day[:4]}-{day[4:6]}-{day[6:]}"),
    "folder": (
        ["a/b/c.txt", "docs/x.md", "usr/lib/py/m.py", "q/r", "aa/bb/cc/dd"],
        lambda path: path.rsplit("/", 1)[0],
    ),
    "digits": (
        ["(020) 79-46", "tel. 555 01", "+4 (7)", "12", "a1b2c3"],
        lambda text: "".join(filter(str.isdigit, text)),
    ),
}


def with_examples(inputs, function, count=3):
    return {"given": inputs, "wanted": [*map(function, inputs[:count]), *[None] * (len(inputs) - count)]}


@pytest.mark.parametrize("name", TASKS)
def test_the_rest_of_the_column_and_the_program_in_python(name):
    inputs, function = TASKS[name]
    filled = mgp.fill(with_examples(inputs, function))
    assert filled.column == list(map(function, inputs)), filled.program
    exported = {}
    exec(filled.to_python(), exported)
    assert list(map(exported["program"], inputs)) == filled.column


def test_rows_that_the_examples_leave_open_are_pointed_out():
    names = ["Ada Lovelace", "Grace Hopper", "Emmy Noether", "John von Neumann"]
    table = {"given": names, "wanted": ["A Lovelace", "G Hopper", None, None]}
    filled = mgp.fill(table)
    assert list(filled.doubts) == [3]
    assert "J Neumann" in [filled.column[3], *filled.doubts[3]]
    table["wanted"][3] = "J Neumann"
    assert mgp.fill(table).doubts == {}


def test_a_case_that_is_learned_by_heart_is_pointed_out():
    filled = mgp.fill({"date": ["3/4/20", "11/5/21", "7/8/22"], "month": ["March", "November", None]})
    assert filled.lone_examples == [0, 1]
    assert list(filled.doubts) == [2]


def test_a_slip_among_many_examples_is_named(tmp_path):
    rows = [
        f"{name}{number} Smith,{name}{number}" for number, name in enumerate(["Al", "Eve", "Ingrid"] * 400)
    ]
    rows[701] = "Zed Smith,qjw"
    path = tmp_path / "table.csv"
    path.write_text("\n".join(["name,first", *rows, "Bo Li,"]))
    printed = mgp_here("fill", path, "--time-limit", 2).stdout
    assert "line 703" in printed


def test_empty_inputs_give_no_value():
    table = {
        "name": ["Ada Lovelace", "Grace Hopper", "Emmy Noether", ""],
        "first": ["Ada", "Grace", "", ""],
        "mail": ["ada@x.org", "grace@x.org", "", ""],
    }
    assert mgp.fill(table, "mail").column[2:] == ["emmy@x.org", None]


def test_a_frame_with_numbers_several_inputs_and_odd_names():
    frame = pd.DataFrame(
        {"code": ["x-7", None, "zz-120", None], "first word": ["x", "yy", "zz", "w"], "2": [7, 31, 120, 5]}
    )
    filled = mgp.fill(frame)
    assert (filled.target, filled.column, filled.examples) == (
        "code",
        ["x-7", "yy-31", "zz-120", "w-5"],
        [0, 2],
    )


def test_nothing_is_filled_without_a_program():
    table = {"a": ["x", "x", "x"], "b": ["1", "2", "3"], "c": ["p", "q", None]}
    with pytest.raises(mgp.InputError, match="same inputs"):
        mgp.fill(table, inputs=["a"])
    secret = {
        "a": [f"{number:b}" for number in range(200)],
        "b": [str(number**3) for number in range(199)] + [""],
    }
    filled = mgp.fill(secret, time_limit=0.1)
    assert not filled.solved
    assert filled.column[-1] is None


ROWS = [
    ["name", "short"],
    ["Lovelace, Ada", "Ada"],
    ["Hopper, Grace", "Grace"],
    ["Li, Jo", ""],
    ["X, =1+1", ""],
]


def quoted(separator):
    return "".join(
        separator.join(f'"{cell}"' if separator in cell else cell for cell in row) + "\n" for row in ROWS
    )


@pytest.mark.parametrize(
    "text",
    [
        quoted(","),
        quoted(";"),
        quoted("\t").replace("\t\n", "\n"),
        "\ufeff" + quoted(",").replace("\n", "\r\n"),
        "Our staff, by name\n\n" + quoted(";").replace("Li, Jo", ";\nLi, Jo"),
        "Our staff,\n,\n" + quoted(","),
        quoted(",").replace('",', '", ').replace("name,", "name, "),
    ],
    ids=["commas", "semicolons", "tabs", "windows", "title with a comma", "padded title", "spaces"],
)
def test_files_as_people_save_them(text, tmp_path):
    path = tmp_path / "table.csv"
    path.write_bytes(text.encode())
    done = mgp_here("fill", path, "--json")
    assert json.loads(done.stdout)["column"] == ["Ada", "Grace", "Jo", "=1+1"], done.stderr


def test_a_workbook_is_filled_and_exported_as_text(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book = openpyxl.Workbook()
    for row in ROWS:
        book.active.append(row)
    book.save("staff.xlsx")
    with pytest.warns(UserWarning, match="formats|in front"):
        done = mgp_here("fill", "staff.xlsx", "--export", "filled.csv", "--export", "short.py")
    assert "Filled 2 of 4 rows" in done.stdout
    with open("filled.csv", newline="") as file:
        assert list(csv.reader(file)) == [*ROWS[:3], ["Li, Jo", "Jo"], ["X, =1+1", "'=1+1"]]
    assert "def program(name):" in Path("short.py").read_text()


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("a,b\nx,\ny,\n", [], "the column 'b' is empty"),
        ("a,b\nx,1\n\nx,2\ny,\n", [], "line 4: column 'b' is '2', and an earlier row"),
        ("a,b\nx,1,2\n", [], "line 2: this row has more cells"),
        ('a,b\nx,1\n"y,\n', [], "line 3: it is not a table"),
        ("name,b\nx,1\n", ["--inputs", "nmae"], "did you mean 'name'"),
        ("a,b\nx,1\n", ["--export", "table.csv"], "table.csv"),
        ("a,b\nx,1\n", ["--export", "out.xlsx"], "cannot tell the format"),
        ("a,b,c\nx,1,\ny,,z\n", [], "several columns have empty cells (b, c)"),
        ("name,\nAda Li,A\nBo Li,\n", [], "line 1: this could be a title, or names"),
        ("just words\n", [], "no row of names"),
    ],
)
def test_bad_tables_are_refused(text, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text(text)
    done = mgp_here("fill", "table.csv", *flags)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr
    assert Path("table.csv").read_text() == text
