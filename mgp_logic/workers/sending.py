"""A function as it is sent to workers, with the state that it would find in the calling process.

cloudpickle copies what a script or a notebook defines, but only names what a module does. A worker that merely
imported the module would miss a line such as `simulator.TARGET = 5`, and compute another fitness.
"""

import contextlib
import importlib
import io
import pickle
import sys
import threading
from collections.abc import Iterator
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from mgp_logic.own_code import is_own, is_scratch


class _ReferencedModules(threading.local):
    """The names of modules that the pickles under way refer to, with those of pickles within them."""

    names: set[str] | None = None


_referenced = _ReferencedModules()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: Any) -> Any:
        if _referenced.names is not None:
            _referenced.names.update(_modules_named_by(value))
        return super().reducer_override(value)


def _modules_named_by(value: Any) -> Iterator[str]:
    if isinstance(value, ModuleType):
        yield value.__name__
    elif isinstance(value, FunctionType | type):
        yield str(value.__module__)
    if isinstance(value, FunctionType):
        # It may import one as it runs.
        yield from value.__code__.co_names


def pickled(value: Any) -> bytes:
    file = io.BytesIO()
    _Pickler(file).dump(value)
    return file.getvalue()


def packed(function: Any) -> bytes:
    """The function, the data of the user's modules that it can reach, and how arithmetic and recursion fail."""
    names: set[str] = set()
    _referenced.names = names
    try:
        content = pickled(function)
        data: dict[str, dict[tuple[str, ...], bytes]] = {}
        while waiting := [name for name in names - data.keys() if _is_own_module(name)]:
            for name in waiting:
                data[name] = _data_of(sys.modules[name])
    finally:
        _referenced.names = None
    return pickle.dumps((content, data, np.geterr(), sys.getrecursionlimit()))


def unpacked(package: bytes) -> Any:
    content, data, arithmetic, recursion = pickle.loads(package)
    np.seterr(**arithmetic)
    sys.setrecursionlimit(recursion)
    for name, values in data.items():
        # If the function needs a module that is missing here, loading or calling it will say so.
        with contextlib.suppress(ImportError):
            _update(importlib.import_module(name), values)
    return pickle.loads(content)


def _is_own_module(name: str) -> bool:
    file = getattr(sys.modules.get(name), "__file__", None)
    return name != "__main__" and isinstance(file, str) and is_own(file)


def _members_of(module: ModuleType) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Its globals and its classes' attributes, each with the names that lead to it."""
    for name, value in list(vars(module).items()):
        if name.startswith("__") or isinstance(value, io.IOBase):
            continue
        yield (name,), value
        if isinstance(value, type) and value.__module__ == module.__name__:
            for attribute, part in vars(value).items():
                if not attribute.startswith("_") and not hasattr(part, "__get__"):
                    yield (name, attribute), part


def _data_of(module: ModuleType) -> dict[tuple[str, ...], bytes]:
    data = {}
    for path, value in _members_of(module):
        # A worker has its own locks, connections and the like.
        with contextlib.suppress(Exception):
            data[path] = pickled(value)
    return data


def _update(module: ModuleType, values: dict[tuple[str, ...], bytes]) -> None:
    own = dict(_members_of(module))
    for path, content in values.items():
        holder = own.get(path[:-1], module)
        with contextlib.suppress(Exception):
            # Workers that shared a scratch folder would overwrite each other's files.
            if path not in own or (pickled(own[path]) != content and not is_scratch(own[path])):
                setattr(holder, path[-1], pickle.loads(content))
