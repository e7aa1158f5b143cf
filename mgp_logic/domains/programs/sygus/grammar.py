"""A task's grammar as a `Language`, and what each of its symbols means."""

import re
from collections.abc import Generator, Sequence
from typing import NamedTuple

from mgp_logic.domains.programs.sygus.circuits import Circuit, CircuitStep, SmtFunction
from mgp_logic.domains.programs.sygus.commands import SynthesisTask
from mgp_logic.domains.programs.sygus.constants import likely_constants
from mgp_logic.domains.programs.sygus.default_grammar import default_grammar
from mgp_logic.domains.programs.sygus.forms import (
    Atom,
    Form,
    Group,
    group_of,
    name_of,
    read_forms,
    shown,
    unwound,
    written,
)
from mgp_logic.domains.programs.sygus.functions import BUILTINS
from mgp_logic.domains.programs.sygus.specification import Specification
from mgp_logic.domains.programs.sygus.theory import BOOL, INT, STRING, Literal, Operation, Sort, read_literal
from mgp_logic.errors import InputError, LineError
from mgp_logic.languages.language import Language
from mgp_logic.languages.syntax import literal as lark_literal
from mgp_logic.languages.syntax import productive
from mgp_logic.logic.holes import TEMPLATE_SYMBOLS
from mgp_logic.terms.names import leaf_name, spelt_out, take_name
from mgp_logic.terms.term import Symbol

MAX_PRODUCTIONS = 2000
_SORT_WORDS = {"Bool": "bool", "Int": "int", "String": "text", "BitVec": "bits"}
_RESERVED = ("start", "input", "constant", "brackets", *(each.name for each in TEMPLATE_SYMBOLS))


class Meaning(NamedTuple):
    """How a symbol is written, and what it computes. A constant's one step has no value."""

    text: str
    function: SmtFunction


class _Alternative(NamedTuple):
    """Without a symbol, it only names its one child."""

    symbol: Symbol | None
    children: tuple[str, ...] = ()


