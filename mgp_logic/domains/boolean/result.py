"""What a run on a truth table found."""

from mgp_logic.domains.boolean.formats.netlists import export_blif
from mgp_logic.evolution.result import Result


class BooleanResult(Result):
    """The `Result` of a run on a truth table."""

    def to_blif(self) -> str:
        """The formulas as a circuit in BLIF."""
        return export_blif(self)
