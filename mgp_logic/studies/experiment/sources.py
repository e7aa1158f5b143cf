"""A digest of the user's own Python, as far as a problem or a set-up can reach it.

That is each function, the data that it closes over or names, and the whole of every module that it is in or imports.
The rest of the script that runs the study does not count, so that a new plot or more seeds leave its runs valid.
"""

import ast
import contextlib
import dis
import functools
import gc
import hashlib
import os
import pickle
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from mgp_logic.own_code import PACKAGE, is_own, is_scratch
from mgp_logic.studies.experiment.fingerprint import digest

# Runs change the data of a function that keeps a cache or a log. This maps each digest after to the one before.
_before_runs: dict[str, str] = {}


def source_digest(holder: object) -> str:
    """It ignores comments, layout, and where the files are."""
    present = _Reach(holder).digest()
    return _before_runs.get(present, present)


def forgive_own_changes(holder: object, before: str) -> None:
    """Whatever has changed since the digest was `before` is the runs' own doing, and no edit."""
    _before_runs[_Reach(holder).digest()] = before


@functools.cache
def _installed_from_source() -> set[Path]:
    """The files of packages that were installed from a folder or a repository, and so may well be the user's."""
    local = [each for each in metadata.distributions() if each.read_text("direct_url.json")]
    files = {
        Path(file.locate()).resolve() for each in local for file in each.files or () if file.suffix == ".py"
    }
    return {file for file in files if not file.is_relative_to(PACKAGE)}


@functools.cache
def _is_users(name: str) -> bool:
    return is_own(name) or Path(name).resolve() in _installed_from_source()


def _own_file(name: object) -> Path | None:
    if not isinstance(name, str) or not name.endswith(".py"):
        return None
    if os.path.isfile(name) and _is_users(name):
        return Path(name).resolve()
    return None


def _is_users_function(function: FunctionType) -> bool:
    # Libraries write some functions as text, such as the methods of a dataclass.
    is_generated = function.__code__.co_filename == "<string>" and "__file__" in function.__globals__
    return not is_generated and _is_users(function.__code__.co_filename)


def _is_users_code(value: object) -> bool:
    if type(value) is FunctionType:
        return _is_users_function(value)
    return callable(value) and _is_users_class(type(getattr(value, "__self__", value)))


def _file_of_class(kind: type) -> str | None:
    return getattr(sys.modules.get(str(kind.__module__)), "__file__", None)


def _is_users_class(kind: type) -> bool:
    return str(kind.__module__).startswith(("__main__", "<")) or _is_users(_file_of_class(kind) or "<frozen>")


class _Reach:
    """All that an object refers to, directly or not, short of the insides of libraries."""

    def __init__(self, holder: object):
        self.texts: set[str] = set()
        self.file_names: set[str | None] = set()
        seen = {id(holder): holder}
        waiting = [holder]
        while waiting:
            for other in self._visit(waiting.pop()):
                if id(other) not in seen:
                    seen[id(other)] = other
                    waiting.append(other)

    def _visit(self, each: Any) -> list[object]:
        """Note what is the user's in it, and return what it refers to."""
        kind = type(each)
        if kind is FunctionType:
            return self._visit_function(each)
        if issubclass(kind, ModuleType):
            self.file_names.add(vars(each).get("__file__"))
            return []
        if issubclass(kind, type):
            if not _is_users_class(each):
                return []
            self.file_names.add(_file_of_class(each))
            self._note(each.__qualname__, {key: part for key, part in vars(each).items() if key[0] != "_"})
            return [*vars(each).values(), *each.__bases__]
        if kind is functools.partial and any(map(_is_users_code, (each.func, *each.args[:1]))):
            self._note("partial", {"arguments": (each.args, each.keywords)})
        elif _is_users_class(kind):
            self._note(kind.__qualname__, getattr(each, "__dict__", {}))
        if kind is FrameType:
            return []
        return gc.get_referents(each)

    def _visit_function(self, function: FunctionType) -> list[object]:
        code = function.__code__
        data: dict[str, Any] = {"defaults": (function.__defaults__, function.__kwdefaults__)}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):
                data[name] = cell.cell_contents
        if _is_users_function(function):
            self.file_names.add(code.co_filename)
            for module in _operands(code, "IMPORT_NAME"):
                self.file_names.update(map(str, _files_of(module, map(Path, sys.path))))
            data |= _named_by(code, function.__globals__)
            self._note(digest(_essence(code, function.__doc__)), data)
        return [*data.values(), vars(function)]

    def _note(self, owner: str, data: dict[str, Any]) -> None:
        self.texts.add(digest(owner, {name: _digest_of_data(value) for name, value in data.items()}))

    def digest(self) -> str:
        script = _own_file(getattr(sys.modules["__main__"], "__file__", None))
        files = {file for file in map(_own_file, self.file_names) if file} - {script}
        texts = set(self.texts)
        waiting = list(files)
        while waiting:
            file = waiting.pop()
            with contextlib.suppress(OSError, SyntaxError, ValueError):
                module = ast.parse(file.read_bytes())
                texts.add(digest(ast.unparse(module)))
                found = {each for wanted in _imported_by(module, file) for each in _files_of(*wanted)}
                imported = found - files - {script}
                files |= imported
                waiting += imported
        return digest(texts)


