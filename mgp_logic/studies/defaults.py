"""What a domain's file studies.toml says about how to study it."""

import functools
from typing import Any, Literal

import msgspec

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.files import STUDIES_FILE, evolving_setup, read_toml
from mgp_logic.registry import Domain

Cost = Literal["fitness_calls", "evaluations", "offspring", "cpu_seconds"]


class StudyDefaults(msgspec.Struct, forbid_unknown_fields=True):
    """Every key is optional, and so is the file.

    Attributes:
        setup: The set-up that a study starts from when it varies the operator language.
        marks: The names in an operator language that call for the domain's sample, besides its own primitives.
        census: Defaults for a census, such as smaller counts where scoring is slow.
        training_cost: What training counts as a run's cost, unless it is told otherwise.
        training_offspring: How long a run is in a training that has no CPU limit.
    """

    setup: str
    marks: frozenset[str] = frozenset()
    census: dict[str, Any] = {}
    training_cost: Cost = "evaluations"
    training_offspring: int = 2000


@functools.cache
def defaults_of(domain: Domain) -> StudyDefaults:
    setup = evolving_setup(domain)
    if domain.setups is None or not (domain.setups / STUDIES_FILE).is_file():
        return StudyDefaults(setup)
    path = domain.setups / STUDIES_FILE
    try:
        return msgspec.convert({"setup": setup} | read_toml(path), StudyDefaults)
    except msgspec.ValidationError as error:
        raise InputError(
            f"{error}; the keys are {', '.join(StudyDefaults.__struct_fields__)}", path
        ) from None
