"""A study's folder. `runs.jsonl` only grows, a line per finished run; the other files are made from it."""

import csv
import io
import itertools
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.files import save_setup
from mgp_logic.files import AnyPath, append, holding, read_text, remove, write_whole
from mgp_logic.languages.language import Language
from mgp_logic.studies.experiment.planning import Planned
from mgp_logic.studies.experiment.records import FORMAT, VERSION, Record, Records, StudyPlan, upgraded

FILES = PLAN, STORE, TABLE, REPORT = "study.json", "runs.jsonl", "runs.csv", "report.html"
EARLIER = "earlier"
_MAX_PLAN_MEGABYTES = 50


def read_plan(folder: AnyPath) -> StudyPlan:
    path = Path(folder, PLAN)
    try:
        data = msgspec.json.decode(read_text(path, _MAX_PLAN_MEGABYTES, is_input=False))
        if not isinstance(data, dict) or data.get("format") != FORMAT:
            raise InputError("it is not the plan of a study; choose another folder", path)
        version = data.get("version")
        if version not in range(1, VERSION + 1):
            raise InputError(
                f"its version is {version!r}, and this release reads up to {VERSION}; upgrade mgp-logic", path
            )
        return msgspec.convert(data, StudyPlan)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"it is not the plan of a study ({error}); choose another folder", path) from None


def stored_runs(folder: AnyPath) -> Iterator[Record]:
    """Every run in the store, of any plan. A damaged line is a run to make again."""
    decode = msgspec.json.Decoder(Record).decode
    path = Path(folder, STORE)
    if path.exists():
        with open(path, "rb") as lines:
            for line in lines:
                try:
                    yield decode(line)
                except (msgspec.DecodeError, UnicodeDecodeError):
                    continue


def read_records(folder: AnyPath, plan: StudyPlan) -> tuple[Records, int]:
    """The plan's stored runs, and how many others there are."""
    records: Records = {}
    others = set()
    cells = {cell.key: cell for cell in plan.cells}
    seeds = set(plan.seeds)
    for record in stored_runs(folder):
        if record.key in cells and record.seed in seeds:
            if plan.version == 1:
                records[record.key, record.seed] = upgraded(record, cells[record.key])
            else:
                records[record.key, record.seed] = record
        elif not record.failure:
            others.add((record.key, record.seed))
    return records, len(others)


def check_folder(folder: AnyPath) -> None:
    """Refuse a folder whose study.json is not a study's."""
    if os.path.exists(Path(folder, PLAN)):
        read_plan(folder)


def keep_earlier(folder: Path, plan: StudyPlan) -> None:
    """If the folder's last study has runs that this plan leaves out, copy it to a folder that opens by itself."""
    if not (folder / PLAN).exists():
        return
    earlier = read_plan(folder)
    keys = {cell.key for cell in earlier.cells}
    if keys <= {cell.key for cell in plan.cells}:
        return
    records = [record for record in stored_runs(folder) if record.key in keys]
    if all(record.failure for record in records):
        return
    names = (f"{EARLIER}/{number}" for number in itertools.count(1))
    name = next(name for name in names if not os.path.lexists(folder / name))
    with holding(folder / name) as kept:
        write_whole(kept / STORE, msgspec.json.Encoder().encode_lines(records))
        for file in PLAN, TABLE, REPORT:
            if (folder / file).exists():
                write_whole(kept / file, (folder / file).read_bytes())
    plan.notes.append(f"The study that this folder held before is kept in {name}.")


class Folder:
    """A folder that this process holds, set up for a plan. The caller adds to `records`, and then calls `add`."""

    def __init__(self, path: Path, planned: Planned, records: Records):
        self.path = path
        self.plan = planned.plan
        self.records = records
        write_whole(path / PLAN, msgspec.json.format(msgspec.json.encode(self.plan), indent=1))
        try:
            remove(path / REPORT)
            for name, source in planned.inputs.items():
                file = path / name
                if not file.exists():
                    file.parent.mkdir(parents=True, exist_ok=True)
                    if isinstance(source, Path):
                        write_whole(file, source.read_bytes())
                    elif isinstance(source, Language):
                        source.save(file)
                    else:
                        save_setup(source, file)
        except OSError as error:
            raise InputError(f"cannot write there ({error.strerror}); choose another folder", path) from None
        # A kill may have left half a line, which must not run into the next.
        self._separator = b"\n" if (path / STORE).exists() else b""
        self.write_table()

    def add(self, record: Record) -> None:
        append(self.path / STORE, self._separator + msgspec.json.encode(record) + b"\n")
        self._separator = b""
        if record.facts.keys() - self._columns:
            self.write_table()
        else:
            append(self.path / TABLE, self._csv(self.plan.rows(self.records, [record.seed], record.key)))

    def write_table(self) -> None:
        self._columns = self.plan.columns(self.records)
        header = {name: name for name in self._columns}
        write_whole(
            self.path / TABLE, self._csv([header]) + self._csv(self.plan.rows(self.records, self.plan.seeds))
        )

    def _csv(self, rows: Iterable[Mapping[str, Any]]) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerows([_as_text(row.get(name)) for name in self._columns] for row in rows)
        return text.getvalue().encode()


def _as_text(value: Any) -> Any:
    """A spreadsheet would evaluate a name such as `=1+1`, but not after an apostrophe."""
    if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")):
        return f"'{value}"
    return value
