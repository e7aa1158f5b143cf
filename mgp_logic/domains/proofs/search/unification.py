"""Formulas over implication and negation as runs of numbers, and the steps that unify them.

Invariants:
- A formula is known by where it starts in `Formulas.codes`, and is written in prefix order. The two codes
  before it hold its number of variables and its length.
- Variables count from 0 in order of appearance, so formulas that differ only in their names are equal runs.
- An implication's code also says how far on its consequent starts.
- A step that fails, or whose result would be longer than `longest`, returns `FAILED` and writes nothing.
- Kernels never grow the codes. Python calls `reserve` first.
"""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Layout, Longs, Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.terms.term import Term

Codes = Annotated[NDArray[np.int16], Layout(np.int16)]
NOT = -1
FIRST_ATOM = -2  # fixed atoms count down from here
IMPLIES = -8192  # less the distance to the consequent
HEADER = 2
FAILED = -1
_FREE = -1


class Formulas(Struct):
    codes: Codes
    used: int
    longest: int
    detachments: int
    # A place is twice a position, plus 0 or 1 for which of two formulas its variables belong to.
    bindings: Longs
    marks: Longs
    mark: int
    stack: Longs

    def __init__(self, longest: int):
        self.longest = longest
        self.codes = np.zeros(1024, np.int16)
        self.bindings = np.zeros(2 * longest + 2, np.int64)
        self.marks = np.zeros(2 * longest + 2, np.int64)
        self.stack = np.zeros(40 * longest, np.int64)

    def reserve(self, formulas: int) -> None:
        """Make sure that this many more formulas fit."""
        needed = self.used + formulas * (self.longest + HEADER)
        if needed > len(self.codes):
            codes = np.empty(needed * 3 // 2, np.int16)
            codes[: self.used] = self.codes[: self.used]
            self.codes = codes

    def add(self, formula: Term, atoms: Mapping[str, int]) -> int:
        """Copy a formula in. Leaves in `atoms` are the fixed atoms of those numbers, and others variables."""
        variables: dict[str, int] = {}
        codes, pending = [], [formula]
        while pending:
            term = pending.pop()
            if term.children:
                codes.append(NOT if term.name == "not" else IMPLIES - 1 - term.children[0].size)
                pending.extend(reversed(term.children))
            elif term.name in atoms:
                codes.append(FIRST_ATOM - atoms[term.name])
            else:
                codes.append(variables.setdefault(term.name, len(variables)))
        self.reserve(1)
        start = self.used + HEADER
        self.used = start + len(codes)
        self.codes[start - HEADER : self.used] = [len(variables), len(codes), *codes]
        return start


@inlined
def code_at(formulas: Formulas, position: int) -> int:
    return int(formulas.codes[np.uint64(position)])


@inlined
def length_of(formulas: Formulas, formula: int) -> int:
    return code_at(formulas, formula - 1)


@inlined
def variables_in(formulas: Formulas, formula: int) -> int:
    return code_at(formulas, formula - 2)


@inlined
def consequent_of(formulas: Formulas, implication: int) -> int:
    return implication + IMPLIES - code_at(formulas, implication)


@inlined
def fits_another(formulas: Formulas) -> bool:
    """Whether the results of one more step fit."""
    return formulas.used + 2 * (formulas.longest + HEADER) <= len(formulas.codes)


@kernel
def hash_of(formulas: Formulas, formula: int) -> Word:
    digest = np.uint64(1)
    for position in range(formula, formula + length_of(formulas, formula)):
        digest = (digest + np.uint64(code_at(formulas, position) & 0xFFFF)) * np.uint64(0x9E3779B97F4A7C15)
        digest ^= digest >> np.uint64(29)
    return mix(digest)


@inlined
def _unbind(formulas: Formulas, first: int, second: int) -> None:
    for variable in range(2 * max(variables_in(formulas, first), variables_in(formulas, second))):
        formulas.bindings[variable] = _FREE


@inlined
def _resolve(formulas: Formulas, place: int) -> int:
    """Follow bindings to a connective, an atom or a free variable."""
    while True:
        code = code_at(formulas, place >> 1)
        if code < 0:
            return place
        bound = formulas.bindings[np.uint64(2 * code + (place & 1))]
        if bound == _FREE:
            return place
        place = bound


@inlined
def _occurs(formulas: Formulas, variable: int, place: int, top: int) -> bool:
    """Each bound variable is followed once, so sharing cannot make this exponential."""
    stack, base = formulas.stack, top
    formulas.mark += 1
    while True:
        position, side, open_places = place >> 1, place & 1, 1
        while open_places:
            code = code_at(formulas, position)
            position += 1
            open_places += (code <= IMPLIES) + (code <= IMPLIES or code == NOT) - 1
            if code >= 0:
                other = np.uint64(2 * code + side)
                if other == np.uint64(variable):
                    return True
                if formulas.bindings[other] != _FREE and formulas.marks[other] != formulas.mark:
                    formulas.marks[other] = formulas.mark
                    stack[top] = formulas.bindings[other]
                    top += 1
        if top == base:
            return False
        top -= 1
        place = stack[top]


@kernel
def _unify(formulas: Formulas, left: int, right: int) -> bool:
    """Gives up, as if they clashed, on formulas whose common instance is vastly longer than `longest`."""
    stack, top = formulas.stack, 0
    for _ in range(16 * formulas.longest):
        left, right = _resolve(formulas, left), _resolve(formulas, right)
        first, second = code_at(formulas, left >> 1), code_at(formulas, right >> 1)
        if first < 0 <= second:
            left, right, first, second = right, left, second, first
        if first >= 0:
            variable = 2 * first + (left & 1)
            if second < 0 and _occurs(formulas, variable, right, top):
                return False
            if second < 0 or variable != 2 * second + (right & 1):
                formulas.bindings[variable] = right
        elif first <= IMPLIES and second <= IMPLIES:
            stack[top], stack[top + 1] = left + 2 * (IMPLIES - first), right + 2 * (IMPLIES - second)
            left, right, top = left + 2, right + 2, top + 2
            continue
        elif first != second:
            return False
        elif first == NOT:
            left, right = left + 2, right + 2
            continue
        if top == 0:
            return True
        top -= 2
        left, right = stack[top], stack[top + 1]
    return False


@kernel
def _write(formulas: Formulas, place: int, consequent: int) -> int:
    """Append the instance at a place or, given a second place, the implication between the two."""
    codes, stack, top, variables = formulas.codes, formulas.stack, 0, 0
    start = end = formulas.used + HEADER
    if consequent != _FREE:
        stack[0], stack[1], top, end = consequent, start, 2, start + 1
    # A mark at or above `named` is a variable's number in the result.
    named = formulas.mark + 1
    formulas.mark += formulas.longest + 1
    while end - start < formulas.longest:
        place = _resolve(formulas, place)
        code = code_at(formulas, place >> 1)
        if code <= IMPLIES:
            stack[top], stack[top + 1] = place + 2 * (IMPLIES - code), end
            top += 2
        elif code >= 0:
            variable = np.uint64(2 * code + (place & 1))
            if formulas.marks[variable] < named:
                formulas.marks[variable] = named + variables
                variables += 1
            code = formulas.marks[variable] - named
        codes[np.uint64(end)] = code
        end += 1
        if code <= IMPLIES or code == NOT:
            place += 2
        elif top:
            top -= 2
            place = stack[top]
            codes[stack[top + 1]] = IMPLIES - (end - stack[top + 1])
        else:
            codes[start - 2], codes[start - 1] = variables, end - start
            formulas.used = end
            return start
    return FAILED


@kernel
def detach(formulas: Formulas, major: int, minor: int) -> int:
    """Condensed detachment: the most general conclusion that Modus Ponens draws from two theorems."""
    formulas.detachments += 1
    if code_at(formulas, major) >= 0:
        return major
    _unbind(formulas, major, minor)
    if code_at(formulas, major) > IMPLIES or not _unify(formulas, 2 * major + 2, 2 * minor + 1):
        return FAILED
    return _write(formulas, 2 * consequent_of(formulas, major), _FREE)


@kernel
def minor_needed(formulas: Formulas, goal: int, major: int) -> int:
    """What Modus Ponens needs, beside this major premise, to reach an instance of the goal."""
    formulas.detachments += 1
    _unbind(formulas, major, goal)
    if code_at(formulas, major) > IMPLIES:
        return FAILED
    if not _unify(formulas, 2 * consequent_of(formulas, major), 2 * goal + 1):
        return FAILED
    return _write(formulas, 2 * major + 2, _FREE)


@kernel
def major_needed(formulas: Formulas, goal: int, minor: int) -> int:
    """What Modus Ponens needs, beside this minor premise, to reach an instance of the goal."""
    formulas.detachments += 1
    _unbind(formulas, minor, goal)
    return _write(formulas, 2 * minor, 2 * goal + 1)


@kernel
def both_needed(formulas: Formulas, goal: int, major: int) -> tuple[int, int]:
    """The instances of A and B from which a theorem A -> (B -> C) reaches an instance of the goal."""
    formulas.detachments += 1
    if code_at(formulas, major) > IMPLIES or code_at(formulas, consequent_of(formulas, major)) > IMPLIES:
        return FAILED, FAILED
    rest = consequent_of(formulas, major)
    _unbind(formulas, major, goal)
    if not _unify(formulas, 2 * consequent_of(formulas, rest), 2 * goal + 1):
        return FAILED, FAILED
    return _write(formulas, 2 * major + 2, _FREE), _write(formulas, 2 * rest + 2, _FREE)


@kernel
def antecedent_of(formulas: Formulas, implication: int) -> int:
    _unbind(formulas, implication, implication)
    return _write(formulas, 2 * implication + 2, _FREE)


@kernel
def unifiable(formulas: Formulas, first: int, second: int) -> bool:
    _unbind(formulas, first, second)
    return _unify(formulas, 2 * first, 2 * second + 1)
