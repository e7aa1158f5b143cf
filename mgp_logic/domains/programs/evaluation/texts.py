"""Strings in kernels. A string is one number, which holds its start among the characters and its length.

Parts of a string share its characters, so only joining and replacing copy any. The empty string is 0.
"""

from collections.abc import Iterable

import numpy as np

from mgp_logic.compiled.arrays import Ints, Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.sygus.theory import MAX_INTEGER

_LENGTH_BITS = 24
# What an operation gives in place of a string or a number that is past the bounds.
PAST_BOUNDS = -MAX_INTEGER - 1
# A string of one character that no task is likely to ask for.
ODD_TEXT = 1
_ZERO = ord("0")
_SPACE = ord(" ")


class Texts(Struct):
    characters: Ints
    used: int
    kept: int  # so many characters belong to inputs and literals, and are never dropped
    longest: int  # the bound on a string's length
    is_full: bool  # some string found no room
    # The characters that have another case, in ascending order, and then each one's upper and lower case.
    cased: Ints
    upper: Ints
    lower: Ints

    def __init__(self, given: Iterable[str], longest: int, room: int):
        """`room` is for the characters of computed strings. `places` then has the number of each given one."""
        self.places = {"": 0}
        start = 1
        for text in given:
            if text not in self.places:
                self.places[text] = start << _LENGTH_BITS | len(text)
                start += len(text)
        whole = "\0" + "".join(self.places)
        self.characters = np.empty(start + room, np.int32)
        self.characters[:start] = np.frombuffer(whole.encode("utf-32-le", "surrogatepass"), "<i4")
        self.used = start
        self.kept = start
        self.longest = longest
        letters = set(whole)
        for _ in range(3):
            letters |= {changed(each) for each in letters for changed in (_upper, _lower)}
        cased = sorted(each for each in letters if _upper(each) != _lower(each))
        self.cased, self.upper, self.lower = (
            np.array([ord(changed(each)) for each in cased], np.int32) for changed in (str, _upper, _lower)
        )

    def read(self, text: int) -> str:
        start, length = divmod(text, 1 << _LENGTH_BITS)
        return (
            self.characters[start : start + length]
            .astype("<i4")
            .tobytes()
            .decode("utf-32-le", "surrogatepass")
        )


def _upper(character: str) -> str:
    if len(character.upper()) == 1:
        return character.upper()
    return character


def _lower(character: str) -> str:
    if len(character.lower()) == 1:
        return character.lower()
    return character


@inlined
def length_of(text: int) -> int:
    return text & ((1 << _LENGTH_BITS) - 1)


@inlined
def character_at(texts: Texts, text: int, place: int) -> int:
    return int(texts.characters[np.uint64((text >> _LENGTH_BITS) + place)])


@inlined
def part_of(text: int, start: int, count: int) -> int:
    """As `str.substr`."""
    if start < 0 or start >= length_of(text) or count <= 0:
        return 0
    return ((text >> _LENGTH_BITS) + start) << _LENGTH_BITS | min(count, length_of(text) - start)


@inlined
def shared_length(texts: Texts, text: int, start: int, other: int) -> int:
    """How many characters of the other string stand in the text from `start` on."""
    most = min(length_of(text) - start, length_of(other))
    count = 0
    while count < most and character_at(texts, text, start + count) == character_at(texts, other, count):
        count += 1
    return count


@inlined
def stands_at(texts: Texts, text: int, start: int, part: int) -> bool:
    return start >= 0 and shared_length(texts, text, start, part) == length_of(part)


@inlined
def are_same(texts: Texts, text: int, other: int) -> bool:
    return length_of(text) == length_of(other) and (text == other or stands_at(texts, text, 0, other))


@subroutine
def index_of(texts: Texts, text: int, part: int, start: int) -> int:
    if start < 0 or start > length_of(text):
        return -1
    if not length_of(part):
        return start
    first = character_at(texts, part, 0)
    for place in range(start, length_of(text) - length_of(part) + 1):
        if character_at(texts, text, place) == first and stands_at(texts, text, place, part):
            return place
    return -1


@subroutine
def last_index_of(texts: Texts, text: int, part: int) -> int:
    for place in range(length_of(text) - length_of(part), -1, -1):
        if stands_at(texts, text, place, part):
            return place
    return -1


@subroutine
def comes_before(texts: Texts, text: int, other: int) -> bool:
    shared = shared_length(texts, text, 0, other)
    if shared == min(length_of(text), length_of(other)):
        return length_of(text) < length_of(other)
    return character_at(texts, text, shared) < character_at(texts, other, shared)


