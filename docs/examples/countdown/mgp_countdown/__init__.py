"""The numbers game: reach a target by adding, subtracting and multiplying some given numbers."""

from pathlib import Path

import mgp_logic as mgp

# Parts are named as text, so that none of their code is imported until it is needed.
DOMAIN = mgp.Domain(
    kind="countdown",
    problem="mgp_countdown.game:Countdown",
    readers={"countdown:": "mgp_countdown.game:read"},
    setups=Path(__file__).parent / "setups",
    primitives="mgp_countdown.game:primitives",
    exporters={".sums": "mgp_countdown.game:write_sums"},
    sample="mgp_countdown.game:sample",
)
