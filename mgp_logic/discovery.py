"""Finding the parts that register themselves, so that a new one is a new file and nothing else."""

import functools
import importlib
import pkgutil


@functools.cache
def import_all(package: str) -> None:
    for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)
