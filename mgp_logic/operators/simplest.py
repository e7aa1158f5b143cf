"""An operator without the parts that cannot affect its child.

The result makes each child with the same chance as the original, though not from the same random draws, and
short of the step budget. Of a primitive that is not the engine's own, only its `uses` are known here.
"""

from collections.abc import Collection, Iterable, Mapping

from mgp_logic.logic.holes import REWRITE, TEMPLATE_SYMBOLS
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.vocabulary import Traits, Use, Vocabulary
from mgp_logic.terms.term import Symbol, Term

_MOVES = {"up1", "up2", "up3", "down", "down1", "root", "inside", "anywhere"}
_PARENTS = {"rand1": "bott1", "rand2": "bott2", "bott1": "bott1", "bott2": "bott2"}
_CERTAIN = {*_PARENTS, "up1", "up2", "up3", "down", "down1", "root", "top", "subs", "subs_whole"}
# All that shortening may bring into an operator.
BROUGHT_IN = (Symbol("bott1", 0), Symbol("bott2", 0), Symbol("down", 1), Symbol("top", 1))
_WHOLE: tuple[Use, ...] = ("pair",)
MAX_DEPTH = 100
MAX_SIZE = 4096


def simplest(
    operator: Term, symbols: Iterable[Symbol] | None = None, traits: Mapping[Symbol, Traits] | None = None
) -> Term:
    """The shortest equivalent that the rules here reach.

    Args:
        operator: The operator to shorten.
        symbols: What the result may be made of, beside the operator's own symbols. By default, anything.
        traits: Those of its primitives, from `Vocabulary.traits`. By default, only the engine's are known.
    """
    if operator.depth > MAX_DEPTH or operator.size > MAX_SIZE:
        return operator
    if traits is None:
        traits = Vocabulary(Rules()).traits({*BROUGHT_IN, *(part.symbol for part in operator.subterms())})
    names = {symbol.name for symbol in (BROUGHT_IN if symbols is None else symbols)}
    while (shorter := _shorten(operator, "tree", names, traits)) != operator:
        operator = shorter
    return operator


def with_holes_in_order(operator: Term) -> Term:
    """The same operator with its holes of each kind numbered as they come, since their numbers mean nothing."""
    names: dict[str, dict[str, str]] = {}

    def renamed(part: Term, below: list[Term]) -> Term:
        kind = part.name.rstrip("0123456789")
        if part.symbol not in TEMPLATE_SYMBOLS or kind == part.name:
            return Term(part.name, below, part.value)
        seen = names.setdefault(kind, {})
        return Term(seen.setdefault(part.name, f"{kind}{len(seen) + 1}"), below)

    if any(part.symbol == REWRITE for part in operator.subterms()):
        return operator.fold(renamed)
    return operator


def _is_certain(operator: Term) -> bool:
    """Whether it never fails, and yields the same each time within one application."""
    return all(part.name in _CERTAIN for part in operator.subterms())


def _is_on_root(operator: Term) -> bool:
    if operator.symbol == Symbol("subs", 2):
        return _is_on_root(operator.children[1])
    return operator.name in ("bott1", "bott2", "top", "root")


def _shorten(operator: Term, use: Use, names: Collection[str], traits: Mapping[Symbol, Traits]) -> Term:
    name = operator.name
    children = operator.children
    if use == "quoted":
        return operator
    if not children:
        plain = _PARENTS.get(name, name)
        if use == "tree" and plain in names:
            return Term(plain)
        return operator
    if name == "down1" and "down" in names:
        return Term("down", children)
    if len(children) == 1:
        stays = name in ("down", "down1", "root", "top") and _is_on_root(children[0])
        if stays or (use == "tree" and name in _MOVES) or (use, name) == ("subtree", "top"):
            return _shorten(children[0], use, names, traits)
    if operator.symbol == Symbol("subs", 2) and _is_certain(children[1]):
        site = children[1]
        if use == "subtree" or children[0] == site:
            return _shorten(children[0], use, names, traits)
        if _is_on_root(site) and "top" in names:
            return Term("top", children[:1])
    uses = traits.get(operator.symbol, Traits()).uses or _WHOLE * len(children)
    shorter = [_shorten(child, each, names, traits) for child, each in zip(children, uses, strict=True)]
    return Term(name, shorter, operator.value)
