"""Problems of the TPTP library that describe a Hilbert system: Horn clauses over one predicate, "is a theorem"."""

import itertools
import math
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput

from mgp_logic.domains.proofs.checking.syntax import atom, leaves_of, substitute
from mgp_logic.domains.proofs.checking.task import Conjecture, ProofTask
from mgp_logic.domains.proofs.checking.theory import Statement, Theory, expanded
from mgp_logic.domains.proofs.formats.notation import grammar
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, read_text
from mgp_logic.logic.formulas import fault_in
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Term

MAX_MEGABYTES = 1
SUFFIXES = (".p", ".ax", ".tptp")
MAX_FILES = 50
MAX_CLAUSES = 500
_GIVEN_ROLES = "axiom hypothesis definition assumption lemma theorem corollary plain negated_conjecture"
_ASKED_ROLES = ("conjecture", "question")
_CLASS = "only Horn clauses over one predicate of one argument, without equality, describe a Hilbert system"
# Each connective as a conjunction of disjunctions of its signed operands.
_CLAUSES_OF = {
    "=>": [[(0, False), (1, True)]],
    "<=": [[(0, True), (1, False)]],
    "<=>": [[(0, False), (1, True)], [(0, True), (1, False)]],
    "<~>": [[(0, True), (1, True)], [(0, False), (1, False)]],
    "~|": [[(0, False)], [(1, False)]],
    "~&": [[(0, False), (1, False)]],
}
Literals = list[tuple[bool, Term]]


class _Entry(NamedTuple):
    name: str
    role: str
    formula: Tree[Token]
    file: AnyPath
    line: int | None


class _Clause(NamedTuple):
    name: str
    denied: list[Term]
    asserted: list[Term]
    conjecture: int | None = None  # the place among the entries of the conjecture that it denies


@cache
def _parser() -> Lark:
    return Lark(grammar("tptp"), parser="lalr")


def is_tptp(path: AnyPath, text: str) -> bool:
    """A name is not enough, since a plain file of axioms may well end in .ax."""
    start = r"\b(cnf|fof|tff|thf|tcf|include)\s*\("
    if Path(path).suffix.lower() in SUFFIXES:
        return bool(re.search(rf"^[^%#\n]*{start}", text, re.MULTILINE))
    return bool(re.search(rf"^[ \t]*+{start}.*[,']", text, re.MULTILINE))


def _unquoted(token: Any) -> str:
    if token.startswith("'"):
        return re.sub(r"\\(.)", r"\1", token[1:-1])
    return str(token)


def _entries(path: AnyPath, text: str, read: list[Path]) -> Iterator[_Entry]:
    """The statements of a file and of those that it includes, which are added to `read`."""
    read.append(Path(path))
    if len(read) > MAX_FILES:
        raise InputError(f"over {MAX_FILES} files are included; check that none includes itself", path)
    try:
        statements: list[Any] = _parser().parse(text).children
    except UnexpectedInput as error:
        typed = re.match(r"(tff|thf|tcf)\s*\(\s*([^,]*)", text[error.pos_in_stream or 0 :])
        if typed:
            raise InputError(
                f"{typed[2]} is in {typed[1].upper()}; only CNF and FOF are read", path, error.line
            ) from None
        raise InputError(f"cannot read it as TPTP: {fault_in(text, error)}", path, error.line) from None
    for statement in statements:
        first, *rest = statement.children
        if statement.data == "statement":
            yield _Entry(_unquoted(rest[0]), str(rest[1].children[0]), rest[2], path, first.line)
            continue
        file = _locate(_unquoted(first), path, first.line)
        included = list(_entries(file, read_text(file, MAX_MEGABYTES), read))
        selected = [_unquoted(name) for name in rest]
        for name in set(selected) - {entry.name for entry in included}:
            raise InputError(f"{first} has no formula named {name}", path, first.line)
        yield from (entry for entry in included if not selected or entry.name in selected)


def _locate(name: str, including: AnyPath, line: int) -> Path:
    """Beside the including file, or under the library's root, which is $TPTP or up to two folders above it."""
    folder = Path(including).absolute().parent
    roots = [folder, *map(Path, filter(None, [os.environ.get("TPTP")])), *folder.parents[:2], Path()]
    for root in roots:
        if os.path.isfile(root / name):
            return root / name
    raise InputError(
        f"cannot find the included file {name}; set TPTP to the library's folder", including, line
    )


