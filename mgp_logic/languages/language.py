"""A language: the trees that a population may hold, how likely each is, and how it is written."""

import functools
import math
import numbers
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import SHIPPED, AnyPath, read_text, write_whole
from mgp_logic.languages.loading import MAX_MEGABYTES, read_syntax, shipped_grammars
from mgp_logic.languages.parsing import Parser
from mgp_logic.languages.printing import Printer
from mgp_logic.languages.saving import write_lark
from mgp_logic.languages.syntax import (
    ANY_NAME,
    ANY_NUMBER,
    CONSTANT,
    INPUT,
    Alternative,
    Production,
    Syntax,
    input_text,
    literal,
    productive,
    reachable,
)
from mgp_logic.languages.weights import resolve
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Symbol, Term


class Language:
    """A weighted tree grammar with a concrete syntax, read from a Lark file. It never changes.

    >>> language = Language.load("edmonds")
    >>> operator = language.parse("subs(up1(bott1), bott2)")
    >>> operator in language, operator in language.without("up1")
    (True, False)
    """

    # For stock Lark's `import_paths`, so that it finds the shipped grammars.
    import_path: ClassVar[str] = str(SHIPPED)

    name: str
    start: str
    sorts: tuple[str, ...]
    productions: tuple[Production, ...]
    symbols: tuple[Symbol, ...]
    inputs: Mapping[str, Symbol]  # each input's leaf
    unreachable_rules: tuple[str, ...]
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
        by_sort: dict[str, list[Production]] = {}
        for each in productions:
            by_sort.setdefault(each.sort, []).append(each)
        sorts = tuple(reachable(syntax.start, by_sort))
        kept = tuple(each for sort in sorts for each in by_sort[sort])
        symbols = dict.fromkeys(each.symbol for each in kept)
        leaves = set(syntax.inputs)
        vars(self).update(
            name=name,
            start=syntax.start,
            sorts=sorts,
            productions=kept,
            symbols=tuple(symbols),
            inputs={input_name(s.name): s for s in symbols if s.name in leaves and s == (s.name, 0, False)},
            unreachable_rules=tuple(unreachable),
            _syntax=syntax,
            _source=source,
        )

    @staticmethod
    def load(source: "AnyPath | Language") -> "Language":
        """A shipped grammar by its name, or a Lark file by its path."""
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
        return _read(text, name, name)

    def parse(self, text: str) -> Term:
        return self._parser.parse(text)

    def format(self, term: Term) -> str:
        sorts = self._sorts_within(term)
        if self.start not in sorts[id(term)]:
            misfit = next((each for each in term.subterms() if not sorts[id(each)]), term)
            raise InputError(f"{misfit!r} does not fit {self.name}, so that language cannot write the tree")
        return self._printer.write(term, self._symbol_of, sorts)

    def __contains__(self, term: object) -> bool:
        return isinstance(term, Term) and self.start in self._sorts_within(term)[id(term)]

    def sample(
        self,
        count: int,
        *,
        seed: int = 0,
        method: str | None = None,
        depth: int | tuple[int, int] | None = None,
        size: int | None = None,
    ) -> list[Term]:
        """Trees drawn by the weights.

        `method` is `grow` (the default), `full`, `ramped` or `size` (the default if a size is given).
        `depth` is a depth or a range of them: 5 by default, and 2 to 6 when ramped. It limits a size.
        """
        from mgp_logic.languages.sampling import sample

        return sample(self, count, seed, method or ("grow" if size is None else "size"), depth, size)

    def without(self, *primitives: str) -> "Language":
        """The language less these primitives, and less whatever needs them. The rest keep their weights."""
        gone = self._named(primitives)
        return self._less(gone, f"{self.name} without {', '.join(primitives)}" if gone else self.name)

    def _less(self, gone: set[Symbol], name: str) -> "Language":
        left = [each for each in self.productions if each.symbol not in gone]
        rules = {
            rule: [each for each in alternatives if each.symbol not in gone]
            for rule, alternatives in self._syntax.rules.items()
        }
        finite = productive((rule, each.children) for rule in rules for each in rules[rule])
        if self.start not in finite:
            raise InputError(f"{name} has no tree; keep a leaf")
        kept = {rule: tuple(e for e in rules[rule] if finite.issuperset(e.children)) for rule in rules}
        syntax = self._syntax._replace(rules={rule: kept[rule] for rule in reachable(self.start, kept)})
        return Language(name, syntax, (each for each in left if finite.issuperset(each.children)))

    def only(self, *primitives: str) -> "Language":
        """The language of these primitives, with its inputs and constants."""
        kept = self._named(primitives) | {INPUT, CONSTANT, *self.inputs.values()}
        return self._less(set(self.symbols) - kept, f"{self.name} with only {', '.join(primitives)}")

    def reweighted(self, weights: Mapping[str, float] | None = None, /, **named: float) -> "Language":
        """The language with these primitives' productions at these weights, and the rest as they were.

        >>> [each.weight for each in Language.load("edmonds").reweighted(subs=2.5).productions]
        [2.5, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0]
        """
        wanted = {**(weights or {}), **named}
        new: dict[Symbol, float] = {}
        for primitive, weight in wanted.items():
            if not isinstance(weight, numbers.Real) or not 0 <= float(weight) < math.inf:
                raise InputError(f"the weight of {primitive} is {weight!r}; give a number, 0 or above")
            new.update(dict.fromkeys(self._named([primitive]), float(weight)))
        changes = ", ".join(f"{primitive}={float(weight):g}" for primitive, weight in wanted.items())
        productions = (each._replace(weight=new.get(each.symbol, each.weight)) for each in self.productions)
        return Language(f"{self.name} with {changes}" if wanted else self.name, self._syntax, productions)

    def renamed(self, name: str) -> "Language":
        return Language(name, self._syntax, self.productions, self.unreachable_rules, self._source)

    def with_inputs(self, names: Iterable[str]) -> "Language":
        """The language with a leaf for each name in place of `input`, each at the placeholder's weight.

        A leaf has its input's name, in quotes if the language has its own leaf of that name:

        >>> language = Language.load("boolean").with_inputs(["a b", "true"])
        >>> [leaf.name for leaf in language.parse('if("a b", "true", true)').children]
        ['a b', '"true"', 'true']
        """
        names = list(names)
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"two inputs are named {repeated[0]!r}; rename one")
        if INPUT not in self.symbols:
            if strangers := [name for name in self.inputs if name not in names]:
                raise InputError(f"{self.name} names an {unknown('input', strangers[0], names)}")
            return self
        if not names:
            return self._less({INPUT}, self.name)
        taken = {s.name for s in self.symbols if not s.arity and not s.valued} - set(self._syntax.inputs)
        leaves = [Symbol(leaf_name(name, taken), 0) for name in names if name not in self.inputs]
        keywords = {word.text for word in self._syntax.words() - {ANY_NAME, ANY_NUMBER}}
        spelt = [Alternative(leaf, (literal(input_text(leaf.name, keywords)),)) for leaf in leaves]
        rules = {
            rule: tuple(new for each in alternatives for new in (spelt if each.symbol == INPUT else [each]))
            for rule, alternatives in self._syntax.rules.items()
        }
        productions = (
            Production(each.sort, symbol, each.children, each.weight)
            for each in self.productions
            for symbol in (leaves if each.symbol == INPUT else [each.symbol])
        )
        inputs = (*self._syntax.inputs, *(leaf.name for leaf in leaves))
        return Language(self.name, self._syntax._replace(rules=rules, inputs=inputs), productions)

    def with_symbols(self, placeholders: Mapping[Symbol, Mapping[Symbol, float]]) -> "Language":
        """The language with symbols in prefix syntax in place of each placeholder, which share its weight.

        Every argument of a new function is of the sort of the placeholder's one argument.
        """

        def spelt(symbol: Symbol, old: Alternative) -> Alternative:
            name = literal(input_text(symbol.name, ()))
            below = [piece for _ in range(symbol.arity) for piece in (literal(","), old.children[0])]
            return Alternative(symbol, (name, literal("("), *below[1:], literal(")")) if below else (name,))

        def filled(old: Alternative) -> list[Alternative]:
            if old.symbol is None or old.symbol not in placeholders:
                return [old]
            return [spelt(each, old) for each in placeholders[old.symbol]]

        rules = {
            rule: tuple(new for old in alternatives for new in filled(old))
            for rule, alternatives in self._syntax.rules.items()
        }
        productions = []
        for old in self.productions:
            weights = placeholders.get(old.symbol, {old.symbol: 1.0})
            for symbol, weight in weights.items():
                below = old.children * symbol.arity if old.symbol in placeholders else old.children
                productions.append(
                    Production(old.sort, symbol, below, old.weight * weight / (sum(weights.values()) or 1))
                )
        return Language(self.name, self._syntax._replace(rules=rules), productions)

    def to_lark(self) -> str:
        """A grammar without imports that has the same productions, in the same order and proportions."""
        text = write_lark(self._syntax, self.productions)
        if len(text) <= MAX_MEGABYTES * 1e6:
            return text
        # Listing every production of many sorts that pass through to each other takes quadratic space.
        if self._source is None:
            raise InputError(
                f"written out, {self.name} is past the {MAX_MEGABYTES:g} MB that can be read back"
            )
        return self._source

    def save(self, path: AnyPath) -> None:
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
    def _parser(self) -> Parser:
        return Parser(self._syntax, self.name)

    @functools.cached_property
    def _printer(self) -> Printer:
        return Printer(self._syntax, self.productions, self._parser)

    @functools.cached_property
    def _by_symbol(self) -> dict[Symbol, list[Production]]:
        grouped: dict[Symbol, list[Production]] = {}
        for each in self.productions:
            grouped.setdefault(each.symbol, []).append(each)
        return grouped

    def _symbol_of(self, term: Term) -> Symbol:
        """Until inputs are named, any leaf that the language does not know is one."""
        symbol = term.symbol
        return symbol if symbol.arity or symbol.valued or symbol in self._by_symbol else INPUT

    def _sorts_within(self, root: Term) -> dict[int, frozenset[str]]:
        """The sorts of each subterm, by its id."""
        sorts: dict[int, frozenset[str]] = {}
        known: dict[tuple[Any, ...], frozenset[str]] = {}
        for term in root.subterms():
            symbol, below = self._symbol_of(term), [sorts[id(child)] for child in term.children]
            if (key := (symbol, *below)) not in known:
                options = self._by_symbol.get(symbol, ())
                fitting = (p for p in options if all(map(frozenset.__contains__, below, p.children)))
                known[key] = frozenset(each.sort for each in fitting)
            sorts[id(term)] = known[key]
        return sorts

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError("a Language never changes; its methods return a new one")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Language):
            return NotImplemented
        return self is other or (self.productions, self._syntax) == (other.productions, other._syntax)

    def __hash__(self) -> int:
        return hash(self.productions)

    def __reduce__(self) -> Any:
        return Language, (self.name, self._syntax, self.productions, self.unreachable_rules, self._source)

    def _repr_html_(self) -> str:
        from mgp_logic.languages.analysis import production_table
        from mgp_logic.languages.display import as_html

        return as_html([f"The language {self.name}", production_table(self)])

    def __repr__(self) -> str:
        return f"<Language {self.name}: {' '.join(dict.fromkeys(s.name for s in self.symbols[:40]))}>"


def _read(text: str, name: str, source: str) -> Language:
    syntax, unreachable = read_syntax(text, source)
    return Language(
        name,
        syntax,
        resolve(syntax),
        unreachable,
        None if re.search(r"%import(?!\s+common\b)", text) else text,
    )


@functools.cache
def _shipped(name: str) -> Language:
    return Language.load(SHIPPED / f"{name}.lark")
