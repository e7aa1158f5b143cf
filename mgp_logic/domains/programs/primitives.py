"""The names of the deductive primitives, and what they need of their target."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mgp_logic.domains.programs.deduction.steps import fit, invert, split
from mgp_logic.domains.programs.evaluator import ProgramEvaluator
from mgp_logic.errors import InputError
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.interpreter import REJECT
from mgp_logic.operators.vocabulary import Instruction, Meaning, Primitive, Target, Use, plugin


def _bind(name: str, function: Any, target: Target) -> Meaning:
    if not isinstance(target.evaluator, ProgramEvaluator):
        raise InputError(
            f"{name!r} needs the examples of a SyGuS task; use a grammar without it, such as sorted"
        )
    matcher = target.evaluator.matcher(target.grammar, target.tuning)
    return plugin(function, matcher) if matcher else [Instruction(REJECT)]


def primitives(_: Rules) -> Iterator[Primitive]:
    listed: dict[str, tuple[Any, str, tuple[Use, ...]]] = {
        "fit": (fit, "replace it with the known term that fits best", ("pair",)),
        "invert": (invert, "put a function above it, whose other arguments are worked out", ("pair",)),
        "split": (split, "use {0} in its place on the cases that a test picks out", ("subtree", "pair")),
    }
    for name, (function, words, uses) in listed.items():
        yield Primitive(name, len(uses), partial(_bind, name, function), words, uses)
