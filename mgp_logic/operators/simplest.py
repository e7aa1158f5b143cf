"""An operator without the parts that cannot affect its child.

The result makes each child with the same chance as the original, though not from the same random draws, and
short of the step budget. A primitive that is not named here is kept, with all of its arguments.
"""

from collections.abc import Iterable
from typing import Literal

from mgp_logic.terms.term import Symbol, Term

# What is used of a (tree, cursor) pair: the whole tree, the subtree at the cursor, or both and the way between.
Use = Literal["tree", "subtree", "pair"]
_MOVES = {"up1", "up2", "up3", "down", "root", "inside", "anywhere"}
_PARENTS = {"rand1": "bott1", "rand2": "bott2", "bott1": "bott1", "bott2": "bott2"}
_USES: dict[Symbol, tuple[Use, ...]] = {
    **{Symbol(name, 1): ("tree",) for name in ("root", "anywhere")},
    **{Symbol(name, 2): ("pair", "subtree") for name in ("any_gate", "best_gate", "merge")},
    **{Symbol(name, 2): ("subtree", "pair") for name in ("subs", "fit_from")},
    Symbol("subs_whole", 2): ("tree", "pair"),
    Symbol("top", 1): ("subtree",),
}
_WHOLE: tuple[Use, ...] = ("pair",)
_CERTAIN = {*_PARENTS, "up1", "up2", "up3", "down", "down1", "root", "top", "subs", "subs_whole"}
MAX_DEPTH = 100


def simplest(operator: Term, symbols: Iterable[Symbol]) -> Term:
    """The shortest equivalent that the rules here reach, made of these symbols and the operator's own."""
    if operator.depth > MAX_DEPTH or operator.size > 4096:
        return operator
    names = {symbol.name for symbol in symbols}
    while (shorter := _shorten(operator, "tree", names)) != operator:
        operator = shorter
    return operator


def _is_certain(operator: Term) -> bool:
    """Whether it never fails, and yields the same each time within one application."""
    return all(part.name in _CERTAIN for part in operator.subterms())


def _is_on_root(operator: Term) -> bool:
    if operator.symbol == Symbol("subs", 2):
        return _is_on_root(operator.children[1])
    return operator.name in ("bott1", "bott2", "top", "root")


def _shorten(operator: Term, use: Use, names: set[str]) -> Term:
    name, children = operator.name, operator.children
    if not children:
        plain = _PARENTS.get(name, name)
        return Term(plain) if use == "tree" and plain in names else operator
    if name == "down1" and "down" in names:
        return Term("down", children)
    if len(children) == 1:
        stays = name in ("down", "down1", "root", "top") and _is_on_root(children[0])
        if stays or (use == "tree" and name in _MOVES) or (use, name) == ("subtree", "top"):
            return _shorten(children[0], use, names)
    if operator.symbol == Symbol("subs", 2) and _is_certain(site := children[1]):
        if use == "subtree" or children[0] == site:
            return _shorten(children[0], use, names)
        if _is_on_root(site) and "top" in names:
            return Term("top", children[:1])
    uses = _USES.get(operator.symbol, _WHOLE * len(children))
    shorter = [_shorten(child, each, names) for child, each in zip(children, uses, strict=True)]
    return Term(name, shorter, operator.value)
