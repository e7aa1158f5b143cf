"""The gates in sympy."""

from collections.abc import Callable
from typing import Any

import sympy


def meanings() -> dict[tuple[str, int], Callable[..., Any]]:
    return {
        ("true", 0): lambda: sympy.true,
        ("false", 0): lambda: sympy.false,
        ("not", 1): sympy.Not,
        ("and", 2): sympy.And,
        ("or", 2): sympy.Or,
        ("nand", 2): sympy.Nand,
        ("nor", 2): sympy.Nor,
        ("xor", 2): sympy.Xor,
        ("implies", 2): sympy.Implies,
        ("iff", 2): sympy.Equivalent,
        ("if", 3): sympy.ITE,
    }
