"""Formulas of any signature: the kinds of leaf, and how a formula is printed.

A leaf's name tells its kind. `true`, `false` and names that end in `()` are constants. A name that starts with
`?` is an unknown of a goal, for which a proof may put any formula. Any other leaf is an atom: it stands for any
formula in an axiom or a rule, and for itself in a premise or a goal.
"""

import itertools
import json
import string
from collections.abc import Callable, Collection

from mgp_logic.logic.formulas import CONSTANTS
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Symbol, Term

SIGNS = {"and": " & ", "or": " | ", "xor": " ^ ", "implies": " -> ", "iff": " <-> "}
_ASSOCIATIVE = ("and", "or", "xor")


def is_constant(name: str) -> bool:
    return name in CONSTANTS or name.endswith("()")


def is_unknown(name: str) -> bool:
    return name.startswith("?") and not is_constant(name)


def atom(name: str) -> Term:
    """The atom of this name, whatever the name looks like."""
    return Term(leaf_name(name, [name] if is_constant(name) or is_unknown(name) else []))


def leaves_of(*formulas: Term) -> list[str]:
    """The names of the atoms and unknowns, in order of appearance."""
    names = (term.name for formula in formulas for term in formula.subterms() if not term.children)
    return [name for name in dict.fromkeys(names) if not is_constant(name)]


def connectives_of(*formulas: Term) -> list[Symbol]:
    """The connectives and constants, in order of appearance."""
    parts = (term for formula in formulas for term in formula.subterms())
    return list(dict.fromkeys(term.symbol for term in parts if term.children or is_constant(term.name)))


def substitute(formula: Term, values: dict[str, Term]) -> Term:
    return formula.fold(lambda term, parts: Term(term.name, parts) if parts else values.get(term.name, term))


def pattern_of(connective: Symbol) -> Term:
    """The connective over the variables A, B and so on."""
    name = variable_namer(())
    return Term(connective.name, [Term(name(place)) for place in range(connective.arity)])


def show(formula: Term) -> str:
    """Infix text, in which connectives that have no sign are written as functions.

    >>> show(Term("implies", [Term("box", [Term("p")]), Term("not", [Term("not", [Term("p")])])]))
    'box(p) -> ~~p'
    """
    return formula.write(_lay_out)


def _is_infix(term: Term) -> bool:
    return len(term.children) == 2 and term.name in SIGNS


def _bracketed(term: Term) -> list[str | Term]:
    if _is_infix(term):
        return ["(", term, ")"]
    return [term]


def _spelt(name: str) -> str:
    plain = name.replace("_", "a").isalnum() and name.isidentifier() and name not in ("not", *CONSTANTS)
    if plain:
        return name
    return json.dumps(name, ensure_ascii=False)


def _lay_out(term: Term) -> list[str | Term]:
    if not term.children:
        return [
            term.name if is_constant(term.name) or is_unknown(term.name) else _spelt(input_name(term.name))
        ]
    if term.symbol == Symbol("not", 1):
        return ["~", *_bracketed(term.children[0])]
    if not _is_infix(term):
        operands: list[str | Term] = [piece for child in term.children for piece in (", ", child)]
        return [f"{_spelt(term.name)}(", *operands[1:], ")"]
    left, right = term.children
    chained = term.name in _ASSOCIATIVE and left.name == term.name
    return [*([left] if chained else _bracketed(left)), SIGNS[term.name], *_bracketed(right)]


def variable_namer(taken: Collection[str], letters: str = string.ascii_uppercase) -> Callable[[int], str]:
    """Names variables A to Z, then A1 and so on, passing over the names taken."""
    spellings = (f"{letter}{turn or ''}" for turn in itertools.count() for letter in letters)
    free = (spelling for spelling in spellings if spelling not in taken)
    names: list[str] = []

    def name(variable: int) -> str:
        names.extend(itertools.islice(free, max(0, variable + 1 - len(names))))
        return names[variable]

    return name
