"""A study as a TOML file, whose keys are the settings of `Study`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.budget import LIMITS
from mgp_logic.evolution.setups.files import beside, read_toml
from mgp_logic.files import AnyPath
from mgp_logic.studies.experiment.design import Design

VERSION = 1
_FILE_KEYS = {"problems", "source", "setups", "setup", "grammars", "grammar", "language", "rules", "bias"}
_MAX_NESTING = 8
Kind = TypeVar("Kind", bound=Design)


def load_design(kind: type[Kind], path: AnyPath, changes: Mapping[str, Any]) -> Kind:
    data = read_toml(path)
    version = data.pop("version", VERSION)
    if version != VERSION:
        raise InputError(
            f"its version is {version!r}; write version = {VERSION}, or upgrade mgp-logic to read a later one",
            path,
        )
    if "populations" in data:
        raise InputError("this is a set-up, not a study; give it with --setup", path)
    if changes.keys() & LIMITS:
        data = {key: value for key, value in data.items() if key not in LIMITS}
    try:
        return kind(**{"name": Path(path).stem} | _with_paths_from(Path(path).parent, data) | dict(changes))
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{Path(path).stem}: "), path) from None


def _with_paths_from(folder: Path, value: Any, key: str = "", depth: int = 0) -> Any:
    """The same data, with its paths starting from the study's folder."""
    if depth > _MAX_NESTING:
        raise InputError(f"{key} is nested too deeply to be a setting; see docs/guides/studies.md")
    if isinstance(value, dict):
        return {inner: _with_paths_from(folder, each, inner, depth + 1) for inner, each in value.items()}
    if isinstance(value, list):
        return [_with_paths_from(folder, each, key, depth + 1) for each in value]
    if "\0" in f"{key}{value}":
        raise InputError(f"{key!r} holds a null character; remove it")
    if isinstance(value, str) and key.rpartition(".")[2] in _FILE_KEYS:
        return beside(folder, value)
    return value
