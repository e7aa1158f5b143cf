"""The disk cache of compiled kernels.

numba's own cache misses edits to a callee in another file, its index can be torn by two writers, and reading
it imports the whole compiler. Here each kernel is one checksummed file, named by its fingerprint and replaced
atomically. A missing, damaged or unwritable file only costs a compilation.
"""

import contextlib
import functools
import hashlib
import logging
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.registry import cpu_target

from mgp_logic.compiled.fingerprint import fingerprint
from mgp_logic.compiled.struct import LOWERINGS
from mgp_logic.errors import InputError
from mgp_logic.files import write_whole

# Raise it with any change to what a file holds.
_VERSION = 3
_DIGEST_BYTES = 32
_LONGEST_WAIT = 60  # in seconds


@functools.cache
def platform_key() -> str:
    """What every kernel depends on: the processor, the compiler and its settings, and the code for structs."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    return fingerprint(_VERSION, versions, processor, numba.config.BOUNDSCHECK, numba.config.OPT, LOWERINGS)


@functools.cache
def announce_compiling() -> None:
    logging.getLogger("mgp_logic").warning(
        "mgp: compiling kernels for this machine. It takes up to a minute, and later runs start at once."
    )


@contextlib.contextmanager
def turn_to_compile(file: Path) -> Iterator[None]:
    """If the file is missing, wait for any other process that is compiling, since it may be making it."""
    with contextlib.ExitStack() as held:
        with contextlib.suppress(OSError):
            if not file.exists():
                import filelock

                announce_compiling()
                file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
                held.enter_context(filelock.FileLock(file.parent / ".lock", timeout=_LONGEST_WAIT))
        yield


def read_cached(file: Path) -> Any:
    """What `write_cached` stored, or None."""
    with contextlib.suppress(OSError):
        content = file.read_bytes()
        digest = content[:_DIGEST_BYTES]
        payload = content[_DIGEST_BYTES:]
        if hashlib.sha256(payload).digest() == digest:
            return pickle.loads(payload)
    return None


def write_cached(file: Path, value: Any) -> None:
    payload = serialize.dumps(value)
    with contextlib.suppress(InputError):
        write_whole(file, hashlib.sha256(payload).digest() + payload)
