"""Boolean formulas as circuits, in BLIF and Verilog. A shared subformula becomes one gate."""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mgp_logic.domains.boolean.values import CONSTANTS, GATES
from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Result
from mgp_logic.logic.connectives import MEANINGS, Connective
from mgp_logic.logic.formulas import format_infix
from mgp_logic.terms.names import leaf_name
from mgp_logic.terms.term import Symbol, Term


class _Spelling(NamedTuple):
    cubes: Sequence[str]
    verilog: str


def _cubes(gate: Connective) -> list[str]:
    """A sum of products for the gate, with the shortest products first."""
    values_of = {"0": (0,), "1": (1,), "-": (0, 1)}
    cubes = []
    covered = set[tuple[int, ...]]()
    for cube in sorted(itertools.product("10-", repeat=gate.arity), key=lambda cube: -cube.count("-")):
        rows = set(itertools.product(*(values_of[mark] for mark in cube)))
        if rows <= gate.true_rows and not rows <= covered:
            cubes.append(f"{''.join(cube)} 1".strip())
            covered |= rows
    return cubes


def _spell(gate: Symbol) -> _Spelling:
    """Verilog shares the infix signs of formulas."""
    meaning = MEANINGS[gate.name]
    infix = format_infix(Term(gate.name, [Term(f"x{place}") for place in range(gate.arity)]))
    return _Spelling(
        _cubes(meaning), re.sub(r"x(\d)", r"{\1}", infix) if gate.arity else f"1'b{meaning.holds():d}"
    )


_GATES = {gate[:2]: _spell(gate) for gate in GATES + CONSTANTS}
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
    lines = []
    for name, answer in result.answers.items():
        if not answer.solved:
            count = round(answer.error)
            unit = "row" if count == 1 else "rows"
            lines.append(f"{comment} Not solved: {name!r} is wrong on {count} {unit}.\n")
    return "".join(lines)


def export_blif(result: Result) -> str:
    return _shortfalls(result, "#") + to_blif(_inputs(result), result.terms)


def export_verilog(result: Result) -> str:
    return _shortfalls(result, "//") + to_verilog(_inputs(result), result.terms)


def export_text(result: Result) -> str:
    formulas = "".join(f"{name} = {formula}\n" for name, formula in result.formulas.items())
    return formulas + _shortfalls(result, "#")
