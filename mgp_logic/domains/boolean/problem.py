"""Boolean problems: rows of inputs, and what each output should be on them."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mgp_logic.compiled.arrays import WordTable
from mgp_logic.domains.boolean import DOMAIN
from mgp_logic.domains.boolean.evaluator import PooledEvaluator
from mgp_logic.domains.boolean.gate_recipes import constants_in_gates
from mgp_logic.domains.boolean.values import CONSTANTS, GATES
from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.language import Language
from mgp_logic.logic.formulas import format_infix, from_sympy, parse_formula
from mgp_logic.problems.problem import Answer, Arrays, Limits, Problem
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

MAX_INPUTS = 16
MAX_OUTPUTS = 256
DEFAULT_GATES = ("and", "or", "not")


def check_input_count(count: int) -> None:
    if not 1 <= count <= MAX_INPUTS:
        raise InputError(f"a full truth table has 1 to {MAX_INPUTS} inputs, not {count}")


def all_rows(input_count: int) -> NDArray[np.bool_]:
    """Every assignment, in counting order with the first input as the least significant bit."""
    check_input_count(input_count)
    return np.array(np.arange(2**input_count)[:, None] >> np.arange(input_count) & 1, np.bool_)


def _pack(table: NDArray[np.bool_]) -> WordTable:
    """A row of words per column, with table row r at bit r."""
    padded = np.pad(table.T, ((0, 0), (0, -len(table) % 64)))
    return np.ascontiguousarray(np.packbits(padded, axis=1, bitorder="little")).view("<u8")


def _names(given: Sequence[str] | None, count: int, stem: str, kind: str) -> tuple[str, ...]:
    if given is None:
        names = tuple(f"{stem}{index}" for index in range(count))
    else:
        names = tuple(map(str, given))
    if len(names) != count:
        raise InputError(f"there are {count} {kind}s but {len(names)} names for them")
    repeated = [name for index, name in enumerate(names) if name in names[:index]]
    if repeated:
        raise InputError(f"two {kind}s are named {repeated[0]!r}; rename one")
    return names


class TruthTable(Problem):
    """`rows` has a column per input; `values`, and `cares` if given, have a column per output.

    Fitness is the number of rows that are right, and error the number that are wrong. A row whose `cares`
    entry is false counts as neither. `contradictions` counts rows of the source that were left out since
    others outvote them; with any, no formula is a solution.
    """

    domain = DOMAIN

    def __init__(
        self,
        rows: ArrayLike,
        values: ArrayLike,
        cares: ArrayLike | None = None,
        *,
        inputs: Sequence[str] | None = None,
        outputs: Sequence[str] | None = None,
        functions: Sequence[str] = DEFAULT_GATES,
        name: str = "truth table",
        contradictions: int = 0,
    ):
        self.name = name
        self.contradictions = contradictions
        if cares is None:
            cares = np.ones_like(values)
        tables = [np.asarray(table) for table in (rows, values, cares)]
        if any(
            table.ndim not in (1, 2) or not table.size or len(table) != len(tables[0]) for table in tables
        ):
            raise InputError(
                "rows, values and cares must be tables with the same number of rows, at least one"
            )
        if not all(table.dtype == np.bool_ or np.isin(table, (0, 1)).all() for table in tables):
            raise InputError("a truth table holds only 0 and 1; mark don't-cares in `cares`")
        self.rows, self.values, self.cares = (
            table.astype(np.bool_).reshape(len(table), -1) for table in tables
        )
        if self.cares.shape != self.values.shape or self.values.shape[1] > MAX_OUTPUTS:
            raise InputError(f"values and cares must have the same number of outputs, at most {MAX_OUTPUTS}")
        self.inputs = _names(inputs, self.rows.shape[1], "x", "input")
        self.outputs = _names(outputs, self.values.shape[1], "y", "output")
        self._use_gates(functions)

    def _use_gates(self, functions: Sequence[str]) -> None:
        gates = [gate.name for gate in GATES]
        listed = functions.split(",") if isinstance(functions, str) else functions
        self.functions = tuple(dict.fromkeys(name.strip().lower() for name in listed)) or ("",)
        for name in self.functions:
            if name not in gates:
                raise InputError(unknown("gate", name, gates))
        self.language = Language.load("boolean").only(*self.functions).with_inputs(self.inputs)

    def with_functions(self, functions: Sequence[str]) -> Self:
        changed = copy.copy(self)
        changed._use_gates(functions)
        return changed

    def evaluator(self, store: Store, limits: Limits) -> PooledEvaluator:
        inputs = [self.language.inputs[name] for name in self.inputs]
        return PooledEvaluator(store, limits, inputs, _pack(self.rows), _pack(self.values), _pack(self.cares))

    def conclude(self, answer: Answer) -> Answer:
        if not self.contradictions:
            return answer
        details = {**answer.details, "contradictory_rows": self.contradictions}
        return answer._replace(error=answer.error + self.contradictions, solved=False, details=details)

    def parse(self, formula: Any) -> Term:
        """The tree of a term, a sympy expression, or text such as `a & ~b` or `and(a, not(b))`.

        The search has no constants, so `true` and `false` are spelt in the problem's gates.
        """
        if not isinstance(formula, Term):
            if isinstance(formula, str):
                formula = parse_formula(formula)
            else:
                formula = from_sympy(formula)
        term: Term = formula
        if not any(part.symbol in CONSTANTS for part in term.subterms()):
            return term
        gates = tuple(gate for gate in GATES if gate.name in self.functions)
        spelt = constants_in_gates(gates, Term(self.language.inputs[self.inputs[0]].name))
        return term.fold(lambda part, below: Term(part.name, below) if below else spelt.get(part.name, part))

    def format(self, term: Term) -> str:
        return format_infix(term)

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        data = {
            "inputs": self.inputs,
            "outputs": self.outputs,
            "functions": self.functions,
            "name": self.name,
            "contradictions": self.contradictions,
        }
        return data, {"rows": self.rows, "values": self.values, "cares": self.cares}

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        return cls(arrays["rows"], arrays["values"], arrays["cares"], **data)

    def __repr__(self) -> str:
        return f"<TruthTable {self.name}: {len(self.inputs)} inputs, {len(self.outputs)} outputs>"
