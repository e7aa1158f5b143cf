"""Tables of data, each of which becomes a Boolean problem or a regression."""

from mgp_logic.registry import Domain

DOMAIN = Domain(
    kind="table",
    readers=dict.fromkeys((".csv", ".tsv", ".tab", ".txt", ".dat"), f"{__name__}.files:read_table"),
)
