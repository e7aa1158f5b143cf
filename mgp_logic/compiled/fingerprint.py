"""What a kernel's machine code depends on, as text from which the cache makes its key.

numba compiles a function's bytecode, and freezes the globals that it names. This reads the same objects in
memory, and never a source file, which may have been edited since its import. An edit to a file so changes
the keys of those kernels alone whose code, constants, callees or struct layouts it changes.
"""

import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Their versions are part of every key, so their names say enough.
_LIBRARIES = sys.stdlib_module_names | {"llvmlite", "numba", "numpy"}


def fingerprint(*values: Any) -> str:
    return hashlib.sha256(repr(_describe(values, (), ())).encode()).hexdigest()[:24]


def _names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code, or any nested in it, looks up."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _describe(value: Any, names: tuple[str, ...], within: tuple[int, ...]) -> Any:
    """`names` may be looked up on a module or a class. `within` has the objects that led here."""
    if value is None or isinstance(value, str | int | float):
        return repr(value)
    if id(value) in within:
        return within.index(id(value))
    within += (id(value),)

    def each(parts: Any, names: tuple[str, ...] = names) -> list[Any]:
        return [_describe(part, names, within) for part in parts]

    def looked_up(space: Any, names: tuple[str, ...] = names) -> list[Any]:
        return each([(name, space[name]) for name in names if name in space], names)

    match value:
        case tuple() | list():
            return getattr(value, "_fields", ()), each(value)
        case set() | frozenset():
            return sorted(each(value), key=repr)
        case dict():
            return each(value.items())
        case np.ndarray():
            return value.dtype, value.shape, value.tobytes()
        case property():
            return each([value.fget])
        case CodeType():
            return value.co_code, value.co_names, value.co_varnames, each(value.co_consts)
        case ModuleType():
            is_library = value.__name__.partition(".")[0] in _LIBRARIES
            if is_library:
                return value.__name__
            return looked_up(vars(value))
    if not callable(value) or not hasattr(value, "__name__"):
        return repr(value)
    key = getattr(value, "cache_key", None)
    if isinstance(key, str):
        return key
    name = getattr(value, "__module__", None) or "builtins", getattr(value, "__qualname__", value.__name__)
    if name[0].partition(".")[0] in _LIBRARIES:
        return name
    if isinstance(value, FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        used = tuple(dict.fromkeys(_names_in(value.__code__)))
        return (
            name,
            each((value.__code__, value.__defaults__, cells), used),
            looked_up(value.__globals__, used),
        )
    if isinstance(value, type):
        return name, value._fields if issubclass(value, tuple) else (), looked_up(vars(value))  # type: ignore[attr-defined]
    # An intrinsic, or a function that numba's own decorator compiles.
    return name, each([getattr(value, "__wrapped__", None)])
