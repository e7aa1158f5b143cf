"""Decorators that compile a function on first use, for the one signature that its annotations give."""

import time
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast, get_type_hints

from llvmlite import binding, ir
from numba.core import types
from numba.core.registry import CPUDispatcher
from numba.extending import intrinsic

from mgp_logic.compiled.cache import KernelCache, need_of
from mgp_logic.compiled.struct import numba_type

Function = TypeVar("Function", bound=Callable[..., Any])
_MOST_COPIED_BLOCKS = 16


class _Kernel(CPUDispatcher):  # type: ignore[misc]
    preparing: ClassVar[list["_Kernel"]] = []
    wall_preparing = cpu_preparing = 0.0

    def prepare(self) -> None:
        if not self._can_compile:
            return
        hints = get_type_hints(self.py_func, include_extras=True)
        kinds = {name: numba_type(hint) for name, hint in hints.items()}
        if unusable := [name for name, kind in kinds.items() if kind is None]:
            raise TypeError(f"{self.__name__}: a kernel cannot take the annotation of {unusable[0]}")
        wall, cpu = time.perf_counter(), time.process_time()
        _Kernel.preparing.append(self)
        try:
            with self._cache.turn(self.targetctx.codegen()):
                self.compile(kinds.pop("return")(*kinds.values()))
            self._choose_linking()
        finally:
            _Kernel.preparing.pop()
            if not _Kernel.preparing:
                _Kernel.wall_preparing += time.perf_counter() - wall
                _Kernel.cpu_preparing += time.process_time() - cpu
        self.disable_compile()

    @property
    def compiled(self) -> Any:
        self.prepare()
        (compiled,) = self.overloads.values()
        return compiled

    def _choose_linking(self) -> None:
        """numba copies each callee into its callers, and optimises it there again. A large one is only called."""
        (compiled,) = self.overloads.values()
        module = compiled.library._get_module_for_linking()
        blocks = module.get_function(compiled.fndesc.llvm_func_name).blocks
        self.is_copied = "forceinline" in self.targetoptions or sum(1 for _ in blocks) <= _MOST_COPIED_BLOCKS
        if not self.is_copied:
            empty = compiled.library._shared_module = binding.parse_assembly("")
            empty.triple, empty.data_layout = module.triple, module.data_layout

    def _compile_for_args(self, *_: Any, **__: Any) -> Any:
        self.prepare()
        return self

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        self.prepare()
        if _Kernel.preparing:
            needs = self._cache.needs if self.is_copied else {need_of(self)}
            _Kernel.preparing[-1]._cache.needs |= needs
        return super().get_call_template(arguments, keywords)


def _decorator(**options: Any) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        defaults = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True, "boundscheck": None}
        compiled = _Kernel(function, targetoptions=defaults | options)
        compiled._cache = KernelCache(function)
        return cast(Function, compiled)

    return decorate


def kernel(function: Function) -> Function:
    """Compile for calls from Python and from other kernels."""
    return _decorator()(function)


def inlined(function: Function) -> Function:
    """Compile into the kernels that call it. Python must not call it."""
    return _decorator(forceinline=True, no_cpython_wrapper=True)(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose floating-point sums may be reordered, so that they vectorise. NaN stays NaN."""
    return _decorator(fastmath={"reassoc", "nsz"})(function)


def callback(function: Function) -> Function:
    """Compile for `call`, by address. It takes structs and integers, and returns an integer."""
    return _decorator(no_cfunc_wrapper=False)(function)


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


def search_clocks() -> tuple[float, float]:
    """Seconds on the wall and on the CPU, less those spent compiling and loading kernels."""
    return time.perf_counter() - _Kernel.wall_preparing, time.process_time() - _Kernel.cpu_preparing


def is_compiling() -> bool:
    return bool(_Kernel.preparing)
