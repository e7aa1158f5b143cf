"""The primitives that act on Boolean formulas."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from mgp_logic.domains.boolean.evaluator import PooledEvaluator
from mgp_logic.domains.boolean.goals import BooleanGoal
from mgp_logic.domains.boolean.primitives import repair, shrinking, traversals, xor_fit
from mgp_logic.errors import InputError
from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.primitives.rewrites import rewrite_at_cursor, shrink_at_cursor
from mgp_logic.operators.rewriting import Rewriter
from mgp_logic.operators.vocabulary import Meaning, Primitive, Target, Use, plugin

Meanings = Callable[[BooleanGoal], Mapping[str, Meaning]]
# Each primitive's plain words, and what it uses of each argument.
_GOAL_DIRECTED: dict[Meanings, dict[str, tuple[str, tuple[Use, ...]]]] = {
    repair.meanings: {
        "seek": ("go to a node that can mend a wrong row", ("pair",)),
        "fit": ("replace it with the known term that fits best", ("pair",)),
        "fit_pair": ("replace it with an and or an or of two terms that fit", ("pair",)),
        "patch": ("join it to the term that best mends a wrong row", ("pair",)),
        "cover": ("join it to a product that mends a wrong row and breaks none", ("pair",)),
        "fit_from": ("replace it with the best fit within {0}", ("subtree", "pair")),
        "best_gate": ("join it to {1} under the function that fits best", ("pair", "subtree")),
    },
    shrinking.meanings: {
        "simplify": ("replace it with something no larger that keeps the right rows", ("pair",)),
        "guard": ("give it a needless operand", ("pair",)),
    },
    traversals.meanings: {
        "tidy": ("drop its needless operands", ("pair",)),
        "merge": ("take over the better parts of {1}", ("pair", "subtree")),
    },
    xor_fit.meanings: {"fit_xor": ("replace it with an exclusive or that fits exactly", ("pair",))},
}


def _bind_goal_directed(meanings: Meanings, name: str, target: Target) -> Meaning:
    if not isinstance(target.evaluator, PooledEvaluator):
        raise InputError(
            f"{name!r} needs to know what each part of a tree should be, as a truth table or a table of "
            "numbers says; use a grammar without it, such as mutation"
        )
    return meanings(target.evaluator.goal(target.tuning))[name]


def _bind_laws(name: str, function: Callable[..., int], rules: Rules, target: Target) -> Meaning:
    laws = dict.fromkeys(
        [*Rules.load("boolean_laws").rewrites, *(rule for rule in rules.rewrites if rule.sound)]
    )
    commutative = frozenset(name for name, meaning in MEANINGS.items() if meaning.is_commutative)
    rewriter = Rewriter(laws, target, commutative)
    # Trees of another problem match no law, but a grammar such as `semantic` serves them too.
    if not len(rewriter.spans) and target.evaluator is None:
        raise InputError(f"the primitive {name!r} acts on Boolean formulas; drop it from the grammar")
    return plugin(function, rewriter)


def primitives(rules: Rules) -> Iterator[Primitive]:
    for meanings, listed in _GOAL_DIRECTED.items():
        for name, (words, uses) in listed.items():
            yield Primitive(name, len(uses), partial(_bind_goal_directed, meanings, name), words, uses)
    for name, function, words in (
        ("any_law", rewrite_at_cursor, "rewrite it by a random Boolean law"),
        ("shrinking_law", shrink_at_cursor, "rewrite it by a Boolean law that shrinks it"),
    ):
        yield Primitive(name, 1, partial(_bind_laws, name, function, rules), words)
