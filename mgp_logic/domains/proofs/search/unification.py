"""Formulas as runs of numbers, and the steps that unify them.

Invariants:
- A formula is known by where it starts in `Formulas.codes`, and is written in prefix order. The two codes
  before it hold its number of variables and its length.
- Variables count from 0 in order of appearance, so formulas that differ only in their names are equal runs.
- Any other code is negative. It holds a symbol's number, and the distance to the symbol's last operand: 0 for a
  leaf, 1 for a unary connective, and more for a binary one. Symbol 0 is the arrow of rules (see signature.py),
  then come the connectives and constants, and then the fixed atoms.
- A step that fails, or whose result would be longer than `longest`, returns `FAILED`.
- Kernels never grow the codes. Python calls `reserve` first.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Bytes, Ints, Longs, Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.domains.proofs.search.signature import YIELDS, binary, curried
from mgp_logic.terms.term import Symbol, Term

_DISTANCE_BITS = 12
MAX_LENGTH = (1 << _DISTANCE_BITS) - 1
MAX_SYMBOL = 2**15 - 1
HEADER = 2
FAILED = -1
# The most formulas that one step writes, with those that it needs on the way.
WRITES_PER_STEP = 3
_FREE = -1


class Formulas(Struct):
    codes: Ints
    used: int
    longest: int
    detachments: int
    arities: Bytes  # by symbol
    first_atom: int
    # Where the major premise of `mp` is just `A -> B`, the symbol of that connective. Otherwise 0.
    arrow: int
    # Where it is anything else, the formula of that rule. Otherwise 0.
    detachment: int
    # A place is twice a position, plus 0 or 1 for which of two formulas its variables belong to.
    bindings: Longs
    marks: Longs
    mark: int
    stack: Longs

    def __init__(self, longest: int, theory: Theory, connectives: Sequence[Symbol]):
        """`connectives` are those of every formula that will be added, once it is made binary."""
        self.longest = longest
        self.connectives = list(dict.fromkeys([YIELDS, *connectives]))
        self.numbers = {connective: number for number, connective in enumerate(self.connectives)}
        self.first_atom = len(self.connectives)
        self.arities = np.zeros(MAX_SYMBOL, np.uint8)
        self.arities[: self.first_atom] = [connective.arity for connective in self.connectives]
        self.codes = np.zeros(1024, np.int32)
        self.bindings = np.zeros(2 * longest + 2, np.int64)
        self.marks = np.zeros(2 * longest + 2, np.int64)
        self.stack = np.zeros(40 * longest, np.int64)
        if theory.arrow:
            self.arrow = self.numbers[Symbol(theory.arrow, 2)]
        elif "mp" in theory.rules:
            self.detachment = self.add(curried(theory.rules["mp"].inference), {})

    def reserve(self, formulas: int) -> None:
        """Make sure that this many more formulas fit."""
        needed = self.used + formulas * (self.longest + HEADER)
        if needed > len(self.codes):
            codes = np.empty(needed * 3 // 2, np.int32)
            codes[: self.used] = self.codes[: self.used]
            self.codes = codes

    def add(self, formula: Term, atoms: Mapping[str, int]) -> int:
        """Copy a formula in. Leaves in `atoms` are the fixed atoms of those numbers, and others variables."""
        variables: dict[str, int] = {}
        codes = []
        pending = [binary(formula)]
        while pending:
            term = pending.pop()
            pending.extend(reversed(term.children))
            if term.symbol in self.numbers:
                distance = 0
                if term.children:
                    distance = term.size - term.children[-1].size
                codes.append(~(self.numbers[term.symbol] << _DISTANCE_BITS | distance))
            elif term.name in atoms:
                codes.append(~(self.first_atom + atoms[term.name] << _DISTANCE_BITS))
            else:
                codes.append(variables.setdefault(term.name, len(variables)))
        self.reserve(1)
        start = self.used + HEADER
        self.used = start + len(codes)
        self.codes[start - HEADER : self.used] = [len(variables), len(codes), *codes]
        return start

    def term(self, formula: int, atoms: Sequence[str]) -> Term:
        """Copy a formula out, with `atoms` as the first fixed atoms' names and with unknowns for its variables."""
        stack: list[Term] = []
        for code in self.codes[formula : formula + self.codes[formula - 1]][::-1].tolist():
            atom = (~code >> _DISTANCE_BITS) - self.first_atom
            if code >= 0:
                stack.append(Term(f"?{code}"))
            elif atom >= 0:
                stack.append(Term(atoms[atom] if atom < len(atoms) else f"\0{atom}"))
            else:
                name, arity, _ = self.connectives[atom]
                stack.append(Term(name, [stack.pop() for _ in range(arity)]))
        return stack[0]


