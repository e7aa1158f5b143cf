"""From the text of a proof, plain or compressed, to its steps.

A step is the number of a statement, `SAVE` after a step that is used again, `MISSING` for a question mark, or
`FIRST_SAVED - N` for the Nth step that was saved.
"""

import numpy as np

from mgp_logic.compiled.arrays import Bytes, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.proofs.databases.database import Database
from mgp_logic.errors import InputError

SAVE = -1
MISSING = -2
FIRST_SAVED = -3
# A compressed number ends in one of the 20 letters from A, after any number of the 5 from U.
LAST_DIGITS = 20
LEADING_DIGITS = 5
LETTER_A, LETTER_U, LETTER_Z, _QUESTION_MARK = b"AUZ?"
_UNREADABLE = -1


def steps_of(database: Database, theorem: int, text: str) -> Ints:
    words = text.split()
    if words[:1] != ["("]:
        return _plain_steps(database, words)
    if ")" not in words:
        raise InputError("its list of labels is not closed; put ) and a space after the last")
    end = words.index(")")
    labels = [*database.statements[theorem].hypotheses, *_numbers_of(database, words[1:end])]
    letters = np.frombuffer(bytearray("".join(words[end + 1 :]).encode()), np.uint8)
    steps = np.empty(len(letters), np.int32)
    count = _decode(letters, np.array(labels, np.int32), steps)
    if count == _UNREADABLE:
        raise InputError("its letters are no compressed proof for its list of labels; paste it again")
    return steps[:count]


def _numbers_of(database: Database, labels: list[str]) -> list[int]:
    try:
        return [database.numbers[label] for label in labels]
    except KeyError as error:
        raise InputError(f"it uses {error.args[0][:40]}, which is no statement's label") from None


def _plain_steps(database: Database, words: list[str]) -> Ints:
    steps = []
    for word in words:
        if word == "?":
            steps.append(MISSING)
        elif word not in database.numbers and (":" in word or "=" in word):
            raise InputError("it is in the packed or explicit form; save it in the normal or compressed one")
        else:
            steps += _numbers_of(database, [word])
    return np.array(steps, np.int32)


@kernel
def _decode(letters: Bytes, labels: Ints, steps: Ints) -> int:
    count = 0
    saved = 0
    number = 0
    for letter in letters:
        if LETTER_U <= letter < LETTER_Z and number < len(letters) + len(labels):
            number = number * LEADING_DIGITS + letter - LETTER_U + 1
            continue
        if LETTER_A <= letter < LETTER_U:
            number = number * LAST_DIGITS + letter - LETTER_A
            if number < len(labels):
                steps[count] = labels[number]
            elif number < len(labels) + saved:
                steps[count] = FIRST_SAVED - (number - len(labels))
            else:
                return _UNREADABLE
        elif letter == LETTER_Z and not number and count and steps[count - 1] != SAVE:
            steps[count] = SAVE
            saved += 1
        elif letter == _QUESTION_MARK and not number:
            steps[count] = MISSING
        else:
            return _UNREADABLE
        number = 0
        count += 1
    if number:
        return _UNREADABLE
    return count
