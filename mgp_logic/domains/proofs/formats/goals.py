"""Goals, axioms and premises: from files, text, terms or sympy."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mgp_logic.domains.proofs.checking.syntax import atom, connectives_of, is_constant, leaves_of, substitute
from mgp_logic.domains.proofs.checking.task import ProofTask
from mgp_logic.domains.proofs.checking.theory import (
    MAX_SYMBOLS,
    MODUS_PONENS,
    Definition,
    Statement,
    Theory,
    detachment_on,
    expand,
    expanded,
    standard_theory,
    with_definition,
)
from mgp_logic.domains.proofs.checking.triviality import find_witness, refuse_if_trivial
from mgp_logic.domains.proofs.formats.derivations import Derivations, is_derivations
from mgp_logic.domains.proofs.formats.entries import Entry, entries_in
from mgp_logic.domains.proofs.formats.listings import Listing, PlainList, with_usual_definitions
from mgp_logic.domains.proofs.formats.metamath import is_database
from mgp_logic.domains.proofs.formats.notation import Line, parse_line
from mgp_logic.domains.proofs.formats.pmproofs import Principia, is_pmproofs
from mgp_logic.domains.proofs.formats.summaries import Summary, is_summary
from mgp_logic.domains.proofs.formats.tptp import is_tptp, read_tptp, read_tptp_theory
from mgp_logic.domains.proofs.probes import witness_of_triviality
from mgp_logic.errors import InputError, located
from mgp_logic.files import AnyPath, read_text
from mgp_logic.logic.formulas import CONSTANTS, from_sympy
from mgp_logic.logic.polish import Words
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Symbol, Term

MAX_MEGABYTES = 1
MAX_STATEMENTS = {"goal": 2000, "axiom": 200, "premise": 500, "hint": 500}
_MAX_CHARACTERS = 30 * MAX_SYMBOLS
# What no formula holds outside quotes: a full stop before a letter, or a slash that is not part of /\ or \/.
_LOOKS_LIKE_PATH = re.compile(r'^[^"()>]*(\.(?!\d)|(?<!\\)/(?!\\))[^"()>]*$')
_METAMATH_STATEMENT = re.compile(r"\s\$f\s+\S+\s+\S+\s+\$\.")
Names = str | int | Iterable[str | int]
_Parsed = tuple[str, Line, int | None]


class _Source(NamedTuple):
    """Goals, axioms or premises, split into entries that are not yet parsed."""

    kind: str
    entries: Sequence[Entry] = ()
    file: AnyPath | None = None
    theory: Theory | None = None  # the logic that a TPTP file states
    listing: Listing | None = None  # a file of proofs, which states a logic too
    task: ProofTask | None = None  # all that a TPTP problem states

    @property
    def texts(self) -> list[str]:
        texts = (formula for _, formula, _ in self.entries if isinstance(formula, str))
        return [text for text in texts if len(text) <= _MAX_CHARACTERS]


def read_task(
    goals: Any, axioms: Any = None, premises: Any = None, hints: Any = None, avoid: Names = ()
) -> ProofTask:
    source = _source(goals, "goal")
    if source.task:
        if axioms is not None or premises is not None:
            raise InputError("a TPTP problem brings its own axioms; leave out the axioms and premises", goals)
        task = _with_hints(source.task, _source(hints, "hint"))
    else:
        task = _task(source, axioms, premises, hints)
    return replace(task, theory=task.theory.without(listed(avoid)))


def listed(names: Names) -> list[str]:
    """Commas may separate several."""
    if isinstance(names, str | int):
        names = [names]
    return [name.strip() for text in names for name in str(text).split(",")]


def read_proofs(
    source: Any, axioms: Any, premises: Any, goal: Any = None, *, hints: Any = None, avoid: Names = ()
) -> tuple[Listing, ProofTask]:
    """A file of proofs, or one or more proofs as text, with each replayed. Any axioms replace its own logic."""
    _refuse_database(source)
    if is_file(source):
        text = read_text(source, MAX_MEGABYTES, keeps_line_ends=True)
        listing = listing_in(text, source)
    else:
        text = source if isinstance(source, str) else "\n".join(source)
        listing = listing_in(text, None)
    if not listing.entries:
        raise InputError(
            "there is no proof in it; give one per line in D-notation, such as DD211", listing.file
        )
    _check_count(len(listing.entries), "goal", listing.file)
    goals = _Source("goal")
    if goal is not None:
        goals = _source({"the goal": goal}, "goal")
    task = _task(goals, axioms, premises, hints, listing)
    proofs = listing.proofs(task.theory, *task.goals)
    refuse_if_trivial(find_witness(proofs), listing.file)
    stated = [task.theory.statement(proof.goal.name, proof.goal.formula) for proof in proofs]
    theory = task.theory.without(listed(avoid))
    return listing, replace(task, goals=stated, theory=theory, given=proofs, listing=text)


def _refuse_database(source: Any) -> None:
    if is_database(source):
        raise InputError(
            "only mgp shorten and mgp check read a Metamath database, or in Python shorten and check_database",
            source,
        )


def read_theory(axioms: Any, premises: Any) -> Theory:
    return _task(_Source("goal"), axioms, premises).theory


def listing_in(text: str, file: AnyPath | None) -> Listing:
    text = re.sub(r"\r\n?", "\n", text)
    if _METAMATH_STATEMENT.search(text):
        raise InputError("it looks like a Metamath database; end its name in .mm", file)
    if is_derivations(text):
        return Derivations(text, file)
    if is_pmproofs(text):
        return Principia(text, file)
    if is_summary(text):
        return Summary(text, file)
    return PlainList(text, file)


def _source(given: Any, kind: str) -> _Source:
    """One formula, several, a mapping from names to formulas, or a file."""
    if given is None and kind in ("premise", "hint"):
        return _Source(kind)
    _refuse_database(given)
    # No axiom or hint is a lone atom, so a word is a file's name unless it is Polish notation.
    names_axioms = (
        kind in ("axiom", "hint") and isinstance(given, str) and given.isidentifier() and given[0].islower()
    )
    file = given if names_axioms or is_file(given) else None
    entries: list[Entry]
    listing = None
    if file is not None:
        text = read_text(file, MAX_MEGABYTES)
        if kind == "goal" and is_tptp(file, text):
            return _Source(kind, task=read_tptp(file, text))
        if kind == "axiom" and is_tptp(file, text):
            return _Source(kind, file=file, theory=read_tptp_theory(file, text))
        if kind != "premise" and (is_pmproofs(text) or is_summary(text)):
            listing = listing_in(text, file)
            if kind == "axiom":
                return _Source(kind, file=file, listing=listing)
            entries = [(entry.name, entry.claims[0], entry.line) for entry in listing.entries]
        else:
            entries = list(entries_in(text, file))
    elif isinstance(given, str):
        entries = [(name, text, None) for name, text, _ in entries_in(given, None)]
    elif isinstance(given, Mapping):
        entries = [(str(name), formula, None) for name, formula in given.items()]
    elif isinstance(given, Iterable) and not isinstance(given, Statement):
        entries = [("", formula, None) for formula in given]
    else:
        entries = [("", given, None)]
    if not entries and kind not in ("premise", "hint"):
        raise InputError(f"there is no {kind}; give one formula per line, such as p -> (q -> p)", file)
    _check_count(len(entries), kind, file)
    return _Source(kind, entries, file, listing=listing)


def _check_count(count: int, kind: str, file: AnyPath | None) -> None:
    if count > MAX_STATEMENTS[kind]:
        raise InputError(f"{count:,} {kind}s are past the limit of {MAX_STATEMENTS[kind]:,}", file)


def _task(
    goals: _Source, axioms: Any, premises: Any, hints: Any = None, proofs: Listing | None = None
) -> ProofTask:
    """Without axioms, the logic is that of the file of proofs, or else the standard one."""
    listing = proofs or goals.listing
    if axioms is not None:
        stated = _source(axioms, "axiom")
    elif listing:
        stated = _Source("axiom", file=listing.file, listing=listing)
    else:
        stated = _Source("axiom", theory=standard_theory())
    axiom_words = Words(stated.texts)
    if stated.listing:
        axiom_words = Words(stated.listing.polish)
    logic = _logic(stated, axiom_words)
    facts = _source(premises, "premise")
    lemmas = _source(hints, "hint")
    known = [*logic.signature, *(definition.head.symbol for definition in logic.definitions)]
    words = Words(
        goals.texts + facts.texts + lemmas.texts, axiom_words, [connective.name for connective in known]
    )
    goal_lines, rule_premises = _as_formulas(_lines(goals, words), goals.file)
    claims = []
    if proofs:
        rule_premises = rule_premises or list(proofs.premises)
        claims = [claim for entry in proofs.entries for claim in entry.claims]
    fact_lines = _lines(facts, words)
    hint_lines = _lines(lemmas, words)
    if stated.listing:
        lines = rule_premises + fact_lines + goal_lines + hint_lines
        formulas = [formula for _, formula, _ in lines if isinstance(formula, Term)]
        defined = with_usual_definitions(logic, formulas + claims)
        # A definition is of no use where the axioms say nothing of its body.
        if defined.signature == logic.signature:
            logic = defined
    granted = _statements(rule_premises, logic, goals.file, words) + _statements(
        fact_lines, logic, facts.file, words
    )
    theory = replace(logic, premises=granted)
    return ProofTask(
        _statements(goal_lines, theory, goals.file, words),
        theory,
        hints=_statements(hint_lines, theory, lemmas.file, words),
        is_rule=bool(rule_premises),
    )


def _with_hints(task: ProofTask, hints: _Source) -> ProofTask:
    words = Words(hints.texts)
    return replace(task, hints=_statements(_lines(hints, words), task.theory, hints.file, words))


def _as_formulas(goals: list[_Parsed], file: AnyPath | None) -> tuple[list[_Parsed], list[_Parsed]]:
    """The goals and their premises. A rule is derivable if its conclusion follows from its premises."""
    for name, rule, line in goals:
        if isinstance(rule, Inference):
            if len(goals) > 1:
                raise InputError(
                    f"{name} is a rule, whose premises must not serve other goals; ask for it alone",
                    file,
                    line,
                )
            premises = [(f"{number} of {name}", each, line) for number, each in enumerate(rule.premises, 1)]
            return [(name, rule.conclusion, line)], list(premises)
    return goals, []


def _lines(source: _Source, words: Words) -> list[_Parsed]:
    """What each entry states, under its name. Formulas and rules without one are numbered."""
    lines = []
    names = set()
    counts = dict.fromkeys(("ax", "rule", "definition", source.kind), 0)
    for given, formula, line in source.entries:
        if isinstance(formula, Statement):
            given = formula.name
            formula = formula.formula
        with located(source.file, line):
            for stated in _parsed(formula, source.kind, words):
                is_asked_rule = source.kind == "goal" and isinstance(stated, Inference)
                if source.kind != "axiom" and not (isinstance(stated, Term) or is_asked_rule):
                    raise InputError(
                        f"a {source.kind} is a formula; put rules and definitions among the axioms"
                    )
                kind = {Inference: "rule", Definition: "definition"}.get(
                    type(stated), source.kind.removesuffix("iom")
                )
                counts[kind] += 1
                name = given or f"{kind}{counts[kind]}"
                if name in names:
                    raise InputError(f"two {source.kind}s are named {name!r}; rename one")
                names.add(name)
                lines.append((name, stated, line))
    _check_count(len(lines), source.kind, source.file)
    return lines


def _parsed(formula: Any, kind: str, words: Words) -> list[Line]:
    if isinstance(formula, Term):
        return [formula]
    if not isinstance(formula, str):
        term = from_sympy(formula)
        if kind != "premise" and term.name in CONSTANTS:
            raise InputError(
                f"the {kind} is {formula}, to which sympy simplifies a formula such as p >> p as it builds it; "
                "give it as text"
            )
        return [substitute(term, {name: atom(input_name(name)) for name in leaves_of(term)})]
    if not formula.strip():
        raise InputError("the formula is empty; fill it in, or remove the line")
    if len(formula) > _MAX_CHARACTERS:
        raise InputError(f"a formula is past the limit of {_MAX_CHARACTERS:,} characters")
    return parse_line(formula, words)


def _statements(
    lines: Sequence[_Parsed], theory: Theory, file: AnyPath | None, words: Words
) -> tuple[Statement, ...]:
    statements = []
    for name, formula, line in lines:
        assert isinstance(formula, Term)
        try:
            statements.append(theory.statement(name, formula))
        except InputError as error:
            raise InputError(f"{words.reading_of(formula)}{error}", file, line) from None
    return tuple(statements)


def _logic(source: _Source, words: Words) -> Theory:
    logic = source.theory
    if source.listing:
        logic = source.listing.logic()
    if logic:
        refuse_if_trivial(witness_of_triviality(logic), source.file)
        return logic
    lines = _lines(source, words)
    axioms = []
    rules = []
    definitions: tuple[Definition, ...] = ()
    for _, stated, line in lines:
        if isinstance(stated, Definition):
            with located(source.file, line):
                definitions = with_definition(definitions, *stated)
    for name, stated, line in lines:
        with located(source.file, line):
            if isinstance(stated, Inference):
                *given, then = (
                    expanded(name, each, definitions).core for each in (*stated.premises, stated.conclusion)
                )
                if sum(each.size for each in (*given, then)) > MAX_SYMBOLS:
                    raise InputError(f"{name} has more than {MAX_SYMBOLS:,} symbols; split it up")
                rules.append(Inference(name, tuple(given), then))
            elif isinstance(stated, Term):
                axioms.append(expanded(name, stated, definitions))
                if not axioms[-1].core.children and not is_constant(axioms[-1].core.name):
                    raise InputError(
                        f"the axiom {stated.name} is a lone variable, so it would prove everything; give it as a "
                        f"premise, or write {stated.name}() for a constant"
                    )
    if not axioms:
        raise InputError("there is no axiom; give one formula per line, such as p -> (q -> p)", source.file)
    with located(source.file, None):
        logic = Theory(tuple(axioms), (), (), _rules_for(axioms, rules, definitions), definitions)
    refuse_if_trivial(witness_of_triviality(logic), source.file, {name: line for name, _, line in lines})
    return logic


def _rules_for(
    axioms: Sequence[Statement], listed: Sequence[Inference], definitions: Sequence[Definition]
) -> tuple[Inference, ...]:
    """Where none is listed, the rule is detachment on `->`, or else on `<->` if that is the only connective."""
    used = connectives_of(*(axiom.formula for axiom in axioms), *(each.head for each in definitions))
    has_arrow = Symbol("implies", 2) in used
    if listed and has_arrow and all(len(rule.premises) == 1 for rule in listed):
        raise InputError(
            "the rules listed are the only rules, and none detaches; add the line: A -> B, A |- B"
        )
    if listed:
        return tuple(listed)
    if has_arrow:
        return (
            MODUS_PONENS._replace(
                premises=tuple(expand(each, definitions) for each in MODUS_PONENS.premises)
            ),
        )
    if [each for each in used if each.arity > 1] == [Symbol("iff", 2)]:
        return (detachment_on("iff"),)
    raise InputError("the axioms have no -> to detach on; add their rule, in a line such as: ~A | B, A |- B")


def is_file(source: Any) -> bool:
    if isinstance(source, str) and "\n" not in source:
        return os.path.isfile(source) or (": " not in source and bool(_LOOKS_LIKE_PATH.match(source)))
    return isinstance(source, os.PathLike)
