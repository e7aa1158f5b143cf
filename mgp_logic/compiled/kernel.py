"""Decorators that compile a function on first use, for the one signature that its annotations give."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, ClassVar, TypeVar, cast

from llvmlite import binding, ir
from numba.core import types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.extending import intrinsic

from mgp_logic.clocks import off_the_clock
from mgp_logic.compiled import cache
from mgp_logic.compiled.fingerprint import fingerprint
from mgp_logic.compiled.struct import numba_type
from mgp_logic.files import cache_file
from mgp_logic.interrupts import this_thread

Function = TypeVar("Function", bound=Callable[..., Any])
# A kernel that must be loaded before its caller: its module, its name and its symbol.
_Need = tuple[str, str, str]
# numba copies each callee into its callers, and optimises it there again. A larger one is only called.
_MOST_COPIED_BLOCKS = 16


@contextlib.contextmanager
def _compiling() -> Iterator[None]:
    this_thread.is_compiling = True
    try:
        with off_the_clock():
            yield
    finally:
        this_thread.is_compiling = False


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    # The kernels being compiled or loaded, each for the one before it. The compiler's lock guards the list.
    preparing: ClassVar[list["_Kernel"]] = []

    def __init__(self, function: Any, options: dict[str, Any]):
        super().__init__(function, targetoptions=options)
        self._cache = _KernelCache(self)
        self.needs: set[_Need] = set()
        self.is_copied = True

    @functools.cached_property
    def annotated_signature(self) -> Any:
        hints = inspect.get_annotations(self.py_func, eval_str=True)
        kinds = {name: numba_type(hint) for name, hint in hints.items()}
        unusable = [name for name, kind in kinds.items() if kind is None]
        if unusable:
            raise TypeError(f"{self.__name__}: a kernel cannot take the annotation of {unusable[0]}")
        return kinds.pop("return")(*kinds.values())

    @functools.cached_property
    def cache_key(self) -> str:
        signature = str(self.annotated_signature)
        return fingerprint(cache.platform_key(), self.py_func, signature, self.targetoptions)

    @property
    def file(self) -> Path:
        return cache_file(f"{self.py_func.__module__}.{self.py_func.__name__}.{self.cache_key}")

    def prepare(self) -> None:
        """Load or compile it, once, however many threads ask."""
        if not self._can_compile:
            return
        with contextlib.ExitStack() as held:
            if not this_thread.is_compiling:
                held.enter_context(_compiling())
                held.enter_context(global_compiler_lock)
                held.enter_context(cache.turn_to_compile(self.file))
            if self._can_compile:
                _Kernel.preparing.append(self)
                held.callback(_Kernel.preparing.pop)
                self.compile(self.annotated_signature)
                self.disable_compile()

    @property
    def compiled(self) -> Any:
        self.prepare()
        (compiled,) = self.overloads.values()
        return compiled

    @property
    def as_need(self) -> _Need:
        return self.py_func.__module__, self.py_func.__qualname__, self.compiled.fndesc.llvm_func_name

    def _compile_for_args(self, *_: Any, **__: Any) -> Any:
        self.prepare()
        return self

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        self.prepare()
        if _Kernel.preparing:
            _Kernel.preparing[-1].needs |= self.needs if self.is_copied else {self.as_need}
        return super().get_call_template(arguments, keywords)


def _is_met(need: _Need) -> bool:
    """Load a callee. Its symbol changes if it has been compiled again, and then its callers must be too."""
    callee = getattr(sys.modules.get(need[0]), need[1], None)
    return isinstance(callee, _Kernel) and callee.as_need == need


class _KernelCache(NullCache):  # type: ignore[misc]
    """numba calls this before and after it compiles."""

    def __init__(self, kernel: _Kernel):
        self.kernel = kernel

    def load_overload(self, _signature: Any, context: Any) -> Any:
        stored = cache.read_cached(self.kernel.file)
        if stored:
            needs, is_copied, parts = stored
            if all(map(_is_met, needs)):
                self.kernel.needs = needs
                self.kernel.is_copied = is_copied
                # Compiled code needs numba's runtime, but not its compiler, which is slow to import.
                rtsys.initialize(context)
                # numba would list the entry points from the bitcode, which a large kernel does not keep.
                entries = parts[1].llvm_cpython_wrapper_name, parts[1].llvm_cfunc_wrapper_name
                context.codegen()._engine._defined_symbols.update(entries)
                return CompileResult._rebuild(context, *parts)
        cache.announce_compiling()
        return None

    def save_overload(self, _signature: Any, compiled: Any) -> None:
        kernel = self.kernel
        module = compiled.library._get_module_for_linking()
        blocks = sum(1 for _ in module.get_function(compiled.fndesc.llvm_func_name).blocks)
        # Each copy of a vector kernel could sum in another order, and which one ran would depend on the cache.
        is_small = blocks <= _MOST_COPIED_BLOCKS and "fastmath" not in kernel.targetoptions
        kernel.is_copied = "forceinline" in kernel.targetoptions or is_small
        if not kernel.is_copied:
            empty = compiled.library._shared_module = binding.parse_assembly("")
            empty.triple = module.triple
            empty.data_layout = module.data_layout
        # A global may have been assigned since a caller asked for the key.
        kernel.__dict__.pop("cache_key", None)
        if not compiled.library.has_dynamic_globals:
            *parts, environments = compiled._reduce()
            # Loading an environment imports its module, and one without constants is never read.
            parts.append([each for each in environments if each.consts])
            cache.write_cached(kernel.file, (kernel.needs, kernel.is_copied, parts))


def _compile_lazily(function: Function, **options: Any) -> Function:
    defaults = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "boundscheck": None}
    return cast(Function, _Kernel(function, defaults | options))


def kernel(function: Function) -> Function:
    """Compile for calls from Python and from other kernels."""
    return _compile_lazily(function)


def inlined(function: Function) -> Function:
    """Compile into the kernels that call it. Python must not call it."""
    return _compile_lazily(function, forceinline=True, no_cpython_wrapper=True)


def subroutine(function: Function) -> Function:
    """Compile for calls from other kernels alone, which is quicker. Python must not call it."""
    return _compile_lazily(function, no_cpython_wrapper=True)


def vector_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered, so that they vectorise. NaN stays NaN."""
    return _compile_lazily(function, fastmath={"reassoc", "nsz"})


def callback(function: Function) -> Function:
    """Compile for `call`, by address. It takes structs and integers, and returns an integer."""
    return _compile_lazily(function, no_cfunc_wrapper=False, no_cpython_wrapper=True)


def address_of(function: Any) -> int:
    compiled = function.compiled
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_cfunc_wrapper_name))


def _call(_: Any, address: Any, arguments: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        passed = [builder.extract_value(values[1], index) for index in range(len(arguments))]
        kind = ir.FunctionType(ir.IntType(64), [value.type for value in passed])
        return builder.call(builder.inttoptr(values[0], kind.as_pointer()), passed)

    return types.int64(types.int64, arguments), generate


# In a kernel, `call(address, (a, b))` runs a callback. A struct may be passed as its address.
call: Callable[[int, tuple[Any, ...]], int] = intrinsic(_call)
