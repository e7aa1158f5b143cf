"""An operator in plain words, put together from those of its primitives."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from mgp_logic.logic.holes import TEMPLATE_SYMBOLS
from mgp_logic.operators.vocabulary import Traits
from mgp_logic.terms.term import Symbol, Term

# Past this many nodes, the words are harder to follow than the operator's own text.
LARGEST_WORDED = 40
_HOLES = {
    "tree": "any subtree",
    "leaf": "any leaf",
    "unused": "a leaf that parent 1 lacks",
    "part": "a random subtree of parent 2",
    "mate": "all of parent 2",
    "fresh": "a random new subtree",
    "any_function": "a random function",
}


class _Wording(NamedTuple):
    """The node at which an operator starts, and what it does from there."""

    start: str
    steps: tuple[str, ...] = ()

    @property
    def clause(self) -> str:
        return ", then ".join((f"take {self.start}", *_without_repeats(self.steps)))

    @property
    def noun(self) -> str:
        if self.steps:
            return f"the result of ({self.clause})"
        return self.start


def in_words(operator: Term, traits: Mapping[Symbol, Traits]) -> str:
    """A sentence such as "Take a random node of parent 2, then replace it with a random node of parent 1.\""""
    if operator.size > LARGEST_WORDED:
        grafts = operator.fold(lambda part, below: sum(below) + (len(below) > 1))
        return f"A long operator of {operator.size:,} steps, {grafts:,} of which combine trees."

    def word(part: Term, below: list[_Wording]) -> _Wording:
        words, uses = traits.get(part.symbol, Traits())
        words = words or _by_name(part)
        for place in (place for place, use in enumerate(uses) if use == "quoted"):
            below[place] = _Wording(str(part.children[place]))
        subjects = [each for place, each in enumerate(below) if f"{{{place}}}" not in words]
        if subjects:
            return _Wording(subjects[0].start, (*subjects[0].steps, _filled(words, below)))
        if len(below) == 1 and below[0].steps:
            return _Wording(below[0].start, (*below[0].steps, f"go to {words.replace('{0}', 'that node')}"))
        return _Wording(_filled(words, below))

    wording = operator.fold(word)
    if not operator.children and operator.name in ("rand1", "rand2", "bott1", "bott2"):
        return f"Copy parent {operator.name[-1]}."
    used = dict.fromkeys(part.name for part in operator.subterms() if part.symbol in TEMPLATE_SYMBOLS)
    stems = {name: name.rstrip("0123456789") for name in used}
    glosses = [f"{name} is {_HOLES[stem]}" for name, stem in stems.items() if stem in _HOLES]
    sentence = f"T{wording.clause[1:]}."
    if glosses:
        sentence += f" Here {', '.join(glosses)}."
    return sentence


def _without_repeats(steps: tuple[str, ...]) -> Iterator[str]:
    """A stretch of steps that comes several times in a row is said once."""
    while steps:
        length = 1
        times = 1
        for tried in range(1, len(steps) // 2 + 1):
            count = 1
            while steps[count * tried : (count + 1) * tried] == steps[:tried]:
                count += 1
            if count > 1 and count * tried > times * length:
                length = tried
                times = count
        if times == 1:
            yield steps[0]
        else:
            yield f"{times} times ({', then '.join(steps[:length])})"
        steps = steps[length * times :]


def _filled(words: str, arguments: list[_Wording]) -> str:
    for place, each in enumerate(arguments):
        words = words.replace(f"{{{place}}}", each.noun)
    return words


def _by_name(part: Term) -> str:
    """For a primitive that has no words of its own."""
    if not part.children:
        return f"what {part} gives"
    others = "".join(f" and {{{place}}}" for place in range(1, len(part.children)))
    return f"apply {part.name} to it{others}"
