"""Short proofs in Hilbert systems."""

from pathlib import Path

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="proof",
    problem=f"{__name__}.problem:ProofProblem",
    readers=dict.fromkeys(("goals:", ".p", ".tptp"), f"{__name__}.reading:proof_problem"),
    setups=Path(__file__).parent / "setups",
    primitives=f"{__name__}.derived_rules:primitives",
    tuning=f"{__name__}.tuning:Tuning",
    strategies={
        "by-goal": f"{__name__}.by_goal:ByGoal",
        "subsumption": f"{__name__}.subsumption:Subsumption",
    },
    exporters={".mm": f"{__name__}.results:export_metamath", ".txt": f"{__name__}.results:export_text"},
    view=f"{__name__}.results:ProofsView",
    commands={name: f"{__name__}.commands:{name}" for name in ("prove", "shorten", "check")},
    sample=f"{__name__}.problem:sample_problem",
)