@inlined
def code_at(formulas: Formulas, position: int) -> int:
    return int(formulas.codes[np.uint64(position)])


@inlined
def symbol_in(code: int) -> int:
    """Negative for a variable."""
    return ~code >> _DISTANCE_BITS


@inlined
def distance_in(code: int) -> int:
    """0 for a variable, as for any leaf."""
    return ~code & MAX_LENGTH & code >> 63


@inlined
def length_of(formulas: Formulas, formula: int) -> int:
    return code_at(formulas, formula - 1)


@inlined
def variables_in(formulas: Formulas, formula: int) -> int:
    return code_at(formulas, formula - 2)


@inlined
def is_rule(formulas: Formulas, position: int) -> bool:
    """Whether it is a rule that still waits for premises, and so no theorem."""
    return symbol_in(code_at(formulas, position)) == 0


@inlined
def is_arrow(formulas: Formulas, position: int) -> bool:
    """Whether `mp` takes it apart as it stands, into an antecedent and a consequent."""
    symbol = symbol_in(code_at(formulas, position))
    return symbol == formulas.arrow or symbol == 0


@inlined
def consequent_of(formulas: Formulas, implication: int) -> int:
    return implication + distance_in(code_at(formulas, implication))


@inlined
def fits_another(formulas: Formulas) -> bool:
    """Whether the results of one more step fit."""
    return formulas.used + WRITES_PER_STEP * (formulas.longest + HEADER) <= len(formulas.codes)


@kernel
def hash_of(formulas: Formulas, formula: int) -> Word:
    digest = np.uint64(1)
    for position in range(formula, formula + length_of(formulas, formula)):
        digest = (digest + np.uint64(code_at(formulas, position))) * np.uint64(0x9E3779B97F4A7C15)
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
    stack = formulas.stack
    base = top
    formulas.mark += 1
    while True:
        position = place >> 1
        side = place & 1
        last = position
        while position <= last:
            code = code_at(formulas, position)
            last = max(last, position + distance_in(code))
            position += 1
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
    stack = formulas.stack
    top = 0
    for _ in range(16 * formulas.longest):
        left = _resolve(formulas, left)
        right = _resolve(formulas, right)
        first = code_at(formulas, left >> 1)
        second = code_at(formulas, right >> 1)
        if first < 0 <= second:
            left, right, first, second = right, left, second, first
        if first >= 0:
            variable = 2 * first + (left & 1)
            if second < 0 and _occurs(formulas, variable, right, top):
                return False
            if second < 0 or variable != 2 * second + (right & 1):
                formulas.bindings[variable] = right
        elif symbol_in(first) != symbol_in(second):
            return False
        elif distance_in(first):
            stack[top] = left + 2 * distance_in(first)
            stack[top + 1] = right + 2 * distance_in(second)
            left += 2
            right += 2
            top += 2 * (distance_in(first) > 1)
            continue
        if top == 0:
            return True
        top -= 2
        left = stack[top]
        right = stack[top + 1]
    return False


