"""Boolean formulas that match a truth table."""

from pathlib import Path

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="boolean",
    problem=f"{__name__}.problem:TruthTable",
    readers={
        **{
            f"{name}:": f"{__name__}.benchmarks:read_{name}" for name in ("parity", "multiplexer", "majority")
        },
        ".pla": f"{__name__}.formats.pla:read_pla",
        ".truth": f"{__name__}.formats.truth:read_truth",
        "": f"{__name__}.benchmarks:read_formula",
    },
    setups=Path(__file__).parent / "setups",
    primitives=f"{__name__}.primitives.listing:primitives",
    tuning=f"{__name__}.tuning:Tuning",
    exporters={
        ".blif": f"{__name__}.formats.netlists:export_blif",
        ".v": f"{__name__}.formats.netlists:export_verilog",
        ".txt": f"{__name__}.formats.netlists:export_text",
    },
    result=f"{__name__}.result:BooleanResult",
    sympy=f"{__name__}.to_sympy:meanings",
    sample=f"{__name__}.benchmarks:sample_problem",
)
