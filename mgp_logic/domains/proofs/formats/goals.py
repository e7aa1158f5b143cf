"""Goals, axioms and premises: from files, text, terms or sympy."""

import csv
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from mgp_logic.domains.proofs.checking.theory import MAX_SYMBOLS, Statement, Theory, standard_axioms
from mgp_logic.domains.proofs.problem import ProofProblem
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, read_text
from mgp_logic.logic.formulas import from_sympy, parse_formula
from mgp_logic.terms.term import Term

MAX_MEGABYTES = 1
MAX_STATEMENTS = {"goal": 2000, "axiom": 200, "premise": 500}
_MAX_CHARACTERS = 30 * MAX_SYMBOLS
# What no formula holds outside quotes: a full stop, or a slash that is not part of /\ or \/.
_LOOKS_LIKE_PATH = re.compile(r'^[^"()>]*(\.|(?<!\\)/(?!\\))[^"()>]*$')
_LINE = re.compile(r'(?:(?P<name>[^:"#]*):)?(?P<formula>(?:"(?:[^"\\]|\\.)*+"|[^#])*+)')
Entry = tuple[str, Any, int | None]


def proof_problem(goals: Any, *, axioms: Any = None, premises: Any = None) -> ProofProblem:
    """Goals as a problem for `evolve`, with the outputs `theorems`, `lemmas` and `subgoals`."""
    name = Path(goals).stem if _is_file(goals) else "goals"
    return ProofProblem(read_statements(goals, "goal"), read_theory(axioms, premises), name)


def read_theory(axioms: Any, premises: Any) -> Theory:
    return Theory(
        standard_axioms() if axioms is None else read_statements(axioms, "axiom"),
        () if premises is None else read_statements(premises, "premise"),
    )


def read_statements(source: Any, kind: str) -> tuple[Statement, ...]:
    """One formula, several, a mapping from names to formulas, or a file. `kind` is goal, axiom or premise."""
    # A lone atom as the only axiom would prove everything, so it is a file's name.
    names_axioms = kind == "axiom" and isinstance(source, str) and source.isidentifier()
    file = source if names_axioms or _is_file(source) else None
    entries: list[Entry]
    if file is not None:
        entries = list(_entries(read_text(file, MAX_MEGABYTES), file))
    elif isinstance(source, str):
        entries = [(name, text, None) for name, text, _ in _entries(source, None)]
    elif isinstance(source, Mapping):
        entries = [(str(name), formula, None) for name, formula in source.items()]
    else:
        entries = [("", formula, None) for formula in (source if isinstance(source, Iterable) else [source])]
    if not entries and kind != "premise":
        raise InputError(f"there is no {kind}; give one formula per line, such as p -> (q -> p)", file)
    if len(entries) > MAX_STATEMENTS[kind]:
        raise InputError(f"{len(entries):,} {kind}s are past the limit of {MAX_STATEMENTS[kind]:,}", file)
    statements: dict[str, Statement] = {}
    for number, (name, formula, line) in enumerate(entries, 1):
        if isinstance(formula, Statement):
            name, formula = formula.name, formula.formula
        name = name or f"{'ax' if kind == 'axiom' else kind}{number}"
        if name in statements:
            raise InputError(f"two {kind}s are named {name!r}; rename one", file, line)
        statements[name] = Statement.checked(name, _term(formula, file, line), file, line)
    return tuple(statements.values())


def _is_file(source: Any) -> bool:
    if isinstance(source, str) and "\n" not in source:
        return os.path.isfile(source) or (": " not in source and bool(_LOOKS_LIKE_PATH.match(source)))
    return isinstance(source, os.PathLike)


def _term(formula: Any, file: AnyPath | None, line: int | None) -> Term:
    if not isinstance(formula, str):
        return formula if isinstance(formula, Term) else from_sympy(formula)
    if not formula.strip():
        raise InputError("the formula is empty; fill it in, or remove the line", file, line)
    if len(formula) > _MAX_CHARACTERS:
        raise InputError(f"a formula is past the limit of {_MAX_CHARACTERS:,} characters", file, line)
    return parse_formula(formula, file, line)


def _entries(text: str, file: AnyPath | None) -> Iterator[Entry]:
    lines = text.split("\n")
    for number, line in enumerate(lines[:20]):
        for delimiter in "\t,;":
            header = [cell.strip(' "').lower() for cell in line.split(delimiter)]
            if "formula" in header and not line.startswith("#"):
                yield from _table_entries(lines, number + 1, header, delimiter, file)
                return
    for number, line in enumerate(lines, 1):
        parts = _LINE.match(line)
        assert parts is not None
        if parts["formula"].strip() or parts["name"]:
            yield (parts["name"] or "").strip(), parts["formula"], number


def _table_entries(
    lines: list[str], first: int, header: list[str], delimiter: str, file: AnyPath | None
) -> Iterator[Entry]:
    """Only the names and formulas are read. Lines above the header are a title."""
    for column in ("name", "formula"):
        if header.count(column) > 1:
            raise InputError(f"two columns are called {column}; rename one", file, first)
    for number, line in enumerate(lines[first:], first + 1):
        try:
            cells = [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise InputError(f"cannot split the row ({error})", file, number) from None
        if not any(cells) or line.startswith("#") or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                "the row has more cells than the header; put quotes round the formula", file, number
            )
        row = dict(zip(header, cells, strict=False))
        yield row.get("name", ""), row.get("formula", ""), number
