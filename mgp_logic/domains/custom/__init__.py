"""Users' own problems: trees of any grammar, scored by a Python function."""

from pathlib import Path

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="custom",
    problem=f"{__name__}.problem:CustomProblem",
    readers={".py": f"{__name__}.programs:read_program"},
    setups=Path(__file__).parent / "setups",
)
