"""A language: the trees that a population may hold, how likely each is, and how it is written."""

import functools
import math
import numbers
import os
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import SHIPPED, AnyPath, read_text, write_whole
from mgp_logic.languages.checks import check_constants
from mgp_logic.languages.constants import Values, constant, values_given, values_of
from mgp_logic.languages.guards import RuleError
from mgp_logic.languages.loading import MAX_MEGABYTES, read_grammar, shipped_grammars
from mgp_logic.languages.membership import SortChecker
from mgp_logic.languages.parsing import Parser
from mgp_logic.languages.placeholders import (
    bind_constants,
    bind_inputs,
    bind_symbols,
    listed_inputs,
)
from mgp_logic.languages.printing import Printer
from mgp_logic.languages.productions import Production, TreeGrammar
from mgp_logic.languages.restricting import reached_from, without_symbols
from mgp_logic.languages.saving import write_lark
from mgp_logic.languages.scopes import free_variables, split_by_scope, variables_of
from mgp_logic.languages.syntax import INPUT, Scopes, Syntax, Word
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Symbol, Term


class Language(TreeGrammar):
    """A weighted tree grammar with a concrete syntax, read from a Lark file. It never changes.

    Attributes:
        name: What messages and reports call it.
        start: The sort of a whole tree.
        sorts: The rules that are some primitive's child, after the start. One that may use bound variables is
            listed for each scope, as `number` and `number[x]`.
        productions: Each has a `sort`, a `symbol`, the sorts of its `children` and a `weight`.
        symbols: The primitives, each with a `name` and an `arity`.
        inputs: The leaf of each input, by the input's name.
        constants: The values of each kind of constant, by its name. They answer `value in values`.
        scopes: For each primitive that binds variables, their names in each of its children.
        unreachable_rules: The rules of the file that the start does not reach.
        import_path: For stock Lark's `import_paths`, so that it finds the shipped grammars.

    >>> language = Language.load("edmonds")
    >>> operator = language.parse("subs(up1(bott1), bott2)")
    >>> operator in language, operator in language.without("up1")
    (True, False)
    """

    import_path: ClassVar[str] = str(SHIPPED)

    inputs: Mapping[str, Symbol]
    constants: Mapping[str, Values]
    scopes: Scopes
    unreachable_rules: tuple[str, ...]
    _written: tuple[Production, ...]  # the productions before their sorts are split by scope
    _syntax: Syntax
    _source: str | None  # the text that it was read from, if that stands alone

    def __init__(
        self,
        name: str,
        syntax: Syntax,
        productions: Iterable[Production],
        unreachable: Sequence[str] = (),
        source: str | None = None,
    ):
        """Use `load` or `from_text`."""
        written = reached_from(syntax.start, productions)
        kept = written
        if syntax.scopes:
            originals = split_by_scope(syntax.start, written, syntax.scopes, name)
            kept = reached_from(syntax.start, originals)
            copied = {originals[each] for each in kept}
            written = reached_from(syntax.start, [each for each in written if each in copied])
        symbols = dict.fromkeys(each.symbol for each in kept)
        leaves = {Symbol(name, 0) for name in syntax.inputs}
        vars(self).update(
            name=name,
            start=syntax.start,
            sorts=tuple(dict.fromkeys(each.sort for each in kept)),
            productions=kept,
            symbols=tuple(symbols),
            inputs={input_name(symbol.name): symbol for symbol in symbols if symbol in leaves},
            constants={symbol.name: values_of(symbol) for symbol in symbols if symbol.valued},
            unreachable_rules=tuple(unreachable),
            scopes=syntax.scopes,
            _written=written,
            _syntax=syntax,
            _source=source,
        )

    @staticmethod
    def load(source: "AnyPath | Language") -> "Language":
        """Read a shipped grammar by its name, or a Lark file by its path.

        Raises:
            InputError: If there is no such grammar, or it has a form that could be misread.
        """
        if isinstance(source, Language):
            return source
        if isinstance(source, str) and (source in shipped_grammars()):
            return _shipped(source)
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"a grammar is a name, a path or a Language, not {source!r}")
        path = Path(source)
        if str(source) == path.stem and not path.exists():
            raise InputError(f"{unknown('grammar', path.stem, shipped_grammars())} (or give a file's path)")
        return _read(read_text(path, MAX_MEGABYTES), path.stem, str(path))

    @staticmethod
    def from_text(text: str, name: str = "grammar") -> "Language":
        """Read a grammar from its text, as `load` does from a file. Messages call it `name`."""
        return _read(text, name, name)

    def parse(self, text: str) -> Term:
        """The tree that a text stands for.

        Raises:
            InputError: If the text is not in the language, or has two readings.
        """
        term = self._parser.parse(text)
        self._check_scopes(term)
        return term

    def _check_scopes(self, term: Term) -> None:
        for name in sorted(free_variables(term, self.scopes)):
            binders = [
                symbol.name for symbol, bound in self.scopes.items() if any(name in each for each in bound)
            ]
            raise InputError(
                f"{name} is used outside its scope, which only {' or '.join(binders)} can give it", self.name
            )

    def format(self, term: Term) -> str:
        """A text that `parse` reads as this tree.

        Raises:
            InputError: If the tree is not in the language, or its text would have two readings.
        """
        self._check_scopes(term)
        text = self._write(term, [self.start], ())
        self._printer.check(term, text)
        return text

    def format_pattern(self, term: Term, holes: Collection[str]) -> str:
        """The text of a tree of any sort, in which the leaves named in `holes` stand for subtrees of any sort.

        >>> Language.load("deductive").format_pattern(Term("up1", [Term("A")]), ["A"])
        'up1(A)'
        """
        return self._write(term, self._checker.sorts, holes)

    def _write(self, term: Term, wanted: Sequence[str], holes: Collection[str]) -> str:
        sorts = self._checker.sorts_within(term, holes)
        sort = next((each for each in wanted if each in sorts[id(term)]), None)
        if sort is None:
            stray = next((each for each in term.subterms() if not sorts[id(each)]), term)
            raise InputError(f"{stray!r} does not fit {self.name}, so that language cannot write the tree")
        return self._printer.write(term, sort, self._checker.symbol_of, sorts, holes)

    def __contains__(self, term: object) -> bool:
        if not isinstance(term, Term) or free_variables(term, self.scopes):
            return False
        return self.start in self._checker.sorts_within(term)[id(term)]

    def sample(
        self,
        count: int,
        *,
        seed: int = 0,
        method: str | None = None,
        depth: int | tuple[int, int] | None = None,
        size: int | None = None,
    ) -> list[Term]:
        """Draw trees by the weights.

        Args:
            count: How many trees to draw.
            seed: The same seed gives the same trees.
            method: `grow`, `full`, `ramped` or `size`. By default it is `grow`, or `size` if a size is given.
            depth: A depth or a range of them: 5 by default, and 2 to 6 when ramped. It also limits a size.
            size: The number of nodes in each tree, or else the nearest that the language has.

        Raises:
            InputError: If no such tree can be drawn, or the sample would be too large.
        """
        # Late, because it loads the compiler.
        from mgp_logic.languages.sampling import sample

        if not method:
            method = "grow" if size is None else "size"
        return sample(self, count, seed, method, depth, size)

    def without(self, *primitives: str) -> "Language":
        """The language less these primitives, and less whatever needs them. The rest keep their weights.

        Raises:
            InputError: If a primitive is unknown, or no tree is left.
        """
        gone = self._named(primitives)
        name = f"{self.name} without {', '.join(primitives)}" if gone else self.name
        return self._less(gone, name)

    def _less(self, gone: set[Symbol], name: str) -> "Language":
        return Language(name, *without_symbols(self._syntax, self._written, gone, name))

    def only(self, *primitives: str) -> "Language":
        """The language of these primitives, with its inputs, constants and variables."""
        constants = [each for each in self.symbols if each.valued]
        leaves = {INPUT, *self.inputs.values(), *variables_of(self.scopes), *constants}
        kept = self._named(primitives) | leaves
        return self._less(set(self.symbols) - kept, f"{self.name} with only {', '.join(primitives)}")

    def reweighted(self, weights: Mapping[str, float] | None = None, /, **named: float) -> "Language":
        """The language with these primitives' productions at these weights, and the rest as they were.

        A weight is on the scale of the file: giving a primitive the weight that is written for it changes nothing.

        >>> [each.weight for each in Language.load("edmonds").reweighted(subs=2.5).productions]
        [2.5, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
        """
        wanted = {**(weights or {}), **named}
        new: dict[Symbol, float] = {}
        for primitive, weight in wanted.items():
            if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
                raise InputError(f"the weight of {primitive} is {weight!r}; give a number, 0 or above")
            new.update(dict.fromkeys(self._named([primitive]), float(weight)))
        productions = []
        for each in self._written:
            if each.symbol in new:
                scale = self._syntax.scales.get(each.unweighted, 1)
                each = each._replace(weight=new[each.symbol] * scale)
            productions.append(each)
        changes = ", ".join(f"{primitive}={float(weight):g}" for primitive, weight in wanted.items())
        name = f"{self.name} with {changes}" if wanted else self.name
        return Language(name, self._syntax, productions)

    def renamed(self, name: str) -> "Language":
        """The same language under another name."""
        return Language(name, self._syntax, self._written, self.unreachable_rules, self._source)

    def with_inputs(self, names: Iterable[str]) -> "Language":
        """The language with a leaf for each name in place of `input`, each at the placeholder's weight.

        A name that the placeholder's terminal does not allow gets no leaf. A leaf has its input's name, in quotes
        if the language has its own leaf of that name:

        >>> language = Language.load("boolean").with_inputs(["a b", "true"])
        >>> [leaf.name for leaf in language.parse('if("a b", "true", true)').children]
        ['a b', '"true"', 'true']
        """
        names = list(names)
        repeated = [name for name, count in Counter(names).items() if count > 1]
        if repeated:
            raise InputError(f"two inputs are named {repeated[0]!r}; rename one")
        for variable in variables_of(self.scopes):
            if variable.name in names:
                raise InputError(
                    f"{variable.name!r} is both an input and a bound variable; rename one", self.name
                )
        absent = {name: self.inputs[name] for name in sorted(self.inputs.keys() - names)}
        gone = {leaf for leaf in absent.values() if leaf.name in self._syntax.optional}
        strangers = [name for name, leaf in absent.items() if leaf not in gone]
        if INPUT in self.symbols:
            new = [name for name in names if name not in self.inputs]
            language = Language(self.name, *bind_inputs(self._syntax, self._written, new))
        elif strangers:
            raise InputError(f"{self.name} names an {unknown('input', strangers[0], names)}")
        elif gone:
            language = self
        else:
            return self
        if names and gone.issuperset(language.inputs.values()):
            raise InputError(
                f"{self.name} allows none of the inputs {', '.join(names[:20])}; widen its terminal for input"
            )
        return language._less({INPUT, *gone}, self.name)

    def with_constants(self, constants: Mapping[str, Any]) -> "Language":
        """The language with these values for its constants, in place of those that their terminals imply.

        Args:
            constants: For a constant's name, a `range` of whole numbers, an interval `(low, high)`, a list of
                choices, or a function that takes a numpy generator and returns a value.

        Raises:
            InputError: If the grammar has no such constant, or its terminal cannot write the values.

        >>> dice = Language.from_text("start: /[0-9]+/ -> die").with_constants({"die": range(1, 7)})
        >>> sorted({tree.value for tree in dice.sample(100)})
        [1, 2, 3, 4, 5, 6]
        """
        if not isinstance(constants, Mapping):
            raise InputError(f"constants are a dictionary, as in {{'digit': range(10)}}, not {constants!r}")
        if not constants:
            return self
        new: list[Symbol] = []
        for name, given in constants.items():
            if name not in self.constants:
                fix = f"a constant is a leaf whose terminal stands for several texts, as in 'INT -> {name}'"
                raise InputError(f"{unknown('constant', str(name), self.constants)} ({fix})", self.name)
            new.append(constant(name, values_given(name, given, self.constants[name].pattern)))
        syntax, productions = bind_constants(self._syntax, self._written, new)
        try:
            check_constants(syntax)
        except RuleError as error:
            raise InputError(f"rule {error.rule!r} {error.complaint}", self.name) from None
        return Language(self.name, syntax, productions)

    def with_symbols(self, placeholders: Mapping[Symbol, Mapping[Symbol, float]]) -> "Language":
        """The language with symbols in prefix syntax in place of each placeholder, which share its weight.

        Every argument of a new function is of the sort of the placeholder's one argument.
        """
        return Language(self.name, *bind_symbols(self._syntax, self._written, placeholders))

    def to_lark(self) -> str:
        """A grammar without imports that has the same productions, in the same order and proportions.

        Raises:
            InputError: If the text would not open as this language: it is too large, or `with_constants` has
                given values that no terminal implies.
        """
        return self._saved

    @functools.cached_property
    def outline(self) -> str:
        """The text of `to_lark`, whether or not it would open again. It serves to compare languages."""
        return write_lark(self._syntax, self._written)

    @functools.cached_property
    def _saved(self) -> str:
        text = self.outline
        # Listing every production of many sorts that pass through to each other takes quadratic space.
        if len(text) > MAX_MEGABYTES * 1e6 and self._source is not None:
            return self._source
        for each in read_grammar(text, f"{self.name}, written out").productions:
            if each.symbol.valued and values_of(each.symbol) != self.constants[each.symbol.name]:
                raise InputError(
                    f"{self.name} cannot be saved, as the values of {each.symbol.name!r} were given in Python; "
                    "list them in its terminal, or save the language before giving them"
                )
        return text

    def save(self, path: AnyPath) -> None:
        """Write `to_lark()` to a file."""
        write_whole(path, self.to_lark())

    def _named(self, primitives: Iterable[str]) -> set[Symbol]:
        symbols: set[Symbol] = set()
        for name in primitives:
            if not isinstance(name, str):
                raise InputError(f"name each primitive as an argument of its own, not as {name!r}")
            found = {symbol for symbol in self.symbols if symbol.name == name}
            if name == INPUT.name:
                found.update(self.inputs.values())
            # An input may share its name with a primitive that has children.
            symbols |= {symbol for symbol in found if symbol.arity} or found
            if not found:
                raise InputError(unknown("primitive", name, {each.name for each in self.symbols}), self.name)
        return symbols

    @functools.cached_property
    def leaf_texts(self) -> dict[Symbol, str]:
        """How each leaf is written, if it is no constant."""
        texts: dict[Symbol, str] = {}
        for each in self._syntax.alternatives():
            if each.symbol in self._checker.by_symbol and not each.children and not each.symbol.valued:
                words = [piece.text for piece in each.pieces if isinstance(piece, Word)]
                texts.setdefault(each.symbol, "".join(words))
        return texts

    @functools.cached_property
    def _parser(self) -> Parser:
        return Parser(self._syntax, self.name)

    @functools.cached_property
    def _printer(self) -> Printer:
        return Printer(self._syntax, self._written, self._parser)

    @functools.cached_property
    def _checker(self) -> SortChecker:
        return SortChecker(self._syntax, self._written, self.constants)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Language never changes; its methods return a new one")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Language):
            return NotImplemented
        if self is other:
            return True
        same_trees = self.productions == other.productions and self.constants == other.constants
        return same_trees and self._syntax == other._syntax

    def __hash__(self) -> int:
        return self._hash

    @functools.cached_property
    def _hash(self) -> int:
        return hash(self.productions)

    def __reduce__(self) -> Any:
        return Language, (self.name, self._syntax, self._written, self.unreachable_rules, self._source)

    def _repr_html_(self) -> str:
        from mgp_logic.languages.analysis import production_table
        from mgp_logic.languages.display import as_html

        return as_html([f"The language {self.name}", production_table(self)])

    def __repr__(self) -> str:
        return f"<Language {self.name}: {' '.join(dict.fromkeys(s.name for s in self.symbols[:40]))}>"


def _read(text: str, name: str, source: str) -> Language:
    """A bias takes longer to read than many runs take. What a grammar imports may have changed, though."""
    if "%import" in text:
        return _read_afresh(text, name, source)
    return _read_once(text, name, source)


def _read_afresh(text: str, name: str, source: str) -> Language:
    syntax, productions, unreachable = read_grammar(text, source)
    listed = listed_inputs(syntax)
    if listed:
        fixed = set(syntax.inputs)
        bound = Language(name, syntax, productions).with_inputs(listed)
        optional = tuple(leaf for leaf in bound._syntax.inputs if leaf not in fixed)
        syntax = bound._syntax._replace(optional=optional)
        productions = list(bound._written)
    stands_alone = not re.search(r"%import(?!\s+common\b)", text)
    return Language(name, syntax, productions, unreachable, text if stands_alone else None)


_read_once = functools.lru_cache(16)(_read_afresh)


@functools.cache
def _shipped(name: str) -> Language:
    return Language.load(SHIPPED / f"{name}.lark")
