"""Running one program on new inputs."""

import numbers
from collections.abc import Iterable, Sequence

from mgp_logic.domains.programs.evaluation.sheets import values_in
from mgp_logic.domains.programs.evaluation.values import Values, value_of
from mgp_logic.domains.programs.sygus.specification import Case
from mgp_logic.domains.programs.sygus.theory import INT, MAX_INTEGER, MAX_TEXT, STRING, Sort, Value
from mgp_logic.domains.programs.task import CompiledTask
from mgp_logic.errors import InputError
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

_ROWS_AT_ONCE = 4096


def results_of(task: CompiledTask, tree: Term, rows: Iterable[Sequence[Value]]) -> list[Value | None]:
    sorts = list(task.read.inputs.values())
    cases = [_checked(row, sorts) for row in rows]
    store = Store(task.functions)
    root = store.add(tree)
    results: list[Value | None] = []
    count = _ROWS_AT_ONCE
    while len(results) < len(cases):
        sheet = task.sheet_for_inputs(cases[len(results) : len(results) + count])
        values = Values(sheet, store, 0, tree.depth)
        row = value_of(values, root)
        if values.code.rows.texts.is_full and count > 1:
            count //= 2
        else:
            results += values_in(values.code.rows, row, task.sort)
    return results


def _checked(row: Sequence[Value], sorts: Sequence[Sort]) -> Case:
    if isinstance(row, str) or not hasattr(row, "__len__") or len(row) != len(sorts):
        raise InputError(f"each row is a list of {len(sorts)} inputs, not {row!r}")
    for value, sort in zip(row, sorts, strict=True):
        if not _is_of(value, sort):
            raise InputError(f"{repr(value)[:60]} is not of the sort {sort}, or is past its limit")
    return tuple(value if isinstance(value, str) else int(value) for value in row)


def _is_of(value: Value, sort: Sort) -> bool:
    if sort == STRING:
        return isinstance(value, str) and len(value) <= MAX_TEXT
    if not isinstance(value, numbers.Integral):
        return False
    if sort == INT:
        return abs(int(value)) <= MAX_INTEGER
    return 0 <= int(value) < 1 << sort.width
