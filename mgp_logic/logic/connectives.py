"""What each Boolean connective means. Gates, circuits and sympy's forms are all worked out from this table."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple


class Connective(NamedTuple):
    """`apply` works bit by bit, on integers or on arrays. `sympy` is the name of its counterpart there."""

    arity: int
    apply: Callable[..., Any]
    sympy: str

    def holds(self, *operands: int) -> bool:
        """Its value where each operand is 0 or 1."""
        return bool(self.apply(*operands) & 1)

    @property
    def is_commutative(self) -> bool:
        return self.arity == 2 and self.holds(0, 1) == self.holds(1, 0)

    @property
    def true_rows(self) -> set[tuple[int, ...]]:
        return {row for row in itertools.product((0, 1), repeat=self.arity) if self.holds(*row)}


MEANINGS = {
    "and": Connective(2, lambda a, b: a & b, "And"),
    "or": Connective(2, lambda a, b: a | b, "Or"),
    "not": Connective(1, lambda a: ~a, "Not"),
    "nand": Connective(2, lambda a, b: ~(a & b), "Nand"),
    "nor": Connective(2, lambda a, b: ~(a | b), "Nor"),
    "xor": Connective(2, lambda a, b: a ^ b, "Xor"),
    "if": Connective(3, lambda a, b, c: a & b | ~a & c, "ITE"),
    "implies": Connective(2, lambda a, b: ~a | b, "Implies"),
    "iff": Connective(2, lambda a, b: ~(a ^ b), "Equivalent"),
    "false": Connective(0, lambda: 0, "false"),
    "true": Connective(0, lambda: ~0, "true"),
}
