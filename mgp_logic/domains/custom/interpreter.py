"""A tree's value from the meanings of its symbols, for use inside a fitness function."""

import numbers
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from mgp_logic.domains.custom.arguments import is_count, language_from
from mgp_logic.domains.custom.closures import CompiledTree, Compiler
from mgp_logic.errors import InputError, Rejected, unknown
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.terms.term import Term

_DEEPEST_RECURSION = 100


class _Latest(NamedTuple):
    """The tree that was compiled last, since a fitness runs one tree on many cases in a row."""

    tree: Term
    inputs: set[str]
    program: CompiledTree


class Interpreter:
    """Computes trees, and remembers the values of subtrees, so that a child costs only the nodes that are new.

    Args:
        meanings: By name, a function of its operands' values for each function symbol, and a value for each
            leaf. A constant has its own value, unless its kind has a meaning, which is a function of that value.
            The functions must not change their operands, and must give the same value for the same operands.
        remember: The most values to keep.
        language: The grammar, if it has scopes. A meaning then gets an operand that has a scope as a function of
            its variables.
        lazy: The symbols whose meanings get each operand as a function without arguments, as a conditional needs.
        steps: How often a loop, with the loops in it that use its variables, may call their bodies.

    >>> value = Interpreter({"plus": lambda a, b: a + b, "x": 4})
    >>> value(Term("plus", [Term("x"), Term("y")]), y=1)
    5
    """

    def __init__(
        self,
        meanings: Mapping[str, Any],
        remember: int = 20_000,
        *,
        language: AnyPath | Language | None = None,
        lazy: Collection[str] = (),
        steps: int = 1_000_000,
    ):
        self.meanings = dict(meanings)
        self.remember = remember
        self.steps = steps
        self._scopes = {} if language is None else language_from(language).scopes
        self._lazy = frozenset([lazy] if isinstance(lazy, str) else lazy)
        for name in self._lazy.difference(self.meanings):
            raise InputError(f"lazy names an {unknown('meaning', str(name), self.meanings)}")
        if not isinstance(remember, numbers.Real):
            raise InputError("remember is a number of values; give a grammar as language=")
        if not is_count(steps):
            raise InputError(f"steps is the most steps of a loop, such as 10_000, not {steps!r}")
        self._forget()

    def _forget(self) -> None:
        # A value is found by its tree's address, which is safe because the tree is kept alive beside it.
        self._values: dict[int, tuple[Any, Term]] = {}
        self._compiler: Compiler | None = None
        # A tree is mostly run on one case after another, and need not be looked up and checked for each.
        self._latest: _Latest | None = None

    def __call__(self, tree: Term, /, **inputs: Any) -> Any:
        """The tree's value, where each of the `inputs` is the value of the leaf of that name.

        Raises:
            InputError: If one of its symbols has no meaning.
            Rejected: If a loop takes too many steps, or a tree with inputs, scopes or lazy symbols is over 100 deep.
        """
        if inputs or self._scopes or self._lazy:
            latest = self._latest
            if not (latest and latest.tree is tree and latest.inputs == inputs.keys()):
                program = self._program(tree, inputs)
                latest = _Latest(tree, set(inputs), program)
                self._latest = latest
            return latest.program(inputs)
        if len(self._values) > self.remember:
            self._forget()
        if tree.depth > _DEEPEST_RECURSION:
            for part in tree.subterms():
                self._value(part)
        return self._value(tree)

    def _program(self, tree: Term, inputs: Mapping[str, Any]) -> CompiledTree:
        if not isinstance(tree, Term):
            raise InputError(f"the interpreter runs a tree, not {tree!r:.100}; make one with Language.parse")
        if tree.depth > _DEEPEST_RECURSION:
            raise Rejected(f"the program is over {_DEEPEST_RECURSION} deep")
        if self._compiler is None or len(self._compiler.programs) > self.remember:
            self._compiler = Compiler(self._meaning, self.meanings, self._scopes, self._lazy, self.steps)
        program = self._compiler.program(tree)
        for name in inputs.keys() & self.meanings.keys():
            raise InputError(f"the interpreter has {name!r} both as an input and as a meaning; remove one")
        for name in program.variables:
            raise InputError(f"the interpreter was given a tree with the variable {name!r} outside its scope")
        for name in sorted(program.inputs.difference(inputs)):
            raise self._no_meaning(name, inputs)
        return program

    def _value(self, tree: Term) -> Any:
        children = tree.children
        values = self._values
        if not children:
            return self._meaning(tree)
        if id(tree) in values:
            return values[id(tree)][0]
        meaning = self._meaning(tree)
        if len(children) == 2:
            # The commonest case is spelt out, for speed.
            value = meaning(self._value(children[0]), self._value(children[1]))
        else:
            value = meaning(*[self._value(child) for child in children])
        values[id(tree)] = value, tree
        return value

    def _meaning(self, tree: Term) -> Any:
        if tree.value is not None:
            return self._constant(tree)
        try:
            return self.meanings[tree.name]
        except KeyError:
            raise self._no_meaning(tree.name, ()) from None

    def _no_meaning(self, name: str, inputs: Collection[str]) -> InputError:
        message = f"the interpreter was given an {unknown('symbol', name, [*self.meanings, *inputs])}"
        if not self._scopes:
            message += " (if the grammar has scopes, pass it as language=)"
        return InputError(message)

    def _constant(self, tree: Term) -> Any:
        if tree.name not in self.meanings:
            return tree.value
        meaning = self.meanings[tree.name]
        if not callable(meaning):
            raise InputError(
                f"{tree.name} is a kind of constant, so its meaning must be a function of the constant's value; "
                "give one, or leave it out"
            )
        return meaning(tree.value)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_values": {}, "_compiler": None, "_latest": None}
