"""Frozen dataclasses that check their own fields, and that convert to and from TOML's plain data."""

import dataclasses
import functools
import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar, get_type_hints

import msgspec
import numpy as np

from mgp_logic.errors import InputError, unknown
from mgp_logic.own_code import is_shipped
from mgp_logic.registry import domains, import_all, load

MAX_POPULATION = 2_000_000
Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]
Positive = Annotated[int, msgspec.Meta(ge=1, le=2**62)]
PopulationSize = Annotated[int, msgspec.Meta(ge=1, le=MAX_POPULATION)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e300)]
Given = TypeVar("Given")
Held = TypeVar("Held")


class Converted(Generic[Given, Held]):
    """For type checkers: a setting that is given as one type, and read back as another."""

    def __get__(self, instance: object, owner: type | None = None) -> Held:
        raise NotImplementedError

    def __set__(self, instance: object, value: Given | Held) -> None:
        raise NotImplementedError


_hints: Callable[[type], dict[str, Any]] = functools.cache(
    functools.partial(get_type_hints, include_extras=True)
)


class Settings:
    """A field is checked against its annotation, or by the `read` function in its metadata."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __new__(cls, *_: Any, **given: Any) -> Self:
        if "__dataclass_fields__" in vars(cls):
            accepted = [field.name for field in dataclasses.fields(cls)]
            for key in given.keys() - accepted:
                label = given.get("name", getattr(cls, "name", cls.__name__))
                raise InputError(f"{label}: {unknown('setting', key, accepted)}")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if isinstance(value, np.generic):
                value = value.item()
            try:
                if "read" in field.metadata:
                    value = field.metadata["read"](value)
                elif is_shipped(type(self).__module__):
                    value = msgspec.convert(value, _hints(type(self))[field.name])
            except (msgspec.ValidationError, InputError) as error:
                raise InputError(f"{self._label()}: {self._fault(field.name, value, error)}") from None
            object.__setattr__(self, field.name, value)

    def _label(self) -> str:
        return str(getattr(self, "name", type(self).__name__))

    def _fault(self, key: str, value: Any, error: Exception) -> str:
        if isinstance(error, InputError):
            return str(error)
        if "enum" in str(error):
            return unknown(key, str(value), _hints(type(self))[key].__args__)
        return f"{key} cannot be {value!r} ({str(error).replace('`', '').lower()})"

    def replace(self, **changes: Any) -> Self:
        """A copy with some settings changed."""
        return dataclasses.replace(self, **changes)

    def to_data(self) -> dict[str, Any]:
        """Every setting, so that what was saved keeps its meaning if a default changes. TOML has no None."""
        data = {}
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if value is not None:
                write = None
                if isinstance(value, Settings):
                    write = value.to_data
                if write:
                    data[field.name] = write()
                else:
                    data[field.name] = field.metadata.get("write", msgspec.to_builtins)(value)
        return data


def _load_from_domains(name: str) -> None:
    """Loading a strategy's class registers it. A name that no domain has loads them all, to suggest one."""
    offered = [entry for domain in domains() for entry in domain.strategies.items()]
    wanted = [(key, part) for key, part in offered if key == name]
    for _, part in wanted or offered:
        load(part)


class Strategy(Settings):
    """A replaceable part of evolution. A subclass that sets `name` can be named in set-ups and flags."""

    name: ClassVar[str]
    _folder: ClassVar[str]
    _named: ClassVar[dict[str, type[Any]]]

    def __init_subclass__(cls) -> None:
        if "_folder" in vars(cls):
            cls._named = {}
        elif "name" in vars(cls):
            cls._named[cls.name] = cls

    @classmethod
    def read(cls, given: Any) -> Self:
        """From an instance, a name, or a table of `name` and settings."""
        if isinstance(given, cls):
            return given
        kind = cls.__name__.lower()
        if inspect.isclass(given) and issubclass(given, cls):
            return given()
        if not isinstance(given, str | Mapping):
            raise InputError(f"a {kind} is a name, a table or an instance of {cls.__name__}, not {given!r}")
        if isinstance(given, str):
            settings = {"name": given}
        else:
            settings = dict(given)
        name = str(settings.pop("name", "")).lower()
        if name not in cls._named:
            import_all(f"mgp_logic.evolution.strategies.{cls._folder}")
        if name not in cls._named:
            _load_from_domains(name)
        if name not in cls._named:
            raise InputError(unknown(kind, name, cls._named))
        found = cls._named[name]
        if found.__module__ in sys.modules:
            # A class has its name before its fields, so this waits for any other thread that is importing it.
            importlib.import_module(found.__module__)
        strategy: Self = found(**settings)
        return strategy

    def to_data(self) -> dict[str, Any]:
        if "name" not in vars(type(self)) or not dataclasses.is_dataclass(self):
            raise InputError(f"{type(self).__name__} cannot be saved; make it a dataclass with a `name`")
        return {"name": self.name} | super().to_data()
