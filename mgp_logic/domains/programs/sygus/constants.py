"""The constants that are worth trying, where a grammar allows any."""

import difflib
import re
from collections import Counter

from mgp_logic.domains.programs.sygus.specification import Specification
from mgp_logic.domains.programs.sygus.theory import BOOL, INT, STRING, Literal, Sort, Value

MOST_CONSTANTS = 16
# Texts are compared within so many examples, and so many characters of each.
_EXAMPLES = 40
_CHARACTERS = 300


def likely_constants(sort: Sort, specification: Specification) -> list[Literal]:
    """Some small ones, and then those of the constraints or of the examples' texts."""
    values: list[Value]
    if sort == BOOL:
        values = [False, True]
    elif sort == STRING:
        values = ["", *_pieces_of_examples(specification)]
    elif sort == INT:
        values = [0, 1, -1, 2]
    else:
        values = [0, 1, 2**sort.width - 1, 2 ** (sort.width - 1), sort.width - 1]
    values += [each.value for each in specification.literals if each.sort == sort]
    return [Literal(sort, value) for value in dict.fromkeys(values)][:MOST_CONSTANTS]


def _pieces_of_examples(specification: Specification) -> list[str]:
    """What results have that their inputs lack, the marks between words, and the words that results drop."""
    counts: Counter[str] = Counter()
    examples = [each for each in specification.examples or () if each and each[-1]][:_EXAMPLES]
    for *arguments, result, _ in (each for each in examples if len(each) > 1):
        texts = [each[:_CHARACTERS] for each in arguments if isinstance(each, str)]
        outcome = ""
        if isinstance(result, str):
            outcome = result[:_CHARACTERS]
        counts.update(dict.fromkeys(_added(outcome, texts), 3.0))
        counts.update(dict.fromkeys(re.findall(r"[\W_]", "".join([*texts, outcome])), 2.0))
        counts.update(dict.fromkeys(_shared_marks(outcome), 1.5))
    counts.update(dict.fromkeys(_recurring_words(examples), float(len(examples))))
    return [piece for piece, _ in counts.most_common()]


def _shared_marks(text: str) -> list[str]:
    return re.findall(r"[\W_]{2,}", text)


def _added(result: str, texts: list[str]) -> list[str]:
    """The runs of the result that are left without the longer parts of the inputs."""
    is_copied = [False] * len(result)
    for text in texts:
        for word in re.finditer(r"[^\W_]+", result):
            match = difflib.SequenceMatcher(None, word[0].lower(), text.lower(), False).find_longest_match()
            if match.size == len(word[0]) or match.size > 2:
                start = word.start() + match.a
                is_copied[start : start + match.size] = [True] * match.size
    marked = "".join("\0" if copied else each for each, copied in zip(result, is_copied, strict=True))
    return [piece for piece in marked.split("\0") if piece]


def _recurring_words(examples: list[tuple[Value, ...]]) -> list[str]:
    counts: Counter[str] = Counter()
    for example in examples:
        text = " ".join(each[:_CHARACTERS] for each in example[:-1] if isinstance(each, str))
        counts.update(dict.fromkeys(re.findall(r"[^\W\d_]{2,}", text), 1))
    return [word for word, count in counts.items() if count > 1 and 2 * count >= len(examples)]