class _Clausifier:
    """Variables become leaves that start with `?`, and constants leaves that end in `()`."""

    def __init__(self) -> None:
        self.predicate: str | None = None
        self.names: set[str] = set()

    def fresh(self, name: str) -> str:
        spellings = (f"{name}{number or ''}" for number in itertools.count())
        found = next(each for each in spellings if each not in self.names)
        self.names.add(found)
        return found

    def clauses(self, formula: Any, sign: bool, bound: dict[str, Term]) -> list[Literals]:
        parts = formula.children
        match formula.data:
            case "equation":
                raise InputError(f"has an equation; {_CLASS}")
            case "literal":
                return self._literal(parts[0], sign, bound)
            case "negation":
                return self.clauses(parts[0], not sign, bound)
            case "quantified":
                return self._quantified(parts[0] == "!", parts[1:-1], parts[-1], sign, bound)
            case "binary":
                shape = _CLAUSES_OF[parts[1]]
                parts = parts[::2]
            case "disjunction":
                shape = [[(at, True) for at in range(len(parts))]]
            case _:
                shape = [[(at, True)] for at in range(len(parts))]
        if sign:
            inner = _either
            outer = _both
        else:
            inner = _both
            outer = _either
        return outer(
            [inner([self.clauses(parts[at], own == sign, bound) for at, own in row]) for row in shape]
        )

    def _quantified(
        self, universal: bool, variables: Sequence[str], body: Any, sign: bool, bound: dict[str, Term]
    ) -> list[Literals]:
        if universal == sign:
            renamed = {name: Term(f"?{self.fresh(name)}") for name in variables}
            return self.clauses(body, sign, bound | renamed)
        # What exists may depend on the universal variables that the body mentions.
        mentioned = set(body.scan_values(lambda token: token.type == "VARIABLE")).difference(variables)
        free = leaves_of(*(value for name, value in bound.items() if name in mentioned))
        arguments = [Term(name) for name in free]
        witnesses = {name: _applied(self.fresh(name.lower()), arguments) for name in variables}
        return self.clauses(body, sign, bound | witnesses)

    def _literal(self, literal: Any, sign: bool, bound: dict[str, Term]) -> list[Literals]:
        name, *arguments = literal.children
        if name in ("$true", "$false"):
            if (name == "$true") == sign:
                return []
            return [[]]
        if len(arguments) != 1:
            raise InputError(f"has the predicate {name} of {len(arguments)} arguments; {_CLASS}")
        self.predicate = self.predicate or _unquoted(name)
        if _unquoted(name) != self.predicate:
            raise InputError(f"has a second predicate, {name}, beside {self.predicate}; {_CLASS}")
        terms: dict[int, Term] = {}
        for part in arguments[0].iter_subtrees():
            head, *below = part.children
            if head.type == "VARIABLE" and not below:
                terms[id(part)] = bound.get(head, Term(f"?{head}"))
            else:
                terms[id(part)] = _applied(_unquoted(head), [terms[id(each)] for each in below])
        return [[(sign, terms[id(arguments[0])])]]


def _applied(function: str, arguments: list[Term]) -> Term:
    """A function without arguments is a constant, which its brackets tell from an atom."""
    if arguments:
        return Term(function, arguments)
    return Term(f"{function}()")


def _both(parts: list[list[Literals]]) -> list[Literals]:
    return _within_limit([clause for clauses in parts for clause in clauses])


def _either(parts: list[list[Literals]]) -> list[Literals]:
    choices = itertools.islice(itertools.product(*parts), MAX_CLAUSES + 1)
    return _within_limit([list(itertools.chain(*choice)) for choice in choices])


def _within_limit(clauses: list[Literals]) -> list[Literals]:
    if len(clauses) > MAX_CLAUSES:
        raise InputError(f"makes more than the limit of {MAX_CLAUSES} clauses")
    return clauses


def _horn_clauses(entry: _Entry, clausifier: _Clausifier) -> Iterator[_Clause]:
    is_asked = entry.role in _ASKED_ROLES
    if not is_asked and entry.role not in _GIVEN_ROLES.split():
        raise InputError(f"has the role {entry.role}; make it an axiom or a conjecture, or leave it out")
    formula: Any = entry.formula
    variables = list(dict.fromkeys(formula.scan_values(lambda token: token.type == "VARIABLE")))
    if is_asked:
        # Free variables are universal, and so become constants when it is denied.
        bound = {name for part in formula.find_data("quantified") for name in part.children[1:-1]}
        closed = [Token("QUANTIFIER", "!"), *(name for name in variables if name not in bound), formula]
        formula = Tree("quantified", closed)
    clauses = clausifier.clauses(formula, not is_asked, {})
    for number, literals in enumerate(clauses, 1):
        denied, asserted = (
            list(dict.fromkeys(term for own, term in literals if own == sign)) for sign in (False, True)
        )
        if len(asserted) > 1:
            raise InputError(
                f"has more than one positive literal{' once it is negated' * is_asked}; {_CLASS}"
            )
        unknowns = [name for term in denied for name in leaves_of(term)]
        if not asserted and len(set(unknowns)) < len(unknowns):
            raise InputError(
                "asks for several formulas that share a variable, but each goal is proved on its own; "
                "put a term in the variable's place"
            )
        for term in (*denied, *asserted):
            expanded("has a term that", term, ())
        yield _Clause(entry.name if len(clauses) == 1 else f"{entry.name}_{number}", denied, asserted)


