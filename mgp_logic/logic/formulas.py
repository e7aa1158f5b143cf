"""Boolean formulas as text, as terms and from sympy. A term keeps the syntax that was written."""

import json
from collections.abc import Sequence
from functools import cache, reduce
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.terms.names import input_name, leaf_name
from mgp_logic.terms.term import Term

CONNECTIVES = {name: meaning.arity for name, meaning in MEANINGS.items() if meaning.arity}
CONSTANTS = ("false", "true")
# The rule `formula`, for any LALR grammar to build on. `~ & ^ |` bind as they do in Python.
FORMULA_GRAMMAR = r"""
?formula: implication | formula _IFF implication -> iff
?implication: disjunction | disjunction _IMPLIES implication -> implies
?disjunction: exclusion | disjunction ("|" | "||" | "∨" | "\\/" | "or") exclusion -> or_
?exclusion: conjunction | exclusion ("^" | "⊕" | "xor") conjunction -> xor
?conjunction: negation | conjunction ("&" | "&&" | "∧" | "/\\" | "and") negation -> and_
?negation: operand | ("~" | "!" | "¬" | "not") negation -> not_
?operand: "(" formula ")"
    | NAME "(" formula ("," formula)* ")" -> call
    | NAME -> atom
    | QUOTED -> quoted
_IFF: "<->" | "↔"
_IMPLIES: "->" | "→"
NAME: /[^\W\d]\w*/
QUOTED: /"([^"\\\x00-\x1f]|\\["\\bfnrt]|\\u00[01][0-9a-f])+"/
"""  # noqa: RUF001
# Rule files give the double arrows meanings of their own, so only a lone formula takes them.
_LONE_FORMULA = r"""
%extend _IFF: "<=>" | "⇔"
%extend _IMPLIES: "=>" | "⇒" | "-->" | "⊃"
%ignore /\s+/
"""
_SIGNS = {"and": " & ", "or": " | ", "xor": " ^ ", "implies": " -> ", "iff": " <-> "}
ASSOCIATIVE = ("and", "or", "xor")


class FormulaBuilder(Transformer[Token, Any]):
    """Makes terms of `FORMULA_GRAMMAR`. Given to Lark as `transformer`, it needs no recursion."""

    def iff(self, parts: list[Term]) -> Term:
        return Term("iff", parts)

    def implies(self, parts: list[Term]) -> Term:
        return Term("implies", parts)

    def or_(self, parts: list[Term]) -> Term:
        return Term("or", parts)

    def xor(self, parts: list[Term]) -> Term:
        return Term("xor", parts)

    def and_(self, parts: list[Term]) -> Term:
        return Term("and", parts)

    def not_(self, parts: list[Term]) -> Term:
        return Term("not", parts)

    def atom(self, parts: list[Token]) -> Term:
        return Term(str(parts[0]) if parts[0] in CONSTANTS else leaf_name(str(parts[0])))

    def quoted(self, parts: list[Token]) -> Term:
        return Term(leaf_name(json.loads(parts[0])))

    def call(self, parts: list[Any]) -> Term:
        name = parts[0].lower()
        arguments = parts[1:]
        if name not in CONNECTIVES:
            raise InputError(unknown("connective", str(parts[0]), CONNECTIVES))
        if name in ASSOCIATIVE and len(arguments) > 2:
            return _chain(name, arguments)
        if len(arguments) != CONNECTIVES[name]:
            raise InputError(f"{name} takes {CONNECTIVES[name]} arguments, not {len(arguments)}")
        return Term(name, arguments)


@cache
def _parser() -> Lark:
    return Lark(FORMULA_GRAMMAR + _LONE_FORMULA, start="formula", parser="lalr", transformer=FormulaBuilder())


def fault_in(text: str, error: UnexpectedInput) -> str:
    if getattr(getattr(error, "token", None), "type", None) == "$END":
        return "it ends too soon"
    at = error.pos_in_stream or 0
    return f"{text[at : at + 12].splitlines()[0]!r} is unexpected at column {error.column}"


