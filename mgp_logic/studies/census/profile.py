"""What a language favours, before anything runs."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.languages.analysis import expected_counts, probabilities, tree_counts, undrawn
from mgp_logic.languages.bias import is_bias
from mgp_logic.languages.display import Parts, as_html, as_text, table
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.templates import for_target
from mgp_logic.operators.vocabulary import Vocabulary, only_in_templates
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.analysis.estimates import Estimate, share_of
from mgp_logic.studies.census.trials import KINDS, Sample, check_operators, problem_for, settings_for
from mgp_logic.terms.term import Symbol

DEFAULT_DEPTH = 5
MAX_DEPTH = 1000
MAX_TRIED_SIZE = 1000
TRIED_OPERATORS = 1000
TRIED_FORMULAS = 2000


@dataclass(frozen=True, repr=False)
class Profile:
    """What a language favours. Printing it gives tables.

    Attributes:
        language: The language.
        problem: The name of the problem on which its operators were tried.
        method: How trees were drawn, for the sizes, frequencies, kinds and samples.
        depth: The depth to which they were drawn.
        seed: The seed of those draws.
        expected_counts: How often each primitive occurs in one tree, on average.
        tree_counts: The number of different trees of each depth, from 0.
        kinds: The share of each kind of operator, with its 95% interval.
        untried: Why `kinds` is empty, if it is.
        unknown_primitives: What is wrong with each primitive that cannot act on the problem.
        samples: The texts of some drawn trees.
    """

    language: Language
    problem: str
    method: str
    depth: int
    seed: int
    expected_counts: Mapping[str, float]
    tree_counts: Sequence[int]
    kinds: Mapping[str, Estimate]
    untried: str | None
    unknown_primitives: Mapping[str, str]
    samples: Sequence[str]

    @property
    def expected_size(self) -> float:
        """The mean number of nodes in a drawn tree."""
        return sum(self.expected_counts.values())

    @property
    def frequencies(self) -> dict[str, float]:
        """Each primitive's share of all the nodes in many trees."""
        size = self.expected_size
        return {name: count / size for name, count in self.expected_counts.items()}

    @property
    def probabilities(self) -> dict[str, float]:
        """Each production's chance within its sort, where depth is no constraint."""
        rows = zip(self.language.productions, probabilities(self.language), strict=True)
        return {f"{each.sort}: {each}": chance for each, chance in rows}

    @property
    def never_drawn(self) -> list[str]:
        """The productions that weights of 0 cut off."""
        return [f"{each.sort}: {each}" for each in undrawn(self.language)]

    def beside(self, *others: "Profile") -> "ProfileComparison":
        """This profile and others, to print side by side."""
        return ProfileComparison((self, *others))

    def to_data(self) -> dict[str, Any]:
        """What `mgp grammar --json` prints."""
        return {
            "grammar": self.language.name,
            "problem": self.problem,
            "method": self.method,
            "depth": self.depth,
            "seed": self.seed,
            "sorts": self.language.sorts,
            "probabilities": self.probabilities,
            "tree_counts": self.tree_counts,
            "expected_size": self.expected_size,
            "expected_counts": self.expected_counts,
            "frequencies": self.frequencies,
            "kinds": {kind: share._asdict() for kind, share in self.kinds.items()},
            "untried": self.untried,
            "unknown_primitives": self.unknown_primitives,
            "unreachable_rules": self.language.unreachable_rules,
            "never_drawn": self.never_drawn,
            "samples": self.samples,
        }

    def __str__(self) -> str:
        return str(self.beside())

    def _repr_html_(self) -> str:
        return self.beside()._repr_html_()

    def __repr__(self) -> str:
        return f"<Profile of {self.language.name}: expected size {self.expected_size:.3g}>"


