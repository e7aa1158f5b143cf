"""The names of the deductive primitives, and what they need of their target."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mgp_logic.domains.programs.deduction.steps import fit, invert, spell, split
from mgp_logic.domains.programs.evaluator import ProgramEvaluator
from mgp_logic.domains.programs.sygus.circuits import CircuitStep
from mgp_logic.domains.programs.sygus.theory import STRING, Operation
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
    if matcher is None:
        return [Instruction(REJECT)]
    if function is not spell:
        return plugin(function, matcher)
    for symbol, meaning in target.evaluator.task.functions.items():
        if symbol.arity == 2 and meaning.steps[2:] == (CircuitStep(Operation.CONCAT, STRING, (0, 1)),):
            return plugin(function, matcher, target.store.numbers[symbol])
    return [Instruction(REJECT)]


def primitives(_: Rules) -> Iterator[Primitive]:
    listed: dict[str, tuple[Any, str, tuple[Use, ...]]] = {
        "fit": (fit, "replace it with the known term that fits best", ("pair",)),
        "invert": (invert, "put a function above it, whose other arguments are worked out", ("pair",)),
        "spell": (spell, "replace it with known terms that give its text piece by piece", ("pair",)),
        "split": (split, "use {0} in its place on the cases that a test picks out", ("subtree", "pair")),
    }
    for name, (function, words, uses) in listed.items():
        yield Primitive(name, len(uses), partial(_bind, name, function), words, uses)
