"""Truth tables of the classic benchmarks, and of users' formulas and predicates."""

import functools
import inspect
import os
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mgp_logic.domains.boolean.problem import DEFAULT_GATES, TruthTable, all_rows
from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.language import Language
from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.logic.formulas import atoms_of, from_sympy, parse_formula
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Term

_ADDRESS_BITS = {3: 1, 6: 2, 11: 3}


def parity(inputs: int, *, functions: Sequence[str] = DEFAULT_GATES) -> TruthTable:
    """Even parity: true when an even number of inputs are."""
    rows = all_rows(inputs)
    return TruthTable(rows, rows.sum(axis=1) % 2 == 0, functions=functions, name=f"parity:{inputs}")


def majority(inputs: int, *, functions: Sequence[str] = DEFAULT_GATES) -> TruthTable:
    """True when more than half of the inputs are."""
    rows = all_rows(inputs)
    return TruthTable(rows, 2 * rows.sum(axis=1) > inputs, functions=functions, name=f"majority:{inputs}")


def multiplexer(inputs: int, *, functions: Sequence[str] = DEFAULT_GATES) -> TruthTable:
    """The first inputs are an address, least significant bit first, which picks one of the others."""
    if inputs not in _ADDRESS_BITS:
        raise InputError(f"a multiplexer has 3, 6 or 11 inputs, counting the address; not {inputs}")
    rows = all_rows(inputs)
    bits = _ADDRESS_BITS[inputs]
    numbers = np.arange(len(rows))
    return TruthTable(
        rows, rows[numbers, bits + numbers % 2**bits], functions=functions, name=f"multiplexer:{inputs}"
    )


def truth_table(
    target: Any, inputs: int | Sequence[str] | None = None, *, functions: Sequence[str] = DEFAULT_GATES
) -> TruthTable:
    """The problem of matching a sympy expression, a formula as text, or a Python predicate.

    A predicate takes one bool per input, and returns None for a don't-care. `inputs` gives their names or
    number; by default they are the predicate's parameters, or the formula's atoms in alphabetical order.

    >>> truth_table(lambda a, b, carry: a + b + carry >= 2).inputs
    ('a', 'b', 'carry')
    """
    names = [f"x{index}" for index in range(min(inputs, 99))] if isinstance(inputs, int) else inputs
    if callable(target) and not hasattr(target, "free_symbols"):
        return _of_predicate(target, names or _parameters(target), functions)
    if isinstance(target, str):
        term = parse_formula(target)
    else:
        term = from_sympy(target)
    names = names or sorted(map(input_name, atoms_of(term)))
    rows = all_rows(len(names))
    columns = dict(zip(map(leaf_name, names), rows.T, strict=True))

    def evaluate(part: Term, arguments: list[NDArray[np.bool_]]) -> Any:
        if not arguments and part.name in columns:
            return columns[part.name]
        if part.name not in MEANINGS or MEANINGS[part.name].arity != len(arguments):
            raise InputError(unknown("input", part.name, columns))
        meaning = MEANINGS[part.name]
        if arguments:
            return meaning.apply(*arguments)
        return np.full(len(rows), meaning.holds())

    return TruthTable(rows, term.fold(evaluate), inputs=names, functions=functions, name="formula")


def read_formula(text: str) -> TruthTable | None:
    """The problem of matching a formula such as `a & ~b`, or None if the text is a name or a path."""
    has_connective = re.search(r"[^\w\s:.,/\\-]|\b(and|or|xor|not)\s|/\\|\\/", text)
    if not has_connective or re.search(r"\.\w+$", text) or os.path.exists(text):
        return None
    table = truth_table(text)
    table.name = text
    return table


def _parameters(predicate: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(predicate).parameters.values()
    if any(parameter.kind is parameter.VAR_POSITIONAL for parameter in parameters):
        raise InputError("the predicate takes *arguments, so give `inputs`: their number or their names")
    return [parameter.name for parameter in parameters if parameter.default is parameter.empty]


def _of_predicate(
    predicate: Callable[..., Any], names: Sequence[str], functions: Sequence[str]
) -> TruthTable:
    rows = all_rows(len(names))
    answers = [predicate(*row) for row in rows.tolist()]
    cares = [answer is not None for answer in answers]
    if not any(cares):
        raise InputError("the predicate returned None for every row; return true or false for some")
    for answer in answers:
        if answer not in (None, False, True):
            raise InputError(
                f"the predicate returned {answer!r}; return true, false or None, and use `not` for `~`"
            )
    name = getattr(predicate, "__name__", "predicate").strip("<>")
    return TruthTable(
        rows, [bool(answer) for answer in answers], cares, inputs=names, functions=functions, name=name
    )


def _read_sized(family: Callable[[int], TruthTable], size: str) -> TruthTable:
    if not re.fullmatch(r"[0-9]{1,9}", size):
        raise InputError(f"give the number of inputs, as in {family.__name__}:6")
    return family(int(size))


read_parity, read_multiplexer, read_majority = (
    functools.partial(_read_sized, family) for family in (parity, multiplexer, majority)
)


def sample_problem(names: Collection[str]) -> TruthTable:
    """The problem of the paper's census, with any other gates that the operators build."""
    gates = [symbol.name for symbol in Language.load("boolean").symbols if symbol.arity]
    return parity(3, functions=[gate for gate in gates if gate in (*DEFAULT_GATES, *names)])
