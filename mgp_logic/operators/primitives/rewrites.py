"""Macros and rewrite rules as primitives. A rewrite acts on the subtree at the cursor, which stays there."""

from collections.abc import Iterator
from functools import partial

from mgp_logic.compiled.kernel import callback
from mgp_logic.errors import InputError
from mgp_logic.logic.rewriting import Rewriter, gates_of, rewrite_any, rewrite_smaller
from mgp_logic.logic.rules import Macro, Rewrite, Rules
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Expansion, Instruction, Primitive, Target, family, plugin


@callback
def rewrite_at_cursor(machine: MachineState, rewriter: Rewriter, _argument: int) -> int:
    node = rewrite_any(rewriter, machine.stream, focus_of(machine, 0))
    give(machine, 1, node, frame_of(machine, 0), sources_of(machine, 0))
    return 0 if node else FAILED


@callback
def shrink_at_cursor(machine: MachineState, rewriter: Rewriter, _argument: int) -> int:
    node = rewrite_smaller(rewriter, focus_of(machine, 0))
    if node:
        give(machine, 1, node, frame_of(machine, 0), sources_of(machine, 0))
    return 0


def _bind_macro(macro: Macro, _: Target) -> Expansion:
    return Expansion(macro.parameters, macro.body)


def _bind_rewrite(rule: Rewrite, target: Target) -> list[Instruction]:
    if missing := sorted(gate.name for gate in gates_of(rule).difference(target.language.symbols)):
        raise InputError(
            f"the rewrite {rule.name!r} needs {', '.join(missing)}, which the target's language lacks; "
            "add to its functions, or drop the rewrite from the grammar"
        )
    return plugin(rewrite_at_cursor, Rewriter([rule], target.store, target.language.symbols, commuted=False))


@family
def _rule_primitives(rules: Rules) -> Iterator[Primitive]:
    for macro in rules.macros:
        yield Primitive(macro.name, len(macro.parameters), partial(_bind_macro, macro))
    for rule in rules.rewrites:
        yield Primitive(rule.name, 1, partial(_bind_rewrite, rule))
