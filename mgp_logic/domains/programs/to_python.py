"""A program as Python source that needs no library. A bit vector is a whole number that is not negative."""

import ast
import keyword
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mgp_logic.domains.programs.sygus.circuits import CircuitStep, SmtFunction
from mgp_logic.domains.programs.sygus.theory import BOOL, MAX_CHARACTER, Literal, Operation
from mgp_logic.domains.programs.task import CompiledTask
from mgp_logic.terms.names import take_name
from mgp_logic.terms.term import Symbol, Term

# A deeper expression gets a variable, since Python's parser has a limit.
_MAX_DEPTH = 12
_ON_BOOLEANS = {
    Operation.NOT: "not {0}",
    Operation.AND: "{0} and {1}",
    Operation.OR: "{0} or {1}",
    Operation.XOR: "{0} != {1}",
}
_TEMPLATES = {
    Operation.ITE: "{1} if {0} else {2}",
    Operation.EQUAL: "{0} == {1}",
    Operation.NOT: "{0} ^ {ones}",
    Operation.AND: "{0} & {1}",
    Operation.OR: "{0} | {1}",
    Operation.XOR: "{0} ^ {1}",
    Operation.BVADD: "({0} + {1}) & {ones}",
    Operation.BVSUB: "({0} - {1}) & {ones}",
    Operation.BVSHL: "({0} << min({1}, {width})) & {ones}",
    Operation.BVLSHR: "{0} >> {1}",
    Operation.BVASHR: "(signed({0}, {width}) >> {1}) & {ones}",
    Operation.BVMUL: "({0} * {1}) & {ones}",
    Operation.BVUDIV: "quotient({0}, {1}) & {ones}",
    Operation.BVUREM: "remainder({0}, {1})",
    Operation.BVSDIV: "quotient(signed({0}, {width}), signed({1}, {width})) & {ones}",
    Operation.BVSREM: "remainder(signed({0}, {width}), signed({1}, {width})) & {ones}",
    Operation.BVULT: "{0} < {1}",
    Operation.BVSLT: "signed({0}, {width}) < signed({1}, {width})",
    Operation.RESIZE: "{0} & {ones}",
    Operation.LESS: "{0} < {1}",
    Operation.PLUS: "{0} + {1}",
    Operation.MINUS: "{0} - {1}",
    Operation.TIMES: "{0} * {1}",
    Operation.DIV: "div({0}, {1})",
    Operation.MOD: "mod({0}, {1})",
    Operation.SAME_TEXT: "{0} == {1}",
    Operation.CONCAT: "{0} + {1}",
    Operation.LENGTH: "len({0})",
    Operation.SUBSTR: "substr({0}, {1}, {2})",
    Operation.INDEXOF: "indexof({0}, {1}, {2})",
    Operation.LAST_INDEXOF: "{0}.rfind({1})",
    Operation.REPLACE: "{0}.replace({1}, {2}, 1)",
    Operation.REPLACE_ALL: "replace_all({0}, {1}, {2})",
    Operation.PREFIXOF: "{1}.startswith({0})",
    Operation.SUFFIXOF: "{1}.endswith({0})",
    Operation.TEXT_LESS: "{0} < {1}",
    Operation.TO_INT: "to_int({0})",
    Operation.FROM_INT: "from_int({0})",
    Operation.TO_CODE: "to_code({0})",
    Operation.FROM_CODE: "from_code({0})",
    Operation.TRIM: "{0}.strip(' ')",
    Operation.DIGITS: "digits({0})",
    Operation.UPPER: "upper({0})",
    Operation.LOWER: "lower({0})",
}
# Each helper's parameters and result. SMT-LIB allows any integer for a division by 0.
_HELPERS = {
    "signed": ("bits, width", "bits - (bits >> (width - 1) << width)"),
    "quotient": ("a, b", "(abs(a) // abs(b) if b else -1) * (1 if (a < 0) == (b < 0) else -1)"),
    "remainder": ("a, b", "abs(a) % abs(b) * (-1 if a < 0 else 1) if b else a"),
    "div": ("a, b", "(a - a % abs(b)) // b if b else 0"),
    "mod": ("a, b", "a % abs(b) if b else a"),
    "substr": ("text, start, count", "text[start:start + count] if start >= 0 and count > 0 else ''"),
    "indexof": ("text, part, start", "text.find(part, start) if start >= 0 else -1"),
    "replace_all": ("text, old, new", "text.replace(old, new) if old else text"),
    "to_int": ("text", "int(text) if text.isascii() and text.isdigit() else -1"),
    "from_int": ("number", "str(number) if number >= 0 else ''"),
    "to_code": ("text", "ord(text) if len(text) == 1 else -1"),
    "from_code": ("number", f"chr(number) if 0 <= number <= {MAX_CHARACTER} else ''"),
    "digits": ("text", "''.join(each for each in text if '0' <= each <= '9')"),
    "upper": ("text", "''.join(each.upper() if len(each.upper()) == 1 else each for each in text)"),
    "lower": ("text", "''.join(each.lower() if len(each.lower()) == 1 else each for each in text)"),
}
_RESERVED = (*_HELPERS, *keyword.kwlist, "len", "min", "abs", "int", "str", "ord", "chr")