@dataclass(frozen=True)
class ProfileComparison:
    """Profiles side by side, a column each."""

    profiles: Sequence[Profile]

    def _side_by_side(self, heading: str, columns: Iterable[Mapping[Any, Any]]) -> Any:
        names = [profile.language.name for profile in self.profiles]
        if len({heading, *names}) <= len(names):
            names = [f"{name} ({number})" for number, name in enumerate(names, 1)]
        named = dict(zip(names, columns, strict=True))
        keys = dict.fromkeys(key for column in named.values() for key in column)
        return table([{heading: key} | {name: named[name].get(key, "") for name in names} for key in keys])

    def _parts(self) -> Parts:
        profiles = self.profiles
        draws = " and ".join(dict.fromkeys(f"{each.method} to depth {each.depth}" for each in profiles))
        parts = [
            "The probability of each production, within its sort:",
            self._side_by_side("production", (each.probabilities for each in profiles)),
            "The number of different trees:",
            self._side_by_side("depth", (dict(enumerate(map(_count, p.tree_counts))) for p in profiles)),
            f"The expected size, and each primitive's share of the nodes (method: {draws}):",
            self._side_by_side("primitive", ({"(size)": p.expected_size} | p.frequencies for p in profiles)),
        ]
        shown = [kind for kind in KINDS if any(p.kinds and p.kinds[kind].value for p in profiles)]
        if shown:
            columns = ({kind: str(p.kinds[kind]) for kind in shown if p.kinds} for p in profiles)
            parts.append(
                f"What {TRIED_OPERATORS:,} such operators do in effect (shares, with 95% intervals):"
            )
            parts.append(self._side_by_side("kind", columns))
        for each in profiles:
            name = each.language.name
            notes = [f"{name}: {fault}" for fault in each.unknown_primitives.values()]
            notes += [f"{name}: start does not reach the rule {r!r}" for r in each.language.unreachable_rules]
            if each.never_drawn:
                notes.append(f"{name}: never drawn: {', '.join(each.never_drawn[:20])}")
            if each.untried:
                notes.append(f"{name} was not tried as operators on {each.problem}: {each.untried}")
            if notes:
                parts.append("\n".join(notes))
            if each.samples:
                parts.append("\n  ".join([f"Samples of {name}:", *each.samples]))
        return parts

    def __str__(self) -> str:
        return as_text(self._parts())

    def _repr_html_(self) -> str:
        return as_html(self._parts())


def _count(count: int) -> str:
    if count < 10**12:
        return f"{count:,}"
    return f"{count:.3e}"


def profile_grammar(
    grammar: AnyPath | Language,
    problem: Problem | AnyPath | None = None,
    *,
    rules: AnyPath | Rules | Sequence[AnyPath | Rules] | None = None,
    depth: int | None = None,
    method: str | None = None,
    samples: int = 5,
    seed: int = 0,
) -> Profile:
    """A language's probabilities, sizes and faults, and what its operators do to a problem's formulas.

    Args:
        grammar: The language to describe.
        problem: The problem on whose formulas its operators are tried, as in `census`.
        rules: Rule files that define primitives of the language.
        depth: Draw full trees of this depth. Without it, trees are grown to at most depth 5.
        method: `full` or `grow`, to overrule what `depth` implies.
        samples: How many trees to show.
        seed: The same seed gives the same samples and shares.

    Returns:
        The profile. Unknown primitives are listed in it, and are no error.

    Raises:
        InputError: If the grammar cannot be read, or no tree can be drawn from it.

    >>> round(profile_grammar("edmonds", depth=6).expected_size, 2)
    12.92
    """
    language = Language.load(grammar)
    known = Rules.load(rules)
    if not method:
        method = "grow" if depth is None else "full"
    if depth is None:
        depth = DEFAULT_DEPTH
    if not isinstance(depth, int) or not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth is {depth!r}; give a whole number from 0 to {MAX_DEPTH:,}")
    problem = problem_for(language, known, problem)
    language = for_target(language, problem.language)
    counts = expected_counts(language, method, depth)
    drawn = [
        language.format(term) for term in language.sample(samples, seed=seed, method=method, depth=depth)
    ]
    kinds: dict[str, Estimate] = {}
    faults: dict[str, str] = {}
    untried = None
    try:
        if is_bias(language):
            raise InputError("it is a bias")
        if language.scopes:
            raise InputError("it binds variables, as only programs do")
        check_operators(language)
        faults = _misused(language, Vocabulary(known), problem.language)
        if faults:
            raise InputError("it has unknown primitives")
        if sum(counts.values()) > MAX_TRIED_SIZE:
            raise InputError(f"its expected size is past {MAX_TRIED_SIZE:,}")
        kinds = _sample_kinds(language, known, problem, method, depth, seed)
    except InputError as error:
        untried = str(error)
    return Profile(
        language,
        problem.name,
        method,
        depth,
        seed,
        counts,
        tree_counts(language, depth),
        kinds,
        untried,
        faults,
        drawn,
    )


def _misused(language: Language, vocabulary: Vocabulary, target: Language) -> dict[str, str]:
    known = {*target.symbols, *only_in_templates(language.symbols, target)}
    known |= {Symbol(*each) for each in vocabulary.arities().items()}
    arities = {symbol.name: symbol.arity for symbol in sorted(known)}
    faults = {}
    for name, arity, valued in language.symbols:
        if valued or name not in arities:
            faults[name] = unknown("primitive", name, arities)
        elif Symbol(name, arity) not in known:
            faults[name] = f"the primitive {name!r} takes {arities[name]} arguments, not {arity}"
    return faults


def _sample_kinds(
    language: Language, rules: Rules, problem: Problem, method: str, depth: int, seed: int
) -> dict[str, Estimate]:
    settings = settings_for(problem, operators=TRIED_OPERATORS, depth=depth, method=method)
    settings = settings.replace(formulas=min(settings.formulas, TRIED_FORMULAS))
    kinds = Sample(language, rules, problem, settings, seed).observe_operators().kinds
    return {kind: share_of(kinds.count(kind), len(kinds)) for kind in KINDS}