def _clauses_of(entries: Sequence[_Entry], path: AnyPath) -> list[_Clause]:
    clauses: list[_Clause] = []
    clausifier = _Clausifier()
    heads = (part.children[0] for entry in entries for part in entry.formula.find_data("term"))
    clausifier.names = {_unquoted(head) for head in heads if getattr(head, "type", "") != "VARIABLE"}
    conjectures = sum(entry.role in _ASKED_ROLES for entry in entries)
    for place, entry in enumerate(entries):
        try:
            for clause in _horn_clauses(entry, clausifier):
                if entry.role not in _ASKED_ROLES:
                    clauses.append(clause)
                elif clause.asserted and conjectures > 1:
                    raise InputError(
                        "is one of several conjectures, and assumes something that must not hold for the others; "
                        "put it in a problem of its own"
                    )
                else:
                    clauses.append(clause._replace(conjecture=place))
        except (InputError, RecursionError) as error:
            fault = error if isinstance(error, InputError) else "is nested too deeply"
            raise InputError(f"the clause {entry.name} {fault}", entry.file, entry.line) from None
        if len(clauses) > MAX_CLAUSES:
            raise InputError(f"it has more than the limit of {MAX_CLAUSES} clauses", path)
    return clauses


def _schematic(formula: Term) -> Term:
    return substitute(formula, {name: Term(name[1:]) for name in leaves_of(formula)})


def _theory_of(clauses: Sequence[_Clause], path: AnyPath) -> Theory:
    axioms = tuple(
        expanded(name, _schematic(asserted[0]), ())
        for name, denied, asserted, _ in clauses
        if asserted and not denied
    )
    rules = tuple(
        Inference(name, tuple(map(_schematic, denied)), _schematic(asserted[0]))
        for name, denied, asserted, _ in clauses
        if asserted and denied
    )
    if not axioms:
        raise InputError("it has no axiom: no clause is one positive literal", path)
    return Theory(axioms, inferences=rules)


def read_tptp_theory(path: AnyPath, text: str) -> Theory:
    """The conjectures are left out, since what they assume is no part of the logic."""
    asked = (*_ASKED_ROLES, "negated_conjecture")
    entries = [entry for entry in _entries(path, text, []) if entry.role not in asked]
    return _theory_of(_clauses_of(entries, path), path)


def _goals_of(clause: _Clause, theory: Theory) -> Iterator[Statement]:
    for number, formula in enumerate(clause.denied, 1):
        # A constant that no axiom or rule names is an atom.
        leaves = (part for part in formula.subterms() if part.name.endswith("()") and not part.children)
        atoms = {leaf.name: atom(leaf.name[:-2]) for leaf in leaves if leaf.symbol not in theory.signature}
        if len(clause.denied) == 1:
            name = clause.name
        else:
            name = f"{clause.name}_{number}"
        yield expanded(name, substitute(formula, atoms), ())


def read_tptp(path: AnyPath, text: str) -> ProofTask:
    """Positive unit clauses are the axioms, other clauses with a positive literal the rules, and the rest goals.

    There may be no goal. Then the clauses hold where every formula is a theorem, so a conjecture does not follow.
    """
    entries = list(_entries(path, text, []))
    clauses = _clauses_of(entries, path)
    theory = _theory_of(clauses, path)
    goals: list[Statement] = []
    alternatives: list[list[int]] = []
    ways: dict[int, list[list[int]]] = {
        at: [] for at, entry in enumerate(entries) if entry.role in _ASKED_ROLES
    }
    for clause in (clause for clause in clauses if not clause.asserted):
        group = list(range(len(goals), len(goals) + len(clause.denied)))
        goals += _goals_of(clause, theory)
        if clause.conjecture is None:
            alternatives.append(group)
        else:
            ways[clause.conjecture].append(group)
    if ways:
        # All the conjectures must be proved, each in any one of its ways.
        if math.prod(map(len, ways.values())) > MAX_CLAUSES:
            raise InputError(f"its conjectures make more than the limit of {MAX_CLAUSES} clauses", path)
        alternatives += [list(itertools.chain(*choice)) for choice in itertools.product(*ways.values())]
    elif not alternatives and all(entry.role != "negated_conjecture" for entry in entries):
        raise InputError("it has no conjecture; add one, or give the file as --axioms", path)
    return ProofTask(goals, theory, conjecture=Conjecture(alternatives, bool(ways)))
