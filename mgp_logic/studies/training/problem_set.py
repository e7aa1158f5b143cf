"""A training's problems: which are held out, and how they are found again when it resumes."""

import functools
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from mgp_logic.errors import InputError, MgpError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.problems.loading import load_problems
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.experiment.fingerprint import digest, problem_digest, problem_has_code

Source = Problem | AnyPath
Sources = Source | Iterable[Source]
_FINGERPRINT_TREES = 6
# Fewer held-out problems than this are taken for the largest of a family, whose solutions add little.
MANY_HELD_OUT = 4


class Origin(msgspec.Struct):
    """What tells one of a training's problems from the others, where its code cannot be saved.

    Attributes:
        name: The problem's name.
        place: Its place among the problems and then the tests, as they were given.
        source: The text that it was read from, if any.
        marks: Where another has the same name: digests of its grammar and goal, of a few trees' errors, and of
            their behaviours.
        member: Its place among the problems of its source.
        key: Its key, if the problems were given as a dictionary.
    """

    name: str
    place: int
    source: str | None = None
    marks: list[str] = []
    member: int = 0
    key: str | None = None


@dataclass(frozen=True)
class LoadOptions:
    """How sources are made into problems."""

    target: str | None = None
    functions: Sequence[str] | None = None

    def load(self, source: Source) -> list[Problem]:
        if not isinstance(source, Problem):
            return load_problems(source, target=self.target, functions=self.functions)
        if self.functions is None:
            return [source]
        return [source.with_functions(self.functions)]


@dataclass
class ProblemSet:
    """The problems to train on come first, and then the held-out ones."""

    options: LoadOptions
    problems: list[Problem] = field(default_factory=list)
    origins: list[Origin] = field(default_factory=list)
    trained_count: int = 0
    has_tests: bool = True  # whether the user chose the held-out problems
    given_count: int = 0  # of those that were not only given as tests

    def add(self, problem: Problem, source: Source, member: int, key: str | None = None) -> None:
        self.origins.append(
            Origin(problem.name, len(self.problems), _text_of(source), member=member, key=key)
        )
        self.problems.append(problem)

    @property
    def names(self) -> list[str]:
        """Problems that share a name are told apart by their number among those given."""
        plain = [origin.key or origin.name for origin in self.origins]
        counts = Counter(plain)
        names = []
        for name, origin in zip(plain, self.origins, strict=True):
            if counts[name] == 1:
                names.append(name)
            else:
                names.append(f"{name} #{origin.place + 1}")
        return names

    @property
    def learns_from_all(self) -> bool:
        """Whether the held-out problems are learned from after the test. Those that were given as tests never are."""
        return not self.has_tests and len(self.problems) >= self.trained_count + MANY_HELD_OUT

    def fingerprint_namesakes(self) -> None:
        counts = Counter(origin.name for origin in self.origins)
        for problem, origin in zip(self.problems, self.origins, strict=True):
            if counts[origin.name] > 1 and problem_has_code(problem):
                origin.marks = _fingerprints_of(problem)


def _text_of(source: Source) -> str | None:
    if isinstance(source, Problem):
        return None
    return str(source)


def listed(given: Sources | None) -> list[Source]:
    if given is None:
        return []
    if isinstance(given, Problem | str) or not isinstance(given, Iterable):
        return [given]
    if isinstance(given, Mapping):
        return list(given.values())
    return list(given)


def default_order(count: int) -> tuple[list[int], int]:
    """The places of the problems to train on and then of those to hold out, and how many the former are."""
    held_out = [place for place in range(count - 1, 0, -3) if place > 1 or count == 2]
    trained = [place for place in range(count) if place not in held_out]
    return trained + sorted(held_out), len(trained)


def split(problems: Sources, test: Sources | None, options: LoadOptions) -> ProblemSet:
    """A test that is one of the problems, or the name of one, is taken out of them."""
    problem_set = ProblemSet(options, has_tests=test is not None)
    if isinstance(problems, Mapping):
        keys = list(problems)
    else:
        keys = []
    for number, source in enumerate(listed(problems)):
        for member, problem in enumerate(options.load(source)):
            key = None
            if keys and member == 0:
                key = str(keys[number])
            problem_set.add(problem, source, member, key)
    count = len(problem_set.problems)
    if not count:
        raise InputError("training needs a problem; name at least one")
    problem_set.given_count = count
    held_out = _add_tests(problem_set, listed(test))
    trained = [place for place in range(count) if place not in held_out]
    if not trained and len(problem_set.problems) > 1:
        raise InputError("every problem is also a test, so none is left to train on; name fewer tests")
    order = trained + sorted(held_out)
    problem_set.trained_count = len(trained) or 1
    if test is None:
        order, problem_set.trained_count = default_order(count)
    problem_set.problems = [problem_set.problems[place] for place in order]
    problem_set.origins = [problem_set.origins[place] for place in order]
    return problem_set


def _add_tests(problem_set: ProblemSet, tests: Sequence[Source]) -> set[int]:
    """Add the tests that are not among the problems yet, and return the places of all tests."""
    given = list(problem_set.problems)
    given_names = problem_set.names
    given_sources = [origin.source for origin in problem_set.origins]
    fingerprints_of = functools.cache(_fingerprints_of)
    places = set()
    for source in tests:
        text = _text_of(source)
        if isinstance(source, str) and source in given_names:
            places.add(given_names.index(source))
        elif text and text in given_sources:
            places.update(place for place, each in enumerate(given_sources) if each == text)
        else:
            for member, problem in enumerate(_load_test(source, problem_set.options, given_names)):
                place = _twin_of(problem, given, fingerprints_of)
                if place is None:
                    place = len(problem_set.problems)
                    problem_set.add(problem, source, member)
                places.add(place)
    return places


