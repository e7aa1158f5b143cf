"""What is learned from solutions without any run: a syntax bias, and a library of templates."""

import functools
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from mgp_logic.compiled.random import Stream
from mgp_logic.logic.holes import ANY_FUNCTION, HOLES, REWRITE, TEMPLATE_SYMBOLS, Kind
from mgp_logic.operators.templates import renamed
from mgp_logic.studies.training.bias import bias_text
from mgp_logic.studies.training.compression import Corpus, Match, most_compressing
from mgp_logic.studies.training.labels import PRIVATE, Labels, Solution
from mgp_logic.studies.training.method import Method, Variator
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.terms.term import Term

WHOLE = Term("tree1")
_EITHER = "either"
_LEAF_HOLES = [name for name in HOLES if HOLES[name] == Kind.LEAF]
_TREE_HOLES = ["fresh1", "fresh2", "part1", "part2"]


class LibraryEntry(NamedTuple):
    """A template of the library, and the problems in whose solutions it occurs."""

    template: Term
    sources: tuple[int, ...]


class Lessons(NamedTuple):
    bias: str | None = None  # the text of its grammar
    library: tuple[LibraryEntry, ...] = ()


class Learner:
    def __init__(
        self, method: Method, labels: Labels, plan: TrainingPlan, solutions: Sequence[Solution], room: int
    ):
        """`room` is the most templates that its library may have."""
        self.room = room
        self.method = method
        self.labels = labels
        self.plan = plan
        self.solutions = _without_bloated(solutions, method.solutions.max_size, plan.bloat)
        self.trees = [labels.relabelled(each) for each in self.solutions]
        self.language = labels.template_language(method.templates.grammar, self.trees)

    @functools.cached_property
    def _abstractions(self) -> Counter[Term]:
        """Operators with templates that were cut from the solutions, and how often each was."""
        spec = self.method.templates
        stream = Stream(self.plan.seed, "abstraction")
        variation = Variator(self.method.abstraction, self.language, spec, stream)
        carriers = [Term(REWRITE.name, [Term("bott1"), WHOLE, tree]) for tree in self.trees]
        counts: Counter[Term] = Counter()
        for operator, count in Counter(variation.children(carriers, self.trees, spec.size)).items():
            opened = _without_private_leaves(operator)
            if opened and opened.symbol == REWRITE:
                counts[opened] += count
        return counts

    def promising_operators(self) -> dict[Term, float]:
        """An operator weighs more the more often it was cut, the larger its template, and the fewer its holes."""
        promise = {}
        for operator, count in self._abstractions.items():
            template = operator.children[2]
            holes = {part.name for part in template.subterms() if part.symbol in TEMPLATE_SYMBOLS}
            promise[operator] = count * template.size / (1 + len(holes)) ** 2
        return promise

    @functools.cached_property
    def lessons(self) -> Lessons:
        return self.extended((), self.room)

    def extended(self, known: Sequence[LibraryEntry], room: int) -> Lessons:
        """The lessons, with a library that starts with these templates."""
        if not self.solutions:
            return Lessons()
        corpus = Corpus(self.trees)
        library = []
        for entry in known:
            matches = corpus.matches(entry.template)
            corpus.adopt(matches)
            library.append(entry._replace(sources=self._sources(matches) or entry.sources))
        shapes = dict.fromkeys(self._shape(operator.children[2]) for operator in self._abstractions)
        chosen = most_compressing(corpus, filter(None, shapes), room - len(known), self.plan.node_price)
        for shape, matches in chosen.items():
            sources = self._sources(matches)
            library.append(LibraryEntry(self._with_kinds(shape, matches, sources[0]), sources))
        library.sort(key=lambda entry: -len(entry.sources))
        return Lessons(bias_text(self.labels, self.solutions, self.plan.smoothing), tuple(library))

    def _sources(self, matches: Sequence[Match]) -> tuple[int, ...]:
        return tuple(dict.fromkeys(self.solutions[match.solution].problem for match in matches))

    def _shape(self, template: Term) -> Term | None:
        """The template with holes that say nothing about their filling, or None if the library cannot have it."""
        if len(self.labels.shared_inputs) == 1:
            # If the problems share just one input, it becomes a hole, so that the template fits subtrees too.
            template = renamed(template, {self.labels.shared_inputs[0]: _EITHER})
        holes = _uses(template)
        if len(holes) > len(_LEAF_HOLES) or ANY_FUNCTION in holes or not template.children:
            return None
        return renamed(template, dict(zip(holes, _LEAF_HOLES, strict=False)))

    def _with_kinds(self, shape: Term, matches: Sequence[Match], problem: int) -> Term:
        """Each hole draws what most solutions have there. One of the template's own sort may take the subtree."""
        uses = _uses(shape)
        takes_trees = {}
        wrapping = []
        kinds = {}
        for hole in uses:
            fillings = [match.filling[hole] for match in matches]
            if len(set(fillings)) == 1 and str(fillings[0]) in self.labels.shared_inputs:
                kinds[hole] = fillings[0].name
            takes_trees[hole] = statistics.median_high(bool(each.children) for each in fillings)
            if self.labels.can_wrap(shape, hole, problem) and not all(map(self.labels.is_constant, fillings)):
                wrapping.append(hole)
        if wrapping:
            kinds[max(wrapping, key=lambda hole: (takes_trees[hole], uses[hole]))] = _EITHER
        leaf_holes = iter(_LEAF_HOLES)
        tree_holes = iter(_TREE_HOLES)
        for hole in uses:
            if hole not in kinds:
                kinds[hole] = next(tree_holes if takes_trees[hole] else leaf_holes)
        return renamed(shape, kinds)


def _without_bloated(solutions: Sequence[Solution], max_size: int, bloat: float) -> list[Solution]:
    """A solution of many times the usual size has mostly fitted its examples one by one."""
    limit = min(bloat * statistics.median([each.tree.size for each in solutions] or [0]), max_size)
    return [each for each in solutions if each.tree.size <= limit]


def _uses(template: Term) -> Counter[str]:
    """How often each hole occurs, from left to right."""
    holes: Counter[str] = Counter()
    pending = [template]
    while pending:
        part = pending.pop()
        pending += reversed(part.children)
        if part.symbol in TEMPLATE_SYMBOLS:
            holes[part.name] += 1
    return holes


def _without_private_leaves(operator: Term) -> Term | None:
    """Each becomes a hole, of the kind that the operator's other leaves have."""
    names = dict.fromkeys(part.name for part in operator.subterms())
    private = [name for name in names if name.startswith(PRIVATE)]
    if not private:
        return operator
    if "unused1" in names:
        kind = Kind.UNUSED
    else:
        kind = Kind.LEAF
    free = [name for name in HOLES if HOLES[name] == kind and name not in names]
    if len(private) > len(free):
        return None
    return renamed(operator, dict(zip(private, free, strict=False)))
