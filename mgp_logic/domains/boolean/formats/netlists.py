"""Boolean formulas as circuits, in BLIF and Verilog. A shared subformula becomes one gate."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Result
from mgp_logic.terms.names import leaf_name
from mgp_logic.terms.term import Term


class _Spelling(NamedTuple):
    cubes: Sequence[str]
    verilog: str


_GATES = {
    ("and", 2): _Spelling(["11 1"], "{0} & {1}"),
    ("or", 2): _Spelling(["1- 1", "-1 1"], "{0} | {1}"),
    ("not", 1): _Spelling(["0 1"], "~{0}"),
    ("nand", 2): _Spelling(["0- 1", "-0 1"], "~({0} & {1})"),
    ("nor", 2): _Spelling(["00 1"], "~({0} | {1})"),
    ("xor", 2): _Spelling(["10 1", "01 1"], "{0} ^ {1}"),
    ("if", 3): _Spelling(["11- 1", "0-1 1"], "{0} ? {1} : {2}"),
    ("true", 0): _Spelling(["1"], "1'b1"),
    ("false", 0): _Spelling([], "1'b0"),
}
_WIRE = _Spelling(["1 1"], "{0}")


class _Netlist:
    """Signals with distinct names, in which `forbidden` characters have become underscores."""

    def __init__(self, inputs: Sequence[str], formulas: Mapping[str, Term], forbidden: str):
        self._forbidden = forbidden
        self._taken: set[str] = set()
        self.inputs = [self._claim(name) for name in inputs]
        self.outputs = [self._claim(name) for name in formulas]
        self.gates: list[tuple[str, _Spelling, Sequence[str]]] = []
        self._signals = {
            (leaf_name(name), ()): signal for name, signal in zip(inputs, self.inputs, strict=True)
        }
        results = [term.fold(self._signal) for term in formulas.values()]
        self.wires = [signal for signal, _, _ in self.gates]
        self.gates += [
            (output, _WIRE, [result]) for output, result in zip(self.outputs, results, strict=True)
        ]

    _signals: dict[tuple[str, tuple[str, ...]], str]

    def _claim(self, wanted: str) -> str:
        name = re.sub(self._forbidden, "_", wanted) or "_"
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _signal(self, term: Term, arguments: list[str]) -> str:
        key = term.name, tuple(arguments)
        if key not in self._signals:
            if (term.name, len(arguments)) not in _GATES:
                raise InputError(f"{term.name!r} is not a gate or an input, so this formula is not a circuit")
            self._signals[key] = self._claim(f"n{len(self.gates)}")
            self.gates.append((self._signals[key], _GATES[term.name, len(arguments)], arguments))
        return self._signals[key]


def to_blif(inputs: Sequence[str], formulas: Mapping[str, Term]) -> str:
    netlist = _Netlist(inputs, formulas, r"[\s#\\]|^\.")
    lines = [".model mgp", " ".join([".inputs", *netlist.inputs]), " ".join([".outputs", *netlist.outputs])]
    for signal, gate, arguments in netlist.gates:
        lines += " ".join([".names", *arguments, signal]), *gate.cubes
    return "\n".join([*lines, ".end\n"])


def to_verilog(inputs: Sequence[str], formulas: Mapping[str, Term]) -> str:
    netlist = _Netlist(inputs, formulas, r"[^!-~]")

    def escaped(names: Iterable[str]) -> list[str]:
        # An escaped identifier may hold any visible character, and is never a keyword.
        return [f"\\{name} " for name in names]

    lines = [f"module mgp({', '.join(escaped(netlist.inputs + netlist.outputs))});"]
    for keyword, signals in (("input", netlist.inputs), ("output", netlist.outputs), ("wire", netlist.wires)):
        lines += [f"  {keyword} {name};" for name in escaped(signals)]
    for signal, gate, arguments in netlist.gates:
        lines.append(f"  assign {escaped([signal])[0]}= {gate.verilog.format(*escaped(arguments))};")
    return "\n".join([*lines, "endmodule\n"])


def _inputs(result: Result) -> list[str]:
    return list(dict.fromkeys(name for problem in result.problems.values() for name in problem.inputs))


def _shortfalls(result: Result, comment: str) -> str:
    """A line for each output that is wrong somewhere, so that nobody takes the file for a solution."""
    wrong = {name: round(answer.error) for name, answer in result.answers.items() if not answer.solved}
    return "".join(
        f"{comment} Not solved: {name!r} is wrong on {count} row{'s' * (count != 1)}.\n"
        for name, count in wrong.items()
    )


def export_blif(result: Result) -> str:
    return _shortfalls(result, "#") + to_blif(_inputs(result), result.terms)


def export_verilog(result: Result) -> str:
    return _shortfalls(result, "//") + to_verilog(_inputs(result), result.terms)


def export_text(result: Result) -> str:
    formulas = "".join(f"{name} = {formula}\n" for name, formula in result.formulas.items())
    return formulas + _shortfalls(result, "#")
