"""The numbers that steer a proof search. A set-up changes one as `theorems.tuning.NAME`, for the whole search."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from mgp_logic.evolution.settings import Settings

Weight = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


@dataclass(frozen=True, kw_only=True)
class Tuning(Settings):
    """Weights are in symbols of a formula. The defaults were chosen on the tuned goals of docs/benchmarks/proofs.md.

    Attributes:
        idle_leaf: What a leaf adds whose value never matters.
        constant_part: What a subformula adds that is always true, or always false.
        doubled: What a unary connective adds that is applied twice over, as in `~~p`.
        hint: The most that a subformula of a goal weighs, besides `hint_symbol` for each of its symbols.
        hint_symbol: See `hint`.
        theorem_step: What a step of its proof adds among the theorems.
        short_proof_step: Short proofs pass through long formulas, so a theorem may instead weigh this much per
            step, and little for its formula.
        lemma_step: What a step adds among the lemmas.
        lemma_margin: While proofs are sought, a new lemma is dropped if it is this much heavier than any that stayed.
        lemma_slack: While proofs are sought, a new lemma is dropped if it is an instance of a theorem of up to
            this many times its steps.
        subgoal_step: What a step adds to a subgoal of a goal that has no proof yet.
        subgoal_variable: What a variable adds to a subgoal.
        spare_steps: Once its goal has a proof, a subgoal is this much lighter for each factor of e in the steps
            that it has to spare.
        least_spare: A subgoal with no more steps to spare than this is only looked up, and not pursued.
        restart_after: A search that lacks a proof starts over after so many generations without gain. 0 is never.
        detour_after: The same for a detour, once every goal has a proof.
    """

    idle_leaf: Weight = 3.0
    constant_part: Weight = 4.0
    doubled: Weight = 1.5
    hint: Weight = 4.0
    hint_symbol: Weight = 0.2
    theorem_step: Weight = 0.2
    short_proof_step: Weight = 1.5
    lemma_step: Weight = 0.003
    lemma_margin: Weight = 0.0
    lemma_slack: Annotated[float, msgspec.Meta(ge=1, le=1e4)] = 100.0
    subgoal_step: Weight = 0.02
    subgoal_variable: Weight = 5.0
    spare_steps: Weight = 15.0
    least_spare: Weight = 20.0
    restart_after: Weight = 100
    detour_after: Weight = 60