def _named_by(code: CodeType, namespace: dict[str, Any]) -> dict[str, Any]:
    """The globals that it uses, and what it takes from those that are modules of the user's."""
    named = {name: namespace[name] for name in _operands(code, "LOAD_GLOBAL") if name in namespace}
    attributes = [*_operands(code, "LOAD_ATTR"), *_operands(code, "LOAD_METHOD")]
    for name, module in list(named.items()):
        if isinstance(module, ModuleType) and _own_file(vars(module).get("__file__")):
            named |= {f"{name}.{each}": vars(module)[each] for each in attributes if each in vars(module)}
    return named


def _operands(code: CodeType, operation: str) -> Iterator[str]:
    """Those of every such instruction, in inner functions too."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == operation:
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _operands(instruction.argval, operation)


def _essence(value: object, docstring: str | None) -> object:
    """Compiled code without its place. It is all that there is of a script, a notebook or an edited file."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, [_essence(each, docstring) for each in value.co_consts]
    if isinstance(value, str) and value == docstring:
        return None
    return value


class _DataPickler(pickle.Pickler):
    """Its bytes are the same in every process. Code is only named, since it is digested by itself."""

    def persistent_id(self, value: Any) -> Any:
        if type(value) in (set, frozenset):
            return repr(sorted(map(_digest_of_data, value)))
        if type(value) is FunctionType or isinstance(value, type | ModuleType):
            return str(value.__name__)
        if is_scratch(value):
            return "scratch"
        return None


def _digest_of_data(value: object) -> str:
    """Of data that holds a lock or the like, it covers what comes before that."""
    hashed = hashlib.sha256()
    with contextlib.suppress(Exception):
        _DataPickler(SimpleNamespace(write=hashed.update)).dump(value)
    return hashed.hexdigest()


def _imported_by(source: ast.Module, file: Path) -> Iterator[tuple[str, tuple[Path, ...]]]:
    """The modules that it may import, inside functions too, each with the folders in which it may lie."""
    anywhere = (file.parent, *map(Path, sys.path))
    for node in ast.walk(source):
        if isinstance(node, ast.Import):
            yield from ((each.name, anywhere) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            folders = tuple(file.parents)[node.level - 1 : node.level] if node.level else anywhere
            yield from ((f"{node.module or ''}.{each.name}".strip("."), folders) for each in node.names)


def _files_of(module: str, folders: Iterable[Path]) -> Iterator[Path]:
    """The user's files of the module and of the packages that hold it. Nothing is imported to find them."""
    for folder in folders:
        path = str(folder)
        for part in module.split("."):
            path = os.path.join(path, part)
            yield from filter(None, map(_own_file, (f"{path}.py", os.path.join(path, "__init__.py"))))
            if not os.path.isdir(path):
                break
