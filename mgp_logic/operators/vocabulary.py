"""What the names in an operator mean. Each file in `primitives/` adds its own here."""

import functools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from mgp_logic.compiled.struct import Struct
from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.logic.holes import REWRITE, TEMPLATE_SYMBOLS
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.interpreter import BUILD, COLLAPSE, COPY, PLUGIN, REJECT
from mgp_logic.problems.problem import Evaluator
from mgp_logic.registry import Domain, domains, import_all, load
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term

MAX_EXPANSION = 4096


class MissingSymbol(InputError):
    """A rule names a symbol that the target lacks."""


@dataclass(frozen=True)
class Target:
    """The trees that an operator acts on. Operators themselves have no evaluator and no domain."""

    language: Language
    grammar: Grammar
    max_depth: int
    max_size: int
    fresh_depth: int = 4
    evaluator: Evaluator | None = None
    output: int = 0
    domain: Domain | None = None
    operator_symbols: Sequence[Symbol] = ()  # in the order of the operators' store
    tuned: Mapping[str, Any] | None = None  # the population's changes to its domain's tuning
    formulas: Language | None = None  # where the second parents are formulas and the target is operators

    @property
    def tuning(self) -> Any:
        if self.domain and self.domain.tuning:
            return load(self.domain.tuning)(**self.tuned or {})
        if self.tuned:
            raise InputError(f"this kind of problem has no tuning; leave {next(iter(self.tuned))!r} out")
        return None

    @functools.cached_property
    def symbols(self) -> frozenset[Symbol]:
        return frozenset(self.language.symbols)

    @property
    def store(self) -> Store:
        return self.grammar.store


class Instruction(NamedTuple):
    opcode: int
    argument: int = 0
    callback: Any = None
    state: Struct | None = None


def plugin(callback: Any, state: Struct | None = None, argument: int = 0) -> list[Instruction]:
    """The instruction that runs a `@callback` of `(machine, state, argument)`.

    It replaces its arguments with `give` and returns 0, or returns the outcome that rejects the child.
    Without a state, annotate that parameter as `int`.
    """
    return [Instruction(PLUGIN, argument, callback, state)]


class Expansion(NamedTuple):
    """A meaning given as another operator. Arguments are evaluated once, and then stand for the parameters."""

    parameters: Sequence[str]
    body: Term


Meaning = Sequence[Instruction] | Expansion


# What is used of a (tree, cursor) pair: the whole tree, the subtree at the cursor, or both and the way between.
# A quoted argument is not run at all, but read as a pattern.
Use = Literal["tree", "subtree", "pair", "quoted"]


class Primitive(NamedTuple):
    """A name that operators can use.

    Attributes:
        bind: Gives the meaning for a target, or raises `InputError` to say what that target lacks.
        words: What it does, in plain words, where `{0}` and `{1}` stand for its arguments. An edit is a command
            in which "it" is the node of the argument that is not named: "replace it with {0}". A leaf or a move
            names a node: "the first child of {0}".
        uses: What it uses of each argument, so that `simplest` can drop the rest. By default, everything.
    """

    name: str
    arity: int
    bind: Callable[[Target], Meaning]
    words: str = ""
    uses: tuple[Use, ...] = ()


class Traits(NamedTuple):
    """What a result keeps of a primitive, in order to shorten and describe operators."""

    words: str = ""
    uses: tuple[Use, ...] = ()


Family = Callable[[Rules], Iterable[Primitive]]
_FAMILIES: dict[tuple[str, str], Family] = {}


def family(primitives: Family) -> Family:
    """Register a function that lists primitives for every target, given the rule files in force.

    One that is defined again, as in a notebook, replaces the old one.
    """
    _FAMILIES[primitives.__module__, primitives.__qualname__] = primitives
    return primitives


def family_modules() -> set[str]:
    """The modules that have registered primitives."""
    return {module for module, _ in _FAMILIES}


def only_in_templates(symbols: Collection[Symbol], target: Language) -> frozenset[Symbol]:
    """The holes and the target's kinds of constant, if operators of these symbols have templates."""
    if REWRITE not in symbols:
        return frozenset()
    return TEMPLATE_SYMBOLS.union(each._replace(valued=False) for each in target.symbols if each.valued)


def _by_name(primitives: Iterable[Primitive]) -> dict[str, Primitive]:
    named: dict[str, Primitive] = {}
    for primitive in primitives:
        if named.setdefault(primitive.name, primitive) is not primitive:
            raise InputError(f"{primitive.name!r} is already a primitive; give the rule another name")
    return named


