"""The way from a kernel into Python."""

import ctypes
import weakref
from collections.abc import Callable

import numpy as np

from mgp_logic.compiled.arrays import Floats


class PythonEntry:
    """An address at which kernels can call a method of whole numbers. The method's object must keep this alive.

    An exception cannot pass through a kernel. It waits in `exception`, and meanwhile each call returns `failure`.
    """

    def __init__(self, method: Callable[..., int], arity: int, failure: int):
        self.exception: BaseException | None = None
        # Strong references would form a cycle, and keep a run's memory until the next collection.
        weak_method = weakref.WeakMethod(method)
        this = weakref.proxy(self)

        def enter(*arguments: int) -> int:
            alive = weak_method()
            if this.exception or alive is None:
                return failure
            try:
                return alive(*arguments)
            except BaseException as error:
                this.exception = error
                return failure

        self._callback = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arity)(enter)
        self.address = ctypes.cast(self._callback, ctypes.c_void_p).value or 0

    def take_exception(self) -> Exception | None:
        """The exception that waits, if any. One that ends the program, as Ctrl-C does, is raised."""
        error = self.exception
        self.exception = None
        if error is None or isinstance(error, Exception):
            return error
        raise error


def floats_at(address: int, count: int) -> Floats:
    """A kernel's array, which lasts only as long as its call."""
    return np.frombuffer(memoryview((ctypes.c_double * count).from_address(address)))
