"""Macros and rewrite rules as primitives. A rewrite acts on the subtree at the cursor, which stays there."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mgp_logic.compiled.kernel import callback
from mgp_logic.errors import InputError
from mgp_logic.logic.rewriting import Rewriter, boolean_laws, gates_of, rewrite_any, rewrite_smaller
from mgp_logic.logic.rules import Macro, Rewrite, Rules
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Expansion, Instruction, Primitive, Target, family, plugin


@callback
def _rewrite(machine: MachineState, rewriter: Rewriter, _argument: int) -> int:
    node = rewrite_any(rewriter, machine.stream, focus_of(machine, 0))
    give(machine, 1, node, frame_of(machine, 0), sources_of(machine, 0))
    return 0 if node else FAILED


@callback
def _shrink(machine: MachineState, rewriter: Rewriter, _argument: int) -> int:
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
    return plugin(_rewrite, Rewriter([rule], target.store, target.language.symbols, commuted=False))


def _bind_laws(name: str, function: Any, rules: Rules, target: Target) -> list[Instruction]:
    laws = dict.fromkeys([*boolean_laws(), *(rule for rule in rules.rewrites if rule.sound)])
    rewriter = Rewriter(laws, target.store, target.language.symbols, commuted=True)
    # Trees of another problem match no law, but a grammar such as `semantic` serves them too.
    if not len(rewriter.spans) and target.domain is None:
        raise InputError(f"the primitive {name!r} acts on Boolean formulas; drop it from the grammar")
    return plugin(function, rewriter)


@family
def _rule_primitives(rules: Rules) -> Iterator[Primitive]:
    for macro in rules.macros:
        yield Primitive(macro.name, len(macro.parameters), partial(_bind_macro, macro))
    for rule in rules.rewrites:
        yield Primitive(rule.name, 1, partial(_bind_rewrite, rule))
    for name, function in ("any_law", _rewrite), ("shrinking_law", _shrink):
        yield Primitive(name, 1, partial(_bind_laws, name, function, rules))