class Vocabulary:
    """A name is looked up among the engine's primitives, the target's domain's, and the target's own symbols.

    Only then are other domains loaded, whose primitives may suit the target too, or can say what it lacks.
    """

    def __init__(self, rules: Rules, is_optional: bool = False):
        """If `is_optional`, a primitive that needs a symbol which the target lacks is left out, and not refused."""
        import_all("mgp_logic.operators.primitives")
        self.rules = rules
        self.is_optional = is_optional
        self.left_out: set[Symbol] = set()
        self._general = _by_name(each for listed in list(_FAMILIES.values()) for each in listed(rules))
        self._by_domain: dict[Domain, dict[str, Primitive]] = {}

    def _of(self, domain: Domain | None) -> dict[str, Primitive]:
        if domain is None or domain.primitives is None:
            return self._general
        if domain not in self._by_domain:
            own = list(load(domain.primitives)(self.rules))
            # Python functions become primitives in the same way as those that users pass as rules.
            functions = [each for each in own if not isinstance(each, Primitive)]
            if functions:
                general = Vocabulary(Rules.load(self.rules, functions))._general
            else:
                general = self._general
            self._by_domain[domain] = _by_name(
                [*general.values(), *(each for each in own if each not in functions)]
            )
        return self._by_domain[domain]

    def names(self, domain: Domain) -> set[str]:
        """Of the engine's primitives and this domain's."""
        return set(self._of(domain))

    def arities(self) -> dict[str, int]:
        """Of every primitive, in any domain."""
        return {name: each.arity for domain in domains() for name, each in self._of(domain).items()}

    def find(self, symbol: Symbol, target: Target) -> Primitive | None:
        """The symbol's primitive, or None if it is one of the target's own symbols, which builds that node."""
        general = self._general.get(symbol.name)
        if general and general.arity == symbol.arity:
            return general
        own = self._of(target.domain).get(symbol.name)
        if own and own.arity == symbol.arity:
            return own
        if symbol in target.symbols and not symbol.valued:
            return None
        for domain in domains():
            other = self._of(domain).get(symbol.name)
            if other and other.arity == symbol.arity:
                return other
        raise InputError(self._misuse(symbol, target))

    def bind(self, symbols: Sequence[Symbol], target: Target) -> dict[Symbol, Sequence[Instruction]]:
        """What the machine does for each symbol. One that only has a meaning in a template fails elsewhere."""
        quoted = only_in_templates(symbols, target.language)
        code: dict[Symbol, Sequence[Instruction]] = {}
        for symbol in symbols:
            code[symbol] = [Instruction(REJECT)]
            try:
                if symbol not in quoted:
                    code[symbol] = self.instructions(symbol, target)
            except MissingSymbol:
                if not self.is_optional:
                    raise
                self.left_out.add(symbol)
            except InputError:
                # Templates name every symbol of the target, and one may be called as a primitive is.
                if not quoted or symbol not in target.symbols:
                    raise
        return code

    def traits(self, symbols: Collection[Symbol], target: Target | None = None) -> dict[Symbol, Traits]:
        """Those of these symbols on a target. Without one, only the engine's own primitives have any."""
        traits = {}
        quoted = only_in_templates(symbols, target.language) if target else ()
        for symbol in set(symbols).difference(quoted):
            if target:
                primitive = self.find(symbol, target)
            else:
                primitive = self._general.get(symbol.name)
            if primitive and primitive.arity == symbol.arity:
                traits[symbol] = Traits(primitive.words, primitive.uses)
            elif target:
                others = "".join(f" and {{{place}}}" for place in range(1, symbol.arity))
                if symbol.arity:
                    built = f"replace it with {symbol.name} of it{others}"
                else:
                    built = f"the leaf {symbol.name}"
                traits[symbol] = Traits(built)
        return traits

    def instructions(
        self, symbol: Symbol, target: Target, within: tuple[str, ...] = ()
    ) -> Sequence[Instruction]:
        """What the machine does for a symbol."""
        primitive = self.find(symbol, target)
        if primitive is None:
            return [Instruction(BUILD, target.store.numbers[symbol])]
        if symbol.name in within:
            raise InputError(f"the macro {symbol.name!r} is defined in terms of itself")
        meaning = primitive.bind(target)
        if isinstance(meaning, Expansion):
            return self._expand(meaning, target, (*within, symbol.name))
        return meaning

    def _misuse(self, symbol: Symbol, target: Target) -> str:
        if symbol.valued:
            return (
                f"the terminal of {symbol.name!r} stands for several texts, which hides primitives; write an "
                'alternative for each, as in: "bott1" -> bott1'
            )
        arities = {other.name: other.arity for other in target.language.symbols if not other.valued}
        arities |= self.arities()
        if symbol.name in arities:
            return f"the primitive {symbol.name!r} takes {arities[symbol.name]} arguments, not {symbol.arity}"
        return unknown("primitive", symbol.name, arities)

    def _expand(self, macro: Expansion, target: Target, within: tuple[str, ...]) -> list[Instruction]:
        code: list[Instruction] = []
        height = len(macro.parameters)
        pending = [(macro.body, False)]
        while pending:
            term, ready = pending.pop()
            if term.symbol == REWRITE:
                raise InputError(f"the macro {within[-1]!r} holds a template; write that as a rule with ~>")
            if not ready:
                pending += [(term, True), *((child, False) for child in reversed(term.children))]
                continue
            if not term.children and term.name in macro.parameters:
                code.append(Instruction(COPY, height - 1 - macro.parameters.index(term.name)))
            else:
                code += self.instructions(term.symbol, target, within)
            height += 1 - len(term.children)
            if len(code) > MAX_EXPANSION:
                raise InputError(
                    f"{within[-1]!r} expands to more than {MAX_EXPANSION:,} steps; make it smaller"
                )
        return [*code, Instruction(COLLAPSE, len(macro.parameters))]
