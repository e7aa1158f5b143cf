"""A table file as a problem."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mgp_logic.domains.table.problems import table
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Problem
from mgp_logic.tables.columns import Marks, choose_columns, find_column, marked_columns
from mgp_logic.tables.files import FileFormat, TableFile


def read_table(
    path: AnyPath,
    target: str | None = None,
    inputs: Sequence[str] | None = None,
    categorical: Marks = (),
    **settings: Any,
) -> Problem:
    """`settings` are the fields of `FileFormat`, and those of `table`."""
    if settings.get("language") is not None:
        # Its faults are not the table's.
        settings["language"] = Language.load(settings["language"])
    keys = settings.keys() & {field.name for field in dataclasses.fields(FileFormat)}
    file = TableFile(path, FileFormat(**{key: settings.pop(key) for key in keys}), target)
    with file.locating_faults():
        if isinstance(settings.get("weights"), str):
            weights = [find_column(settings["weights"], file.names)]
        else:
            weights = []
        output, used = choose_columns([name for name in file.names if name not in weights], target, inputs)
        marked = marked_columns(categorical, used)
        columns = file.read([*used, output, *weights], marked, chosen=inputs is not None)
        return table(columns, output, categorical=marked, name=Path(path).name, **settings)