def parse_formula(text: str, file: AnyPath | None = None, line: int | None = None) -> Term:
    """Read infix or prefix text. `file` and `line` only serve the error message.

    >>> parse_formula('~p -> nand(q, "a[0]") | r')
    <Term implies(not(p), or(nand(q, a[0]), r))>
    """
    try:
        term: Any = _parser().parse(text)
    except InputError as error:
        raise InputError(str(error), file, line) from None
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", None) == "$END"
        if ended:
            at = len(text)
            fault = "it ends too soon"
        else:
            at = error.pos_in_stream or 0
            fault = f"{text[at : at + 12]!r} is unexpected at column {at + 1}"
        raise InputError(
            f"cannot read the formula {text[max(0, at - 60) : at + 20].strip()!r}: {fault}; "
            "join names with ~ & | ^ -> <-> and matching brackets",
            file,
            line,
        ) from None
    assert isinstance(term, Term)
    return term


def format_infix(term: Term) -> str:
    """Infix text that `parse_formula` reads back, with nand, nor and if spelt out.

    >>> format_infix(parse_formula("if(a, nand(b, c), d) -> a & b & c"))
    '((a & ~(b & c)) | (~a & d)) -> (a & b & c)'
    """
    return term.fold(_spell_out).write(_lay_out)


def _spell_out(term: Term, parts: list[Term]) -> Term:
    if not parts:
        return term
    if term.name in ("nand", "nor"):
        return Term("not", [Term(term.name[1:], parts)])
    if term.name == "if":
        test, yes, no = parts
        return Term("or", [Term("and", [test, yes]), Term("and", [Term("not", [test]), no])])
    return Term(term.name, parts)


def _lay_out(term: Term) -> list[str | Term]:
    if not term.children:
        name = input_name(term.name)
        plain = name.replace("_", "a").isalnum() and name.isidentifier() and name not in ("not", *CONSTANTS)
        return [name if plain or term.name in CONSTANTS else json.dumps(name, ensure_ascii=False)]
    if term.name == "not":
        return ["~", *_bracket(term.children[0])]
    left, right = term.children
    chained = term.name in ASSOCIATIVE and left.name == term.name
    return [*([left] if chained else _bracket(left)), _SIGNS[term.name], *_bracket(right)]


def _bracket(term: Term) -> list[str | Term]:
    if len(term.children) > 1:
        return ["(", term, ")"]
    return [term]


def _chain(name: str, parts: Sequence[Term]) -> Term:
    return reduce(lambda left, right: Term(name, [left, right]), parts)


def atoms_of(*formulas: Term) -> list[str]:
    """The atoms' names in order of appearance, without the constants."""
    names = (term.name for formula in formulas for term in formula.subterms() if not term.children)
    return [name for name in dict.fromkeys(names) if name not in CONSTANTS]


def from_sympy(expression: Any) -> Term:
    """The term of a Boolean sympy expression.

    >>> from sympy.abc import p, q
    >>> from_sympy(p >> (q & ~p))
    <Term implies(p, and(q, not(p)))>
    """
    import sympy

    if expression is True:
        root = sympy.true
    elif expression is False:
        root = sympy.false
    else:
        root = expression
    if not isinstance(root, sympy.Basic):
        raise InputError(f"a formula is text or a Boolean sympy expression, not {type(root).__name__}")
    terms: dict[int, Term] = {}
    pending = [(root, root.args, False)]
    # Holding the arguments keeps their ids from being reused.
    held = []
    while pending:
        node, arguments, expanded = pending.pop()
        if expanded:
            terms[id(node)] = _from_sympy_node(node, [terms[id(argument)] for argument in arguments])
        elif id(node) not in terms:
            held.append(arguments)
            pending.append((node, arguments, True))
            pending.extend((argument, argument.args, False) for argument in arguments)
    return terms[id(root)]


def _from_sympy_node(node: Any, parts: list[Term]) -> Term:
    kind = type(node).__name__
    if node.is_Symbol:
        return Term(leaf_name(node.name))
    match kind:
        case "BooleanTrue" | "BooleanFalse":
            return Term(CONSTANTS[bool(node)])
        case "Not" | "Implies":
            return Term(kind.lower(), parts)
        case "And" | "Or" | "Xor":
            return _chain(kind.lower(), parts)
        case "Nand" | "Nor" | "Xnor":
            return Term("not", [_chain({"Nand": "and", "Nor": "or", "Xnor": "xor"}[kind], parts)])
        case "ITE":
            return Term("if", parts)
        case "Equivalent":
            return _chain("and", [Term("iff", parts[at : at + 2]) for at in range(len(parts) - 1)])
    raise InputError(f"sympy's {kind} is not Boolean; build the formula from symbols with ~ & | ^ >>")
