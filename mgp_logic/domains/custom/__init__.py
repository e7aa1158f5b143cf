"""Users' own problems: trees of any grammar, scored by a Python function."""

from pathlib import Path

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="custom",
    sample_depth=4,
    census={"formulas": 1000, "pairs": 20, "population": 100, "generations": 10, "replicates": 3},
    problem=f"{__name__}.problem:CustomProblem",
    training_cost="fitness_calls",
    training_offspring=4000,
    readers={".py": f"{__name__}.programs:read_program"},
    setups=Path(__file__).parent / "setups",
    study_setup="evolving",
)
