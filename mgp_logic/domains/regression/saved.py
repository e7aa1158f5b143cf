"""The formula in a saved run's result, applied to a table file."""

import csv
import io
import json
from pathlib import Path

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.formulas import inputs_of
from mgp_logic.domains.regression.predicting import Predictor
from mgp_logic.domains.regression.text import parse_arithmetic
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, note_input, read_text
from mgp_logic.tables.columns import find_column
from mgp_logic.tables.files import FileFormat, TableFile

_RESULT = "result.json"
_CHECKPOINT = "checkpoint.npz"


class SavedModel:
    def __init__(self, folder: AnyPath, entry: int | None):
        """`entry` is a position in the front, or None for the chosen formula."""
        path = Path(folder, _RESULT)
        if not path.is_file():
            is_begun = Path(folder, _CHECKPOINT).is_file()
            if is_begun:
                fix = f"finish the run with `mgp resume {folder}`"
            else:
                fix = "name a folder that --out made"
            raise InputError(f"there is no {_RESULT} here; {fix}", folder)
        note_input(Path(folder, _CHECKPOINT))
        text = read_text(path, 100)
        try:
            data = json.loads(text)
            ((self.output, chosen),) = data["formulas"].items()
            details = data["details"][self.output]
            front = [str(each["formula"]) for each in details["front"]]
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                "it is not the result of a run on one numeric table, so it cannot predict", path
            ) from None
        if entry is not None and not 0 <= entry < len(front):
            raise InputError(f"the front's entries are 0 to {len(front) - 1}, not {entry}", path)
        self.formula: str = str(chosen) if entry is None else front[entry]
        columns = details.get("columns") or inputs_of(parse_arithmetic(self.formula))
        self._predictor = Predictor(columns, details.get("categories", {}), details.get("loss", "squared"))
        self._knows_order = "columns" in details

    def predict(self, path: AnyPath, form: FileFormat) -> Floats:
        predictor = self._predictor
        term = predictor.parse(self.formula)
        needed = predictor.columns_of(term)
        file = TableFile(path, form, needed[0] if needed else None, every_row=True)
        with file.locating_faults():
            # A run on a file without names knows its columns by the names that they were given there.
            is_same_form = {*predictor.columns, self.output} <= set(file.names)
            is_in_order = self._knows_order and len(file.names) - len(predictor.columns) in (0, 1)
            if file.is_unnamed and is_in_order and not is_same_form:
                in_file = {name: file.names[predictor.columns.index(name)] for name in needed}
            else:
                in_file = {name: find_column(name, file.names) for name in needed}
            as_text = [in_file[name] for name in needed if name in predictor.categories]
            columns = file.read(list(in_file.values()) or file.names[:1], as_text, chosen=True)
            return predictor.predict(term, {name: columns[in_file[name]] for name in needed} or columns)

    def as_csv(self, values: Floats) -> str:
        # A spreadsheet would run a name that starts like a formula.
        header = self.output
        if header.startswith(("=", "+", "-", "@")):
            header = f"'{header}"
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows([[header], *zip(values.tolist())])
        return text.getvalue()