@kernel
def _write(formulas: Formulas, place: int, consequent: int) -> int:
    """Append the instance at a place or, given a second place, the arrow between the two."""
    codes = formulas.codes
    stack = formulas.stack
    top = 0
    variables = 0
    start = end = formulas.used + HEADER
    if consequent != _FREE:
        codes[start] = ~(formulas.arrow << _DISTANCE_BITS)
        stack[0] = consequent
        stack[1] = start
        top = 2
        end = start + 1
    # A mark at or above `named` is a variable's number in the result.
    named = formulas.mark + 1
    formulas.mark += formulas.longest + 1
    while end - start < formulas.longest:
        place = _resolve(formulas, place)
        code = code_at(formulas, place >> 1)
        distance = distance_in(code)
        if distance > 1:
            stack[top] = place + 2 * distance
            stack[top + 1] = end
            top += 2
            code += distance
        elif code >= 0:
            variable = np.uint64(2 * code + (place & 1))
            if formulas.marks[variable] < named:
                formulas.marks[variable] = named + variables
                variables += 1
            code = formulas.marks[variable] - named
        codes[np.uint64(end)] = code
        end += 1
        if distance:
            place += 2
        elif top:
            top -= 2
            place = stack[top]
            codes[stack[top + 1]] -= end - stack[top + 1]
        else:
            codes[start - 2] = variables
            codes[start - 1] = end - start
            formulas.used = end
            return start
    return FAILED


@inlined
def _forward(formulas: Formulas, arrow: int, minor: int) -> int:
    _unbind(formulas, arrow, minor)
    if not _unify(formulas, 2 * arrow + 2, 2 * minor + 1):
        return FAILED
    return _write(formulas, 2 * consequent_of(formulas, arrow), _FREE)


@inlined
def _backward(formulas: Formulas, arrow: int, goal: int) -> int:
    _unbind(formulas, arrow, goal)
    if not _unify(formulas, 2 * consequent_of(formulas, arrow), 2 * goal + 1):
        return FAILED
    return _write(formulas, 2 * arrow + 2, _FREE)


@inlined
def _as_arrow(formulas: Formulas, major: int) -> int:
    """What this major premise needs of a minor one, and then concludes, as an arrow between the two."""
    formulas.detachments += 1
    if is_arrow(formulas, major):
        return major
    if formulas.detachment:
        return _forward(formulas, formulas.detachment, major)
    return FAILED


@kernel
def detach(formulas: Formulas, major: int, minor: int) -> int:
    """Condensed detachment: the most general conclusion that `mp` draws from two theorems."""
    arrow = _as_arrow(formulas, major)
    if is_rule(formulas, minor):
        return FAILED
    if arrow == FAILED:
        return major if formulas.arrow and code_at(formulas, major) >= 0 else FAILED
    return _forward(formulas, arrow, minor)


@kernel
def minor_needed(formulas: Formulas, goal: int, major: int) -> int:
    """What `mp` needs, beside this major premise, to reach an instance of the goal."""
    arrow = _as_arrow(formulas, major)
    if arrow == FAILED or is_rule(formulas, consequent_of(formulas, arrow)):
        return FAILED
    return _backward(formulas, arrow, goal)


@kernel
def major_needed(formulas: Formulas, goal: int, minor: int) -> int:
    """What `mp` needs, beside this minor premise, to reach an instance of the goal."""
    formulas.detachments += 1
    if is_rule(formulas, minor) or not (formulas.arrow or formulas.detachment):
        return FAILED
    _unbind(formulas, minor, goal)
    arrow = _write(formulas, 2 * minor, 2 * goal + 1)
    if formulas.detachment and arrow != FAILED:
        return _backward(formulas, formulas.detachment, arrow)
    return arrow


@kernel
def both_needed(formulas: Formulas, goal: int, major: int) -> tuple[int, int]:
    """The instances of A and B from which a theorem A -> (B -> C) reaches an instance of the goal."""
    formulas.detachments += 1
    rest = consequent_of(formulas, major)
    if not is_arrow(formulas, major) or not is_arrow(formulas, rest):
        return FAILED, FAILED
    _unbind(formulas, major, goal)
    conclusion = consequent_of(formulas, rest)
    if is_rule(formulas, conclusion) or not _unify(formulas, 2 * conclusion, 2 * goal + 1):
        return FAILED, FAILED
    return _write(formulas, 2 * major + 2, _FREE), _write(formulas, 2 * rest + 2, _FREE)


@kernel
def antecedent_of(formulas: Formulas, implication: int) -> int:
    _unbind(formulas, implication, implication)
    return _write(formulas, 2 * implication + 2, _FREE)


@kernel
def unifiable(formulas: Formulas, first: int, second: int) -> bool:
    _unbind(formulas, first, second)
    return is_rule(formulas, first) == is_rule(formulas, second) and _unify(
        formulas, 2 * first, 2 * second + 1
    )
