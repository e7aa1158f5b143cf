"""Mutable state that Python owns and kernels reach through one pointer.

numba's own containers count references on every nested call, which costs more than making a tree node.
A `Struct` has none to count: Python keeps the arrays alive, and a kernel sees their addresses. So kernels
may assign its numbers and write into its arrays, but only Python may replace an array.
"""

import functools
import hashlib
from typing import Any, ClassVar, get_args, get_origin, get_type_hints

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    lower_setattr_generic,
    models,
    register_model,
    unbox,
)

from mgp_logic.compiled.arrays import Layout

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean, type(None): types.none}
_WORD = ir.IntType(64)


@functools.cache
def numba_type(annotation: Any) -> Any:
    """The numba type that an annotation stands for, or None if kernels cannot see such a value."""
    if annotation is None:
        return types.none
    if isinstance(annotation, type):
        return _SCALARS.get(annotation, getattr(annotation, "_numba_type_", None))
    if get_origin(annotation) is tuple:
        parts = [numba_type(part) for part in get_args(annotation) if part is not Ellipsis]
        if None in parts or Ellipsis in get_args(annotation):
            return None
        return types.Tuple(parts)
    match getattr(annotation, "__metadata__", None):
        case [Layout(dtype, ndim)]:
            return types.Array(numba.from_dtype(np.dtype(dtype)), ndim, "C")
        case [np.uint64]:
            return types.uint64
    return None


class _StructType(types.Type):  # type: ignore[misc]
    def __init__(self, name: str, fields: dict[str, tuple[int, Any]]):
        self.fields = fields
        # numba and the cache know a type by its name, so the name stands for the layout too.
        super().__init__(f"{name}.{hashlib.sha256(repr(fields).encode()).hexdigest()[:16]}")


class _Field:
    """Mirrors an attribute into the block of words that kernels read."""

    def __init__(self, name: str, offset: int, kind: Any):
        self.name = name
        self.offset = offset
        self.ndim = getattr(kind, "ndim", 0)
        self.is_number = isinstance(kind, types.Number | types.Boolean)
        self.dtype: Any = None
        if self.ndim:
            self.dtype = numba.np.numpy_support.as_dtype(kind.dtype)
        elif self.is_number:
            self.dtype = np.dtype(kind.name)

    def __get__(self, owner: "Struct | None", _: type | None = None) -> Any:
        if owner is None:
            return self
        held = owner._held[self.name]
        if self.is_number:
            return held.item(0)
        return held

    def __set__(self, owner: "Struct", value: Any) -> None:
        if self.is_number:
            owner._held[self.name][0] = value
            return
        if not self.ndim:
            owner._block[self.offset] = value._address
        elif value.dtype == self.dtype and value.ndim == self.ndim and value.flags.c_contiguous:
            owner._block[self.offset : self.offset + 1 + self.ndim] = (value.ctypes.data, *value.shape)
        else:
            raise TypeError(f"{self.name} takes a contiguous {self.ndim}-dimensional array of {self.dtype}")
        owner._held[self.name] = value


class Struct:
    """Subclass it, and annotate fields as `int`, `float`, `bool`, `Word`, an array alias or a Struct.

    Fields with other annotations are for Python alone. Numbers start at zero. A subclass's fields follow
    its base's, so a kernel that takes the base also takes the subclass.
    """

    _numba_type_: ClassVar[Any] = None
    _fields: ClassVar[list[_Field]]
    _words: ClassVar[int]
    _block: Any
    _address: int
    _held: dict[str, Any]

    def __init_subclass__(cls) -> None:
        layout: dict[str, tuple[int, Any]] = {}
        cls._fields = []
        cls._words = 0
        for name, annotation in get_type_hints(cls, include_extras=True).items():
            if not name.startswith("_") and (kind := numba_type(annotation)) is not None:
                layout[name] = cls._words, kind
                cls._fields.append(_Field(name, cls._words, kind))
                setattr(cls, name, cls._fields[-1])
                cls._words += 1 + cls._fields[-1].ndim
        base = cls._numba_type_
        cls._numba_type_ = _StructType(f"{cls.__module__}.{cls.__name__}", layout)
        if base is not None:
            numba.core.typeconv.rules.default_casting_rules.safe(cls._numba_type_, base)

    def __new__(cls, *_: Any, **__: Any) -> Any:
        self = super().__new__(cls)
        self._block = np.zeros(cls._words, np.int64)
        self._address = self._block.ctypes.data
        self._held = {
            field.name: self._block[field.offset : field.offset + 1].view(field.dtype)
            for field in cls._fields
            if field.is_number
        }
        return self

    def __reduce__(self) -> Any:
        raise TypeError(f"a {type(self).__name__} holds addresses, so it cannot be copied or pickled")


register_model(_StructType)(models.OpaqueModel)


@infer_getattr
class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = _StructType

    def generic_resolve(self, struct: _StructType, name: str) -> Any:
        if name in struct.fields:
            return struct.fields[name][1]
        return None


def _slot(builder: Any, block: Any, offset: int, kind: Any) -> Any:
    word = builder.gep(builder.bitcast(block, _WORD.as_pointer()), [_WORD(offset)])
    return builder.bitcast(word, kind.as_pointer())


def _load_fixed(builder: Any, slot: Any) -> Any:
    """Kernels cannot change this slot, and saying so lets LLVM keep it in a register across their stores."""
    value = builder.load(slot)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _read(context: Any, builder: Any, struct: _StructType, block: Any, name: str) -> Any:
    offset, kind = struct.fields[name]
    if isinstance(kind, _StructType):
        return _load_fixed(builder, _slot(builder, block, offset, context.get_data_type(kind)))
    if not isinstance(kind, types.Array):
        return context.unpack_value(builder, kind, _slot(builder, block, offset, context.get_data_type(kind)))
    item = context.get_data_type(kind.dtype)
    shape = [
        _load_fixed(builder, _slot(builder, block, offset + 1 + axis, _WORD)) for axis in range(kind.ndim)
    ]
    strides = [_WORD(context.get_abi_sizeof(item))]
    for length in reversed(shape[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(kind)(context, builder)
    data = _load_fixed(builder, _slot(builder, block, offset, item.as_pointer()))
    context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()


def _write(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    offset, kind = signature.args[0].fields[name]
    if not isinstance(kind, types.Number | types.Boolean):
        raise TypeError(f"a kernel cannot replace {name}")
    value = context.cast(builder, arguments[1], signature.args[1], kind)
    context.pack_value(
        builder, kind, value, _slot(builder, arguments[0], offset, context.get_data_type(kind))
    )


def _unbox(_: _StructType, instance: Any, unboxer: Any) -> Any:
    address = unboxer.pyapi.object_getattr_string(instance, "_address")
    pointer = unboxer.pyapi.long_as_voidptr(address)
    unboxer.pyapi.decref(address)
    return NativeValue(pointer, is_error=cgutils.is_null(unboxer.builder, pointer))


LOWERINGS = _read, _write, _unbox
lower_getattr_generic(_StructType)(_read)
lower_setattr_generic(_StructType)(_write)
unbox(_StructType)(_unbox)
numba.extending.lower_cast(_StructType, _StructType)(lambda context, builder, old, new, block: block)
