"""Trees as Python closures, for programs that have inputs, bound variables or lazy operands.

A closure takes an environment: a dictionary of the call's inputs and of the variables in scope.
"""

import functools
import itertools
import operator
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from mgp_logic.errors import InputError, Rejected
from mgp_logic.languages.scopes import bound_in, variables_of
from mgp_logic.languages.syntax import Scopes
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

Environment = dict[Any, Any]
Closure = Callable[[Environment], Any]
# An input's key is its name, so these and the variables' keys are no strings.
_KNOWN = 0
_STEPS = 1


class CompiledTree(NamedTuple):
    run: Closure
    variables: frozenset[str] = frozenset()  # those that it does not bind itself
    inputs: frozenset[str] = frozenset()

    def __call__(self, inputs: Environment) -> Any:
        inputs[_KNOWN] = {}
        return self.run(inputs)


class Compiler:
    """It keeps each subtree's program by the subtree's address, which is safe because it keeps the subtree too."""

    def __init__(
        self,
        meaning_of: Callable[[Term], Any],
        named: Collection[str],
        scopes: Scopes,
        lazy: Collection[str],
        steps: int,
    ):
        """A leaf is an input unless it is a constant, a variable or `named`."""
        self.meaning_of = meaning_of
        self.named = named
        self.scopes = scopes
        self.variables = variables_of(scopes)
        self.lazy = lazy
        self.steps = steps
        self.programs: dict[int, tuple[CompiledTree, Term]] = {}

    def program(self, tree: Term) -> CompiledTree:
        if id(tree) not in self.programs:
            make = self._function if tree.children else self._leaf
            self.programs[id(tree)] = make(tree), tree
        return self.programs[id(tree)][0]

    def _leaf(self, leaf: Term) -> CompiledTree:
        if leaf.symbol in self.variables:
            return CompiledTree(operator.itemgetter((leaf.name,)), variables=frozenset([leaf.name]))
        if leaf.value is None and leaf.name not in self.named:
            name = input_name(leaf.name)
            return CompiledTree(operator.itemgetter(name), inputs=frozenset([name]))
        value = self.meaning_of(leaf)
        return CompiledTree(lambda _: value)

    def _function(self, tree: Term) -> CompiledTree:
        parts = [self.program(child) for child in tree.children]
        bound = bound_in(self.scopes, tree.symbol)
        variables: frozenset[str] = frozenset()
        inputs: frozenset[str] = frozenset()
        for part, own in zip(parts, bound, strict=True):
            variables |= part.variables.difference(own)
            inputs |= part.inputs
        operands = []
        for child, part, own in zip(tree.children, parts, bound, strict=True):
            run = part.run
            # A loop would otherwise compute this again for each item, and nested loops would multiply that.
            if (variables or own) and child.children and part.inputs and not part.variables:
                run = _once_a_call(run, child.name)
            if own:
                run = _function_of(own, run, self.steps)
            elif tree.name in self.lazy:
                run = functools.partial(_Operand, run)
            operands.append(run)
        meaning = self.meaning_of(tree)
        if tree.name in self.lazy:
            meaning = _lazily(meaning)
        run = _applied(meaning, operands, functools.partial(self._describe_operands, tree))
        # Each outermost loop counts its own steps, so a tree's fate does not depend on what is remembered.
        if any(bound) and not variables:
            run = _counting_steps(run)
        if not (variables or inputs):
            run = _once(run, tree.name)
        return CompiledTree(run, variables, inputs)

    def _describe_operands(self, tree: Term) -> str:
        bound = bound_in(self.scopes, tree.symbol)
        if not any(bound) and tree.name not in self.lazy:
            return f"{tree.name} gets plain values; for functions, give the interpreter language= or lazy="
        if tree.name in self.lazy:
            plain = "a function without arguments"
        else:
            plain = "a value"
        kinds = [f"a function of {' and '.join(own)}" if own else plain for own in bound]
        return f"{tree.name} gets {', then '.join(kinds)}"


class _Operand(functools.partial[Any]):
    """A lazy operand. One that is not called would pass for True, and so give wrong values without an error."""

    def __bool__(self) -> bool:
        raise TypeError("a lazy operand was used without calling it")


def _lazily(meaning: Callable[..., Any]) -> Callable[..., Any]:
    def checked(*operands: Any) -> Any:
        value = meaning(*operands)
        if type(value) is _Operand:
            raise TypeError("a lazy operand was returned without calling it")
        return value

    return checked


def _applied(meaning: Callable[..., Any], operands: Sequence[Closure], note: Callable[[], str]) -> Closure:
    """The commonest case is spelt out, for speed. A meaning that is at odds with the grammar gets a note."""
    is_binary = len(operands) == 2
    left = operands[0]
    right = operands[-1]

    def run(environment: Environment) -> Any:
        try:
            if is_binary:
                return meaning(left(environment), right(environment))
            return meaning(*[operand(environment) for operand in operands])
        except TypeError as error:
            if not hasattr(error, "__notes__"):
                error.add_note(note())
            raise

    return run


def _function_of(variables: Sequence[str], body: Closure, steps: int) -> Closure:
    keys = [(name,) for name in variables]
    first_key = keys[0]

    def enter(environment: Environment) -> Callable[..., Any]:
        counter = environment[_STEPS]

        def function(*values: Any) -> Any:
            if len(values) != len(keys):
                raise TypeError(f"a function of {', '.join(variables)} was called with {len(values)} values")
            if next(counter) >= steps:
                raise Rejected(f"a loop took over {steps:,} steps")
            inner = environment.copy()
            if len(keys) == 1:
                inner[first_key] = values[0]
            else:
                inner.update(zip(keys, values, strict=False))
            return body(inner)

        return function

    return enter


def _counting_steps(run: Closure) -> Closure:
    return lambda environment: run({**environment, _STEPS: itertools.count()})


def _once_a_call(run: Closure, name: str) -> Closure:
    def remembered(environment: Environment) -> Any:
        known = environment[_KNOWN]
        if run not in known:
            known[run] = _reusable(run(environment), name)
        return known[run]

    return remembered


def _once(run: Closure, name: str) -> Closure:
    known: list[Any] = []

    def remembered(environment: Environment) -> Any:
        if known:
            return known[0]
        value = _reusable(run(environment), name)
        # A function may hold this call's count of steps.
        if not callable(value):
            known.append(value)
        return value

    return remembered


def _reusable(value: Any, name: str) -> Any:
    if hasattr(value, "__next__"):
        raise InputError(
            f"the meaning of {name} gave an iterator, which can be read only once; return a list"
        )
    return value
