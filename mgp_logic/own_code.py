"""Telling the user's own Python from that of installed libraries."""

import functools
import os
import site
import sysconfig
import tempfile
from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def is_shipped(module: str) -> bool:
    """Whether the module of this name is part of the package."""
    return module.startswith(f"{__package__}.")


@functools.cache
def is_own(name: str) -> bool:
    """Whether code from this file or notebook cell is the user's."""
    installed = [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        str(PACKAGE),
    ]
    path = Path(name).resolve()
    is_installed = any(path.is_relative_to(Path(folder).resolve()) for folder in installed)
    return not (is_installed or name.startswith("<frozen"))


def is_scratch(value: object) -> bool:
    """Whether it is a path that `tempfile` drew, which is another in each process and says nothing of the work."""
    if not isinstance(value, str | Path):
        return False
    return str(value).startswith(os.path.join(tempfile.gettempdir(), tempfile.gettempprefix()))
