"""Arithmetic formulas that fit a table of numbers."""

from pathlib import Path

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="regression",
    problem=f"{__name__}.problem:Regression",
    setups=Path(__file__).parent / "setups",
    primitives=f"{__name__}.primitives:primitives",
    tuning=f"{__name__}.search.settings:Tuning",
    exporters={".tex": f"{__name__}.exporting:export_latex"},
    result=f"{__name__}.result:RegressionResult",
    commands={"predict": f"{__name__}.commands:predict"},
    sympy=f"{__name__}.to_sympy:meanings",
    sample=f"{__name__}.problem:sample_problem",
)