class ProgramGrammar:
    """A term within a production gets a rule of its own, so that each symbol is one function or one leaf."""

    def __init__(self, task: SynthesisTask, specification: Specification):
        self._task = task
        self._specification = specification
        self.meanings: dict[Symbol, Meaning] = {}
        self._symbols: dict[tuple[str, tuple[Sort, ...]], Symbol] = {}
        self._taken = set(_RESERVED)
        self._rules: dict[str, list[_Alternative]] = {}
        self._sorts: dict[str, Sort] = {}
        self._named: dict[str, str] = {}
        self._read(read_forms(default_grammar(task))[0] if task.rules is None else task.rules)
        try:
            self.language = Language.from_text(self._as_lark(), f"the grammar of {task.name}")
        except InputError as error:
            raise LineError(str(error), task.line) from None

    def _read(self, form: Form) -> None:
        task = self._task
        rules = [group_of(each, "(NAME SORT (TERM ...))", 3) for each in group_of(form, "a list of rules")]
        for name, sort, _ in rules:
            if name_of(name) in self._named or name_of(name) in task.inputs:
                raise LineError(f"{name} is already the name of a rule or an input; rename it", name.line)
            self._named[name_of(name)] = self._new_rule(name_of(name), task.read_sort(sort))
        # Version 1 starts at the rule called Start, and version 2 at the first.
        self._start = next(iter(self._rules), "")
        if task.is_version_1 and "Start" in self._named:
            self._start = self._named["Start"]
        if self._sorts.get(self._start) != task.sort:
            raise LineError(f"the first rule of the grammar must be of the sort {task.sort}", form.line)
        for name, _, terms in rules:
            for term in group_of(terms, "(TERM ...)"):
                self._add_term(self._named[name_of(name)], term)
        needs = [(rule, each.children) for rule, listed in self._rules.items() for each in listed]
        if len(needs) > MAX_PRODUCTIONS:
            raise LineError(f"the grammar has more than the limit of {MAX_PRODUCTIONS:,} terms", form.line)
        self._finite = productive(needs)
        if self._start not in self._finite:
            raise LineError("no term of this grammar ever ends; add an input or a constant", form.line)

    def _new_rule(self, wish: str, sort: Sort) -> str:
        rule = take_name(f"rule_{spelt_out(wish)}", self._taken)
        self._rules[rule] = []
        self._sorts[rule] = sort
        return rule

    def _add_term(self, rule: str, term: Form) -> None:
        sort, alternatives = unwound(self._alternatives, term)
        if sort != self._sorts[rule]:
            raise LineError(
                f"{shown(term)} is of the sort {sort}, and its rule of the sort {self._sorts[rule]}",
                term.line,
            )
        self._rules[rule] += [each for each in alternatives if each not in self._rules[rule]]

    def _alternatives(
        self, term: Form
    ) -> Generator[Form, tuple[Sort, list[_Alternative]], tuple[Sort, list[_Alternative]]]:
        """The term's sort, and the ways to make it."""
        task = self._task
        literal = read_literal(term)
        if literal:
            return literal.sort, [self._literal(literal, written(term))]
        if isinstance(term, Atom):
            name = name_of(term)
            if name in self._named:
                return self._sorts[self._named[name]], [_Alternative(None, (self._named[name],))]
            if name in task.inputs:
                return task.inputs[name], [self._input(name)]
            circuit = Circuit(task.functions)
            circuit.term(term, dict.fromkeys([*self._named, *task.inputs], 0))
            return self._function(term, [])
        if term.head in ("Variable", "InputVariable", "LocalVariable", "Constant"):
            sort = task.read_sort(group_of(term, f"({term.head} SORT)", 2)[1])
            return sort, self._placeholder(term.head, sort)
        if term.head == "let" or not term:
            raise LineError(
                f"{term.head or '()'} is not supported within a grammar; use define-fun", term.line
            )
        children: list[str] = []
        for part in term[1:]:
            sort, alternatives = yield part
            if len(alternatives) == 1 and alternatives[0].symbol is None:
                children += alternatives[0].children
            else:
                children.append(self._new_rule("part", sort))
                self._rules[children[-1]] = alternatives
        return self._function(term[0], children)

    def _symbol(self, wish: str, meaning: Meaning, is_valued: bool = False) -> Symbol:
        key = meaning.text, meaning.function.parameters
        if key not in self._symbols:
            name = take_name(wish, self._taken)
            while not key[1] and name in self._task.inputs:
                name = take_name(wish, self._taken)
            symbol = Symbol(name, len(key[1]), is_valued)
            self._symbols[key] = symbol
            self.meanings[symbol] = meaning
        return self._symbols[key]

    def _literal(self, literal: Literal, text: str) -> _Alternative:
        """It is named for its value, so that what is learned on one task applies to the next."""
        sort, value = literal
        function = SmtFunction((), (CircuitStep(Operation.LITERAL, sort, (), value),))
        for symbol, meaning in self.meanings.items():
            if (
                meaning.function == function
                and not symbol.valued
                and meaning.text not in self._task.definitions
            ):
                return _Alternative(symbol)
        if isinstance(value, str):
            words = spelt_out(f'"{value}"').removeprefix("number_")
        elif sort == BOOL:
            words = str(literal)
        else:
            words = str(signed(literal)).replace("-", "minus_")
        return _Alternative(self._symbol(f"{_SORT_WORDS[sort.kind]}_{words}", Meaning(text, function)))

    def _input(self, name: str) -> _Alternative:
        inputs = self._task.inputs
        step = CircuitStep(Operation.VARIABLE, inputs[name], (), list(inputs).index(name))
        symbol = Symbol(leaf_name(name), 0)
        self.meanings[symbol] = Meaning(self._task.spellings[name], SmtFunction((), (step,)))
        return _Alternative(symbol)

    def _placeholder(self, kind: str, sort: Sort) -> list[_Alternative]:
        if kind == "LocalVariable":
            return []
        if kind != "Constant":
            return [self._input(name) for name, each in self._task.inputs.items() if each == sort]
        listed = [self._literal(each, str(each)) for each in likely_constants(sort, self._specification)]
        if sort in (BOOL, STRING):
            return listed
        meaning = Meaning(f"(Constant {sort})", SmtFunction((), (CircuitStep(Operation.LITERAL, sort),)))
        return [*listed, _Alternative(self._symbol(f"any_{_SORT_WORDS[sort.kind]}", meaning, True))]

    def _function(self, operator: Form, children: Sequence[str]) -> tuple[Sort, list[_Alternative]]:
        sorts = [self._sorts[each] for each in children]
        circuit = Circuit(self._task.functions)
        function = circuit.function(sorts, circuit.apply(operator, circuit.parameters(sorts)))
        if any(step.operation in (Operation.VARIABLE, Operation.CALL) for step in function.steps):
            raise LineError(
                f"a grammar cannot use {shown(operator)}, which is no input of {self._task.name} and no "
                "function of its arguments alone",
                operator.line,
            )
        symbol = self._symbol(self._name_for(operator, function), Meaning(written(operator), function))
        return function.sort, [_Alternative(symbol, tuple(children))]

    def _name_for(self, operator: Form, function: SmtFunction) -> str:
        if isinstance(operator, Group) or operator in self._task.functions or operator not in BUILTINS:
            return spelt_out(re.sub(r"[-. ]", "_", written(operator).strip("(_ )|").lower()))
        options = BUILTINS[operator]
        builtin = next((each for each in options if each.result(list(function.parameters))), options[0])
        if operator in ("ite", "=", "distinct"):
            return f"{builtin.name}_{_SORT_WORDS[function.parameters[-1].kind]}"
        return builtin.name

    def _as_lark(self) -> str:
        lines = [f"?start: {self._start}"]
        for rule, alternatives in self._rules.items():
            usable = [self._lark_for(each) for each in alternatives if self._finite.issuperset(each.children)]
            if usable:
                lines.append(f"?{rule}: " + "\n    | ".join(usable))
        return "\n".join([*lines, '%ignore " "'])

    def _lark_for(self, alternative: _Alternative) -> str:
        """In prefix form with the symbols' names, as operators and rules are written."""
        symbol, children = alternative
        if symbol is None:
            return children[0]
        meaning = self.meanings[symbol]
        if symbol.valued:
            return f'"{symbol.name}" "(" /-?[0-9]+/ ")" -> {symbol.name}'
        if meaning.function.steps[-1].operation == Operation.VARIABLE:
            return f"{lark_literal(symbol.name).notation} -> input"
        if not children:
            return f'"{symbol.name}" -> {symbol.name}'
        operands = ' "," '.join(children)
        return f'"{symbol.name}" "(" {operands} ")" -> {symbol.name}'


def signed(literal: Literal) -> int:
    """A bit vector as a whole number, which is negative if its first bit is set."""
    sort, value = literal
    if sort != INT and int(value) >> (sort.width - 1):
        return int(value) - (1 << sort.width)
    return int(value)
