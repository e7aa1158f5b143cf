"""The record by which a domain plugs in, and the one place where domains are found.

A domain is a kind of problem with all that goes with it. Its record names its parts as `"module:name"`, so
that listing the domains imports none of their code.
"""

import functools
import importlib
import pkgutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError

ENTRY_POINTS = "mgp_logic.domains"
# A function or class, or its address as "module:name".
Part = str | Callable[..., Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Domain:
    """A kind of problem, and the parts that serve it. Only `kind` is required.

    Attributes:
        kind: The name under which checkpoints store its problems.
        problem: Its subclass of `Problem`. A class that names this record as its `domain` fills this in.
        readers: Functions from a source to a problem. The key `"name:"` takes the text after that prefix,
            `".ext"` the path of such a file, `"/"` that of a folder, and `""` any other text, for which it may
            return None. A list of problems is a collection, for training.
        setups: A folder of set-up files. Without a `default.toml` there, the default is standard GP. A
            `studies.toml` there holds its defaults for a census, a study and a training.
        primitives: A function from the `Rules` in force to the domain's own primitives, which may be Python
            functions.
        tuning: A frozen dataclass of the numbers that steer those primitives. A population's `tuning`
            changes its fields, and primitives read it as `target.tuning`.
        strategies: Its selections, credit schemes and admissions, by name.
        exporters: Functions from a `Result` to the text of a file, by the file's suffix.
        result: A subclass of `Result` with methods of its own, for runs that have no other kind of problem.
        view: A function from a `Result` to what the command prints: `str()` of it, or its `to_data()`.
        commands: Its `click` commands, by name.
        sympy: A function that gives, for each name and arity of its symbols, what builds it in sympy.
        sample: A function from the names in an operator language to a small problem for a census.
    """

    kind: str
    problem: Part | None = None
    readers: Mapping[str, Part] = field(default_factory=dict)
    setups: Path | None = None
    primitives: Part | None = None
    tuning: Part | None = None
    strategies: Mapping[str, Part] = field(default_factory=dict)
    exporters: Mapping[str, Part] = field(default_factory=dict)
    result: Part | None = None
    view: Part | None = None
    commands: Mapping[str, Part] = field(default_factory=dict)
    sympy: Part | None = None
    sample: Part | None = None

    def __post_init__(self) -> None:
        if self.setups is not None:
            object.__setattr__(self, "setups", Path(self.setups))
            if not Path(self.setups).is_dir():
                raise InputError(f"the domain {self.kind!r} has no such folder of set-ups", self.setups)


_defined: dict[str, tuple[Domain, type]] = {}


def load(part: Part) -> Any:
    if isinstance(part, str):
        return pkgutil.resolve_name(part)
    return part


def define(domain: Domain, problem: type) -> None:
    """Note a problem class and its domain. A later one of the same kind replaces it, as in a notebook."""
    _defined[domain.kind] = domain, problem


def domains() -> Iterator[Domain]:
    """Shipped domains, those of this program, and then installed ones, which take the longest to find."""
    seen = set()
    for source in _shipped, _of_this_program, _installed:
        for domain in source():
            if domain.kind not in seen:
                seen.add(domain.kind)
                yield domain


def default_domain() -> Domain:
    """The one that is meant where no problem is named: the first that reads a bare formula."""
    return next(domain for domain in domains() if "" in domain.readers)


def only_domain(problems: Iterable[Any]) -> Domain | None:
    """The domain of these problems, if they share one."""
    found: set[Domain] = {problem.domain for problem in problems}
    return found.pop() if len(found) == 1 else None


def find_domain(kind: str) -> Domain | None:
    return next((domain for domain in domains() if domain.kind == kind), None)


def problem_class(kind: str) -> Any:
    """The class that restores saved problems of this kind, or None."""
    if kind in _defined:
        return _defined[kind][1]
    domain = find_domain(kind)
    if domain and domain.problem:
        return load(domain.problem)
    return None


@functools.cache
def _shipped() -> list[Domain]:
    folders = pkgutil.iter_modules([str(Path(__file__).parent / "domains")])
    return [importlib.import_module(f"{ENTRY_POINTS}.{each.name}").DOMAIN for each in folders if each.ispkg]


def _of_this_program() -> list[Domain]:
    return [domain for domain, _ in _defined.values()]


@functools.cache
def _installed() -> list[Domain]:
    from importlib.metadata import entry_points

    found = []
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            found.append(entry.load())
        except Exception as error:
            raise InputError(
                f"the domain {entry.value} cannot be loaded ({error}); mend or uninstall it"
            ) from error
        if not isinstance(found[-1], Domain):
            raise InputError(f"the entry point {entry.value} must name an mgp.Domain; mend or uninstall it")
    return found


@functools.cache
def import_all(package: str) -> None:
    """Import a folder of parts that register themselves, so that a new one is a new file and nothing else."""
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__, f"{package}."):
        importlib.import_module(module.name)
