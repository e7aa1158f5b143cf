"""The arrays of a search that an earlier release saved, as this release saves them."""

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.problems.problem import Arrays
from mgp_logic.terms.store import NONE

VERSION = 4


def migrated(saved: Arrays) -> Arrays:
    """Only what cannot be filled in may still be missing.

    That is `refuter` and `fewest_lines` in version 1, and `assumed` before version 3.
    """
    arrays = dict(saved)
    unstated_version = 2 if "refuter" in arrays else 1
    version = int(arrays.get("version", unstated_version))
    if version > VERSION:
        raise InputError(f"the search's version is {version}, not {VERSION}; upgrade mgp-logic")
    if version < 2:
        arrays["lemma_ceiling"] = np.array(np.inf)
    if version < 3:
        arrays["unconditional"] = np.full_like(arrays["best"], NONE)
    if version < 4:
        # The agenda ended with two aids, and not three. The last ceiling is the library's.
        arrays["best"] = np.insert(arrays["best"], -2, NONE)
        arrays["unconditional"] = np.insert(arrays["unconditional"], -2, NONE)
        arrays["ceilings"] = np.insert(arrays["ceilings"], -3, np.inf)
        arrays["set_aside"] = np.array(NONE)
        arrays["restarts"] = np.zeros(8, np.int64)
        arrays["settled_at"] = np.array(-1)
        arrays["step_scale"] = np.array(1.0)
    return arrays