@inlined
def _new_text(texts: Texts, length: int) -> int:
    """A string whose characters have yet to be written."""
    if length > texts.longest:
        return PAST_BOUNDS
    if texts.used + length > len(texts.characters):
        texts.is_full = True
        return PAST_BOUNDS
    text = texts.used << _LENGTH_BITS | length
    texts.used += length
    return text if length else 0


@inlined
def _write(texts: Texts, text: int, place: int, character: int) -> None:
    texts.characters[np.uint64((text >> _LENGTH_BITS) + place)] = character


@inlined
def _copy(texts: Texts, text: int, start: int, part: int) -> int:
    """Write the part into the text, and return where it ends."""
    place = 0
    while place < length_of(part):
        _write(texts, text, start + place, character_at(texts, part, place))
        place += 1
    return start + place


@subroutine
def joined(texts: Texts, first: int, second: int) -> int:
    if not length_of(first) or not length_of(second):
        return first if length_of(first) else second
    text = _new_text(texts, length_of(first) + length_of(second))
    if text != PAST_BOUNDS:
        _copy(texts, text, _copy(texts, text, 0, first), second)
    return text


@subroutine
def replaced(texts: Texts, text: int, old: int, new: int, most: int) -> int:
    """With up to `most` occurrences replaced. `old` is not empty, unless `most` is 1."""
    count = 0
    found = index_of(texts, text, old, 0)
    first = found
    while found >= 0:
        count += 1
        if count < most:
            found = index_of(texts, text, old, found + length_of(old))
        else:
            found = -1
    if not count:
        return text
    result = _new_text(texts, length_of(text) + count * (length_of(new) - length_of(old)))
    if result == PAST_BOUNDS:
        return result
    read = 0
    written = 0
    for number in range(count):
        if number:
            found = index_of(texts, text, old, read)
        else:
            found = first
        written = _copy(texts, result, written, part_of(text, read, found - read))
        written = _copy(texts, result, written, new)
        read = found + length_of(old)
    _copy(texts, result, written, part_of(text, read, length_of(text)))
    return result


@subroutine
def to_number(texts: Texts, text: int) -> int:
    number = 0
    is_past = False
    for place in range(length_of(text)):
        digit = character_at(texts, text, place) - _ZERO
        if not 0 <= digit <= 9:
            return -1
        is_past |= number > (MAX_INTEGER - digit) // 10
        if not is_past:
            number = 10 * number + digit
    if is_past:
        return PAST_BOUNDS
    if length_of(text):
        return number
    return -1


@subroutine
def from_number(texts: Texts, number: int) -> int:
    if number < 0:
        return 0
    length = 1
    rest = number // 10
    while rest:
        length += 1
        rest //= 10
    text = _new_text(texts, length)
    if text != PAST_BOUNDS:
        for place in range(length - 1, -1, -1):
            _write(texts, text, place, _ZERO + number % 10)
            number //= 10
    return text


@subroutine
def of_character(texts: Texts, character: int) -> int:
    text = _new_text(texts, 1)
    if text != PAST_BOUNDS:
        _write(texts, text, 0, character)
    return text


@subroutine
def trimmed(texts: Texts, text: int) -> int:
    start = 0
    end = length_of(text)
    while start < end and character_at(texts, text, start) == _SPACE:
        start += 1
    while start < end and character_at(texts, text, end - 1) == _SPACE:
        end -= 1
    return part_of(text, start, end - start)


@subroutine
def digits_of(texts: Texts, text: int) -> int:
    result = _new_text(texts, length_of(text))
    if result == PAST_BOUNDS:
        return result
    count = 0
    for place in range(length_of(text)):
        character = character_at(texts, text, place)
        _write(texts, result, count, character)
        count += 0 <= character - _ZERO <= 9
    return part_of(result, 0, count)


@subroutine
def in_case(texts: Texts, text: int, others: Ints) -> int:
    """`others` is `texts.upper` or `texts.lower`."""
    result = _new_text(texts, length_of(text))
    if result == PAST_BOUNDS:
        return result
    for place in range(length_of(text)):
        character = character_at(texts, text, place)
        found = np.searchsorted(texts.cased, character)
        if found < len(others) and texts.cased[found] == character:
            character = others[found]
        _write(texts, result, place, character)
    return result


@inlined
def hash_of(texts: Texts, text: int) -> Word:
    """It depends on the characters alone."""
    digest = np.uint64(length_of(text))
    for place in range(length_of(text)):
        digest = (digest ^ np.uint64(character_at(texts, text, place))) * np.uint64(0x9E3779B97F4A7C15)
    return mix(digest)