def _load_test(source: Source, options: LoadOptions, names: Sequence[str]) -> list[Problem]:
    try:
        return options.load(source)
    except InputError:
        if isinstance(source, str) and not Path(_file_of(source)).suffix and ":" not in source:
            raise InputError(f"the test is an {unknown('problem', source, names)}") from None
        raise


def _twin_of(
    problem: Problem, others: Sequence[Problem], fingerprints_of: Callable[[Problem], list[str]]
) -> int | None:
    """The place of the same problem, even if it was read again. Code can only be compared by its results."""
    namesakes = [place for place, other in enumerate(others) if other.name == problem.name]
    for place in namesakes:
        if others[place] is problem:
            return place
    return next(
        (place for place in namesakes if fingerprints_of(others[place]) == fingerprints_of(problem)), None
    )


def _fingerprints_of(problem: Problem) -> list[str]:
    errors: list[float | None] = []
    behaviours = []
    for tree in problem.language.sample(_FINGERPRINT_TREES, seed=0):
        try:
            errors.append(problem.error_of(tree, problem.outputs[0]))
            behaviours.append(int(problem.scored(tree, problem.outputs[0])["behaviour"]))
        except MgpError:
            errors.append(None)
    return [problem_digest(problem), digest(errors), digest(behaviours)]


def found_again(
    origins: Sequence[Origin], given: Sequence[Source], options: LoadOptions, folder: Path
) -> list[Problem]:
    """The problem for each origin. They are matched by name, and namesakes by their order."""
    by_name: dict[str, list[Problem]] = defaultdict(list)
    counts = Counter(origin.name for origin in origins)
    # A test that was given by its name, or among the problems too, is there only once.
    names = {origin.key or origin.name for origin in origins} - {origin.source for origin in origins}
    given = [each for each in given if not (isinstance(each, str) and each.partition(" #")[0] in names)]
    for source in _with_whole_programs(origins, given):
        for problem in options.load(source):
            found_so_far = by_name[problem.name]
            if (
                len(found_so_far) < counts[problem.name]
                or _twin_of(problem, found_so_far, _fingerprints_of) is None
            ):
                found_so_far.append(problem)
    for name, count in counts.items():
        if len(by_name[name]) != count:
            found = ""
            if given:
                found = f"it has {count} called {name!r}, and {len(by_name[name])} were given; "
            raise InputError(
                f"its problems hold Python code, which is never saved; {found}{how_to_resume(origins, folder)}",
                folder,
            )
    in_order = sorted(origins, key=lambda origin: origin.place)
    by_place = {origin.place: by_name[origin.name].pop(0) for origin in in_order}
    for origin in in_order:
        _refuse_another(by_place[origin.place], origin, origins, folder)
    return [by_place[origin.place] for origin in origins]


def _refuse_another(problem: Problem, origin: Origin, origins: Sequence[Origin], folder: Path) -> None:
    """A problem may have been edited, or be noisy. It is only refused if it is clearly one of the others."""
    if not origin.marks:
        return
    for mark in _fingerprints_of(problem):
        for other in origins:
            if mark not in origin.marks and mark in other.marks and other.name == origin.name:
                raise InputError(
                    f"what was problem {other.place + 1} is now given as problem {origin.place + 1}, so a held-out "
                    "one could be trained on; pass them in the order that the training began with",
                    folder,
                )


def _file_of(source: str) -> str:
    """Without what a source takes from its file, such as `:NAME:SIZE`."""
    return re.sub(r"(\.\w+):[\w:.-]*$", r"\1", source)


def _with_whole_programs(origins: Sequence[Origin], given: Sequence[Source]) -> list[Source]:
    """A file that is named stands for all the problems that were read from it, wherever it is now."""
    if not all(origin.source for origin in origins) or any(isinstance(each, Problem) for each in given):
        return list(given)
    in_order = sorted(origins, key=lambda origin: origin.place)
    sources = [origin.source for origin in in_order if origin.source and not origin.member]
    named = {_file_of(str(each)) for each in given}
    files = set(map(_file_of, sources))
    whole: list[Source] = []
    for source in sources:
        file = _file_of(source)
        moved = [each for each in named - files if len(files) == 1 or Path(each).name == Path(file).name]
        if file in named:
            whole.append(source)
        elif len(moved) == 1:
            whole.append(moved[0] + source.removeprefix(file))
    asks_for_others = any(str(each) not in named and str(each) not in whole for each in given)
    if asks_for_others or len(whole) < len(sources):
        return list(given)
    return whole


def how_to_resume(origins: Sequence[Origin], folder: AnyPath) -> str:
    """The advice for a folder whose problems of these origins hold Python code."""
    if not all(origin.source for origin in origins):
        return "pass the same problems again in the same order, as mgp.resume_training(folder, problems)"
    words = ["mgp", "resume", str(folder)]
    for file in dict.fromkeys(_file_of(origin.source or "") for origin in origins):
        words += ["--problem", file]
    return f"continue it with `{shlex.join(words)}`"