class _Expression(NamedTuple):
    text: str
    depth: int = 0


class _Module:
    """The functions that have been written so far."""

    def __init__(self, task: CompiledTask):
        self.task = task
        self.taken = set(_RESERVED)
        self.definitions: dict[str, str] = {}
        self._names: dict[Symbol, str] = {}

    def name(self, wish: str) -> str:
        return _identifier(wish, self.taken)

    def define(self, name: str, parameters: str, lines: Sequence[str], result: str) -> None:
        body = "".join(f"    {line}\n" for line in [*lines, f"return {result}"])
        # Parsing and printing drops the needless brackets.
        self.definitions[name] = ast.unparse(ast.parse(f"def {name}({parameters}):\n{body}"))

    def held(self, expression: _Expression, lines: list[str], is_shared: bool) -> _Expression:
        """The expression, or a variable that holds it."""
        if expression.depth and (is_shared or expression.depth > _MAX_DEPTH):
            name = self.name("part")
            lines.append(f"{name} = {expression.text}")
            return _Expression(name)
        return expression

    def inline(
        self, function: SmtFunction, arguments: Sequence[_Expression], lines: list[str]
    ) -> _Expression:
        uses = Counter(operand for step in function.steps for operand in step.operands)
        made: list[_Expression] = []
        for place, step in enumerate(function.steps):
            if step.operation in (Operation.PARAMETER, Operation.VARIABLE):
                expression = arguments[int(step.value)]
            elif step.operation == Operation.LITERAL:
                expression = _literal(Literal(step.sort, step.value))
            else:
                operands = [made[each] for each in step.operands]
                expression = _applied(self._template(step, function.steps), operands)
            made.append(self.held(expression, lines, uses[place] > 1))
        return made[-1]

    def _template(self, step: CircuitStep, steps: Sequence[CircuitStep]) -> str:
        template = _TEMPLATES[step.operation]
        if step.sort == BOOL:
            template = _ON_BOOLEANS.get(step.operation, template)
        for name in re.findall(r"(?<![.\w])(\w+)\(", template):
            if name in _HELPERS:
                parameters, result = _HELPERS[name]
                self.define(name, parameters, [], result)
        width = steps[step.operands[0]].sort.width
        return template.replace("{width}", str(width)).replace("{ones}", hex(2**step.sort.width - 1))

    def call(self, symbol: Symbol, arguments: Sequence[_Expression]) -> _Expression:
        """A function that the task defines keeps its name."""
        if symbol not in self._names:
            self._names[symbol] = self.name(symbol.name)
            written = self.task.read.definitions[self.task.grammar.meanings[symbol].text.strip("|")]
            # Its body calls only the helpers, so its parameters may hide any other name.
            taken = set(_RESERVED)
            parameters = [_identifier(each, taken) for each in written]
            self.taken.update(parameters)
            lines: list[str] = []
            result = self.inline(self.task.functions[symbol], list(map(_Expression, parameters)), lines)
            self.define(self._names[symbol], ", ".join(parameters), lines, result.text)
        places = ", ".join(f"{{{place}}}" for place in range(symbol.arity))
        return _applied(f"{self._names[symbol]}({places})", arguments)


def _identifier(wish: str, taken: set[str]) -> str:
    plain = re.sub(r"\W", "_", wish, flags=re.ASCII)
    return take_name(plain if plain.isidentifier() else f"_{plain}", taken)


def _literal(literal: Literal) -> _Expression:
    return _Expression(repr(bool(literal.value) if literal.sort == BOOL else literal.value))


def _applied(template: str, operands: Sequence[_Expression]) -> _Expression:
    text = template.format(*(f"({each.text})" for each in operands))
    return _Expression(text, 1 + max((each.depth for each in operands), default=0))


def as_python(task: CompiledTask, tree: Term) -> str:
    module = _Module(task)
    name = module.name(task.read.name)
    inputs = [_Expression(module.name(each)) for each in task.read.inputs]
    lines: list[str] = []

    def write(part: Term, operands: list[_Expression]) -> _Expression:
        if part.value is not None:
            return _literal(task.constant_of(part))
        function = task.functions[part.symbol]
        if function.steps[-1].operation == Operation.VARIABLE:
            return inputs[int(function.steps[-1].value)]
        if task.grammar.meanings[part.symbol].text.strip("|") in task.read.definitions:
            return module.held(module.call(part.symbol, operands), lines, False)
        return module.inline(function, operands, lines)

    module.define(name, ", ".join(each.text for each in inputs), lines, tree.fold(write).text)
    return "\n\n\n".join(module.definitions.values()) + "\n"
