"""The primitives that act on Boolean formulas."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from mgp_logic.domains.boolean.pool import PooledEvaluator
from mgp_logic.domains.boolean.primitives import repair, shrinking, traversals, xor_fit
from mgp_logic.errors import InputError
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.primitives.rewrites import rewrite_at_cursor, shrink_at_cursor
from mgp_logic.operators.rewriting import Rewriter
from mgp_logic.operators.vocabulary import Meaning, Primitive, Target, plugin

Meanings = Callable[[Target], Mapping[str, Meaning]]
_ARITIES: dict[Meanings, dict[str, int]] = {
    repair.meanings: {
        "seek": 1,
        "fit": 1,
        "fit_pair": 1,
        "patch": 1,
        "cover": 1,
        "fit_from": 2,
        "best_gate": 2,
    },
    shrinking.meanings: {"simplify": 1, "guard": 1},
    traversals.meanings: {"tidy": 1, "merge": 2},
    xor_fit.meanings: {"fit_xor": 1},
}


def _bind_goal_directed(meanings: Meanings, name: str, target: Target) -> Meaning:
    if not isinstance(target.evaluator, PooledEvaluator):
        raise InputError(
            f"{name!r} needs to know what each part of a tree should be, as a truth table or a table of "
            "numbers says; use a grammar without it, such as mutation"
        )
    return meanings(target)[name]


def _bind_laws(name: str, function: Callable[..., int], rules: Rules, target: Target) -> Meaning:
    laws = dict.fromkeys(
        [*Rules.load("boolean_laws").rewrites, *(rule for rule in rules.rewrites if rule.sound)]
    )
    rewriter = Rewriter(laws, target, commuted=True)
    # Trees of another problem match no law, but a grammar such as `semantic` serves them too.
    if not len(rewriter.spans) and target.evaluator is None:
        raise InputError(f"the primitive {name!r} acts on Boolean formulas; drop it from the grammar")
    return plugin(function, rewriter)


def primitives(rules: Rules) -> Iterator[Primitive]:
    for meanings, arities in _ARITIES.items():
        for name, arity in arities.items():
            yield Primitive(name, arity, partial(_bind_goal_directed, meanings, name))
    for name, function in ("any_law", rewrite_at_cursor), ("shrinking_law", shrink_at_cursor):
        yield Primitive(name, 1, partial(_bind_laws, name, function, rules))
