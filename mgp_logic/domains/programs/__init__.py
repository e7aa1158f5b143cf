"""Programs that meet examples or a specification, as in syntax-guided synthesis."""

from pathlib import Path

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="programs",
    problem=f"{__name__}.problem:Synthesis",
    readers=dict.fromkeys((".sl", ".sy"), f"{__name__}.problem:read_sygus"),
    setups=Path(__file__).parent / "setups",
    primitives=f"{__name__}.primitives:primitives",
    tuning=f"{__name__}.tuning:Tuning",
    exporters={
        ".py": f"{__name__}.exporting:export_python",
        ".smt2": f"{__name__}.exporting:export_definition",
    },
    commands={"fill": f"{__name__}.filling.command:fill"},
    sample=f"{__name__}.problem:sample_problem",
)
