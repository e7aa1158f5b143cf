"""A study as a TOML file, whose keys are the settings of `Study`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.evolution.budget import LIMITS
from mgp_logic.evolution.setup_files import read_toml
from mgp_logic.files import AnyPath
from mgp_logic.studies.experiment.design import Study
from mgp_logic.studies.experiment.planning import split_source

VERSION = 1
_FILE_KEYS = {"problems", "source", "setups", "setup", "grammars", "grammar", "language", "rules"}
_MAX_NESTING = 8


def load_study(path: AnyPath, changes: Mapping[str, Any]) -> Study:
    data = read_toml(path)
    if (version := data.pop("version", VERSION)) != VERSION:
        raise InputError(
            f"its version is {version!r}; write version = {VERSION}, or upgrade mgp-logic to read a later one",
            path,
        )
    if "populations" in data:
        raise InputError("this is a set-up, not a study; give it with --setup", path)
    if changes.keys() & LIMITS:
        data = {key: value for key, value in data.items() if key not in LIMITS}
    try:
        return Study(**{"name": Path(path).stem} | _beside(Path(path).parent, data) | dict(changes))
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{Path(path).stem}: "), path) from None


def _beside(folder: Path, value: Any, key: str = "", depth: int = 0) -> Any:
    """The same data, with its paths starting from the study's folder."""
    if depth > _MAX_NESTING:
        raise InputError(f"{key} is nested too deeply to be a setting; see docs/guides/studies.md")
    if isinstance(value, dict):
        return {inner: _beside(folder, each, inner, depth + 1) for inner, each in value.items()}
    if isinstance(value, list):
        return [_beside(folder, each, key, depth + 1) for each in value]
    if "\0" in f"{key}{value}":
        raise InputError(f"{key!r} holds a null character; remove it")
    if isinstance(value, str) and key.rpartition(".")[2] in _FILE_KEYS and "\n" not in value:
        prefix, file = split_source(value)
        return prefix + str(folder / file) if Path(file).suffix else value
    return value
