"""The disk cache of compiled kernels.

numba's own cache misses edits to a callee in another file, and its index can be torn by two writers.
Here each kernel is one checksummed file, named by the sources that it can reach and replaced atomically.
A missing, damaged or unwritable file only costs a compilation.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import compiler, serialize
from numba.core.caching import NullCache
from numba.core.runtime import rtsys

from mgp_logic.errors import InputError
from mgp_logic.files import write_whole

_PACKAGE = Path(__file__).parent.parent
_IMPORT = re.compile(rb"^from mgp_logic\.([\w.]+) import", re.MULTILINE)
_DIGEST_BYTES = 32
# A kernel that must be loaded before its caller: its module, its name and its symbol.
Need = tuple[str, str, str]


@functools.cache
def _source(path: Path) -> tuple[bytes, list[Path]]:
    text = path.read_bytes()
    imported = [_PACKAGE / (name.decode().replace(".", "/") + ".py") for name in _IMPORT.findall(text)]
    return hashlib.sha256(text).digest(), [module for module in imported if module.exists()]


@functools.cache
def _fingerprint(path: Path) -> bytes:
    """A digest of this module and of all that it imports from the package, at any remove."""
    reached = [path]
    for module in reached:
        reached.extend(other for other in dict.fromkeys(_source(module)[1]) if other not in reached)
    return b"".join(_source(module)[0] for module in reached)


@functools.cache
def _announce_compiling() -> None:
    logging.getLogger("mgp_logic").warning(
        "mgp: compiling kernels for this machine. It takes up to a minute, and later runs start at once."
    )


def need_of(kernel: Any) -> Need:
    return kernel.py_func.__module__, kernel.py_func.__qualname__, kernel.compiled.fndesc.llvm_func_name


def _is_met(need: Need) -> bool:
    """Load a callee. Its symbol changes if it has been compiled again, and then its callers must be too."""
    kernel = getattr(sys.modules.get(need[0]), need[1], None)
    return kernel is not None and need_of(kernel) == need


class KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Any):
        self.function = function
        self.needs: set[Need] = set()
        self.source = Path(function.__code__.co_filename)

    def _file(self, codegen: Any) -> Path:
        platform = codegen.magic_tuple(), numba.__version__, sys.version, numba.config.BOUNDSCHECK
        key = hashlib.sha256(_fingerprint(self.source) + repr(platform).encode()).hexdigest()[:20]
        folder = os.environ.get("MGP_CACHE_DIR") or platformdirs.user_cache_dir("mgp-logic")
        return Path(folder, f"{self.function.__module__}.{self.function.__qualname__}.{key}")

    @contextlib.contextmanager
    def turn(self, codegen: Any) -> Iterator[None]:
        """Wait for any other process that is compiling, since it may be making this very kernel."""
        with contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):
                if not (file := self._file(codegen)).exists():
                    import filelock

                    _announce_compiling()
                    file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                    held.enter_context(
                        filelock.FileLock(file.parent / ".lock", timeout=60, is_singleton=True)
                    )
            yield

    def load_overload(self, _signature: Any, context: Any) -> Any:
        with contextlib.suppress(OSError):
            content = self._file(context.codegen()).read_bytes()
            digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if hashlib.sha256(payload).digest() == digest:
                needs, reduced = pickle.loads(payload)
                if all(map(_is_met, needs)):
                    self.needs = needs
                    # Compiled code needs numba's runtime, but not its compiler, which is slow to import.
                    rtsys.initialize(context)
                    return compiler.CompileResult._rebuild(context, *reduced)
        _announce_compiling()
        return None

    def save_overload(self, _signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:
            return
        payload = serialize.dumps((self.needs, compiled._reduce()))
        with contextlib.suppress(OSError, InputError):
            write_whole(self._file(compiled.codegen), hashlib.sha256(payload).digest() + payload)
