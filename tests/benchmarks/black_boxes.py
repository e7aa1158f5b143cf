"""Collections of unlike tasks as black boxes, made from public data: equations of physics, and circuits."""

import json
import operator
from pathlib import Path

import numpy as np
import sympy

import mgp_logic as mgp
from mgp_logic.domains.boolean.formats.pla import read_pla

ROWS = 32
DECIMALS = 8
# The relative error of a row on which a formula is undefined, or further off than this.
WORST = 1000.0
FORMULAS = r"""
?start: value
?value: "(" value "+" value ")" -> add
    | "(" value "-" value ")" -> sub
    | "(" value "*" value ")" -> mul
    | "(" value "/" value ")" -> div
    | "sqrt" "(" value ")" -> sqrt
    | "square" "(" value ")" -> square
    | "exp" "(" value ")" -> exp
    | "log" "(" value ")" -> log
    | "sin" "(" value ")" -> sin
    | "cos" "(" value ")" -> cos
    | "1" -> one
    | "2" -> two
    | "pi" -> pi
    | /x\d+/ -> input
%ignore " "
"""
ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "sqrt": np.sqrt,
    "square": np.square,
    "exp": np.exp,
    "log": np.log,
    "sin": np.sin,
    "cos": np.cos,
    "one": np.full(ROWS, 1.0),
    "two": np.full(ROWS, 2.0),
    "pi": np.full(ROWS, np.pi),
}
GATES = mgp.Language.load("boolean").only("and", "or", "not")
INPUT_COUNTS = range(4, 11)
OUTPUTS_PER_FILE = 4


def equations(path, group="feynman"):
    """One group of the equations in a file that has a JSON object on each line.

    An object has a `group`, a `name`, a `formula` and the `ranges` of its inputs, which become x0, x1 and so on.
    """
    entries = [json.loads(line) for line in Path(path).read_text().splitlines()]
    return [_equation(entry) for entry in entries if entry["group"] == group]


def _equation(entry):
    # Sympy would take names such as `gamma` for its own functions.
    symbols = {name: sympy.Symbol(name) for name in entry["ranges"]}
    law = sympy.lambdify(list(symbols.values()), sympy.sympify(entry["formula"], symbols))
    generator = np.random.default_rng(0)
    table = [generator.uniform(low, high, ROWS) for low, high in entry["ranges"].values()]
    wanted = law(*table)
    columns = {f"x{number}": column for number, column in enumerate(table)}
    value = mgp.Interpreter(ARITHMETIC | columns)

    @np.errstate(all="ignore")
    def errors(tree):
        return np.fmin(np.abs(value(tree) / wanted - 1), WORST).round(DECIMALS)

    return mgp.CustomProblem(FORMULAS, errors, inputs=list(columns), goal=0, noisy=False, name=entry["name"])


def circuits(folder):
    """The outputs of the PLA files in a folder, each over the inputs that it needs, which become x0, x1 and so on.

    A case is a row that the output cares about. An output with the same table as an earlier one is left out.
    """
    problems = []
    seen = set()
    for path in sorted(Path(folder).glob("*.pla")):
        table = read_pla(path)
        own = []
        for output, values, cares in zip(table.outputs, table.values.T, table.cares.T, strict=True):
            cases = _on_support(np.column_stack([table.rows, values])[cares])
            key = cases.shape, cases.tobytes()
            if cases.shape[1] - 1 in INPUT_COUNTS and key not in seen and len(own) < OUTPUTS_PER_FILE:
                seen.add(key)
                own.append(_circuit(f"{path.stem}:{output}", cases))
        problems += own
    return problems


def _on_support(cases):
    """The distinct rows, after dropping in turn each input that the others make needless. The output is last."""
    cases = np.unique(cases, axis=0)
    for column in reversed(range(cases.shape[1] - 1)):
        fewer = np.unique(np.delete(cases, column, axis=1), axis=0)
        if len(np.unique(fewer[:, :-1], axis=0)) == len(fewer):
            cases = fewer
    return cases


def _circuit(name, cases):
    """Columns are packed into integers for speed."""
    count = len(cases)
    *packed, wanted = (
        int.from_bytes(np.packbits(column, bitorder="little").tobytes(), "little") for column in cases.T
    )
    columns = {f"x{number}": column for number, column in enumerate(packed)}
    ones = 2**count - 1
    value = mgp.Interpreter({"and": operator.and_, "or": operator.or_, "not": ones.__xor__, **columns})

    def wrong_rows(tree):
        wrong = (value(tree) ^ wanted).to_bytes((count + 7) // 8, "little")
        return np.unpackbits(np.frombuffer(wrong, np.uint8), count=count, bitorder="little")

    return mgp.CustomProblem(GATES, wrong_rows, inputs=list(columns), goal=0, noisy=False, name=name)
