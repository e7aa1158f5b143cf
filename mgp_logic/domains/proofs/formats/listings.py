"""What the files of proofs have in common, and the plain list. Each kind can be written back."""

import re
import string
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from mgp_logic.domains.proofs.checking.checker import InvalidProof, is_instance
from mgp_logic.domains.proofs.checking.proof import Proof, parse_notation
from mgp_logic.domains.proofs.checking.syntax import connectives_of
from mgp_logic.domains.proofs.checking.theory import (
    MODUS_PONENS,
    Definition,
    Statement,
    Theory,
    standard_theory,
)
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath
from mgp_logic.logic.polish import parse_polish
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Symbol, Term

BOX = Symbol("box", 1)
NECESSITATION = Inference("necessitation", (Term("A"),), Term("box", [Term("A")]))
POSSIBILITY = Definition(*parse_polish("Mp, NLNp"))
# pmGenerator's symbols for axioms.
AXIOM_SYMBOLS = string.digits[1:] + string.ascii_lowercase
REFERENCE = re.compile(r"\[\w+\]")
_SIGN_OF_FORMULA = re.compile(r"[~&|>→]|[a-z]\(")
# Limits on a message: the wrong proofs that it explains, the characters for each, and those for the others' names.
_MOST_EXPLAINED = 20
_EXPLANATION_LENGTH = 700
_NAMES_LENGTH = 4000


class ListedProof(NamedTuple):
    """A proof as the file has it. `claims` are the formulas that it is said to prove, the goal first."""

    name: str
    claims: Sequence[Term]
    notation: str
    line: int
    stated_steps: int | None = None


class Fault(NamedTuple):
    """Why the proof of this name is wrong."""

    name: str
    line: int
    reason: str


class Listing(ABC):
    """A file of proofs.

    Attributes:
        axioms: Those that it states, if any.
        polish: The same, as they are written.
        premises: Those of the rule that it derives, each with its name and line.
        is_modal: Whether it states the rule of necessitation.
        fault: Why the logic that it states cannot be read. That only matters if no other logic replaces it.
    """

    def __init__(self, text: str, file: AnyPath | None):
        self.text = text
        self.file = file
        self.axioms: list[Statement] = []
        self.polish: list[str] = []
        self.premises: list[tuple[str, Term, int]] = []
        self.is_modal = False
        self.fault: InputError | None = None
        self.entries = list(self._read())
        counts: dict[str, int] = {}
        for at, entry in enumerate(self.entries):
            counts[entry.name] = counts.get(entry.name, 0) + 1
            if counts[entry.name] > 1:
                self.entries[at] = entry._replace(name=f"{entry.name} ({counts[entry.name]})")

    @abstractmethod
    def _read(self) -> Iterator[ListedProof]: ...

    @abstractmethod
    def rewritten(self, given: Sequence[Proof], proofs: Sequence[Proof]) -> str:
        """The file with these proofs in place of those given. The rest of its text stays."""

    def logic(self) -> Theory:
        """The logic that it states or implies."""
        if self.fault:
            raise self.fault
        theory = standard_theory()
        if self.axioms:
            theory = Theory(tuple(self.axioms))
        if self.is_modal or any("N" in entry.notation for entry in self.entries if entry.claims):
            theory = replace(theory, inferences=(MODUS_PONENS, NECESSITATION))
        return with_usual_definitions(theory, (claim for entry in self.entries for claim in entry.claims))

    def _axiom_leaves(self) -> dict[str, Term]:
        return {symbol: Term(f"ax{at}") for at, symbol in enumerate(AXIOM_SYMBOLS[: len(self.axioms)], 1)}

    def proofs(self, theory: Theory, goal: Statement | None = None) -> list[Proof]:
        """Every entry, replayed, and held to `goal` if there is one. `InvalidProof` names all that fail."""
        proofs = []
        lemmas = self._axiom_leaves()
        faults: dict[str, Fault] = {}
        for entry in self.entries:
            try:
                for reference in REFERENCE.findall(entry.notation):
                    if reference in faults:
                        raise InvalidProof(f"it uses {reference}, which is wrong")
                proofs.append(_replayed(entry, theory, lemmas, goal))
                # A proof that is named 1 or D must not take the place of that axiom or rule.
                if REFERENCE.fullmatch(entry.name):
                    lemmas[entry.name] = proofs[-1].term
            except InputError as error:
                faults[entry.name] = Fault(entry.name, entry.line, str(error))
        if faults:
            raise refusal(list(faults.values()), len(self.entries), self.file)
        self._warn_of_wrong_counts(proofs)
        return proofs

    def _warn_of_wrong_counts(self, proofs: Sequence[Proof]) -> None:
        """A count is only a comment, so the proof still holds."""
        for entry, proof in zip(self.entries, proofs, strict=True):
            if entry.stated_steps not in (None, proof.steps):
                reason = f"{entry.name} has {proof.steps} steps, not the {entry.stated_steps} that are stated"
                warnings.warn(str(InputError(reason, self.file, entry.line)), stacklevel=1)


def steps_in(comment: str) -> int | None:
    """The count in a comment such as `; ! 25 steps`."""
    count = re.search(r";[\s!]*(\d{1,18}) steps?\b", comment)
    if count:
        return int(count[1])
    return None


class SpannedListing(Listing):
    """A file in which each proof is one stretch of text that no other depends on."""

    def __init__(self, text: str, file: AnyPath | None):
        self._spans: list[tuple[int, int]] = []
        super().__init__(text, file)

    @abstractmethod
    def _text_of(self, proof: Proof) -> str:
        """What takes the place of a span."""

    def rewritten(self, given: Sequence[Proof], proofs: Sequence[Proof]) -> str:
        pieces = list[str]()
        done = 0
        for (start, end), old, proof in zip(self._spans, given, proofs, strict=True):
            if proof is not old:
                pieces += self.text[done:start], self._text_of(proof)
                done = end
        return "".join(pieces) + self.text[done:]


def refusal(faults: Sequence[Fault], proofs: int, file: AnyPath | None) -> InvalidProof:
    """The error for a file of so many proofs, of which these are wrong."""
    explained = [
        f"{name[:80]}: {reason}"[:_EXPLANATION_LENGTH] for name, _, reason in faults[:_MOST_EXPLAINED]
    ]
    if len(faults) == 1:
        return InvalidProof(explained[0], file, faults[0].line)
    lines = [f"{len(faults):,} of {proofs:,} proofs are wrong:"]
    lines += [f"line {fault.line}: {text}" for fault, text in zip(faults, explained, strict=False)]
    others = ", ".join(fault.name for fault in faults[_MOST_EXPLAINED:])
    if len(others) > _NAMES_LENGTH:
        others = others[:_NAMES_LENGTH].rpartition(", ")[0] + ", ..."
    if others:
        lines.append(f"and also {others}")
    return InvalidProof("\n  ".join(lines), file)


def with_usual_definitions(theory: Theory, formulas: Iterable[Term]) -> Theory:
    """The logic, with the usual definition of each connective that these formulas use and it lacks."""
    known = {*theory.signature, *(definition.head.symbol for definition in theory.definitions)}
    used = set(connectives_of(*formulas))
    if BOX in used - known:
        # This definition also makes the box a connective of the logic.
        used.add(POSSIBILITY.head.symbol)
    usual = (*standard_theory().definitions, POSSIBILITY)
    added = [definition for definition in usual if definition.head.symbol in used - known]
    return replace(theory, definitions=(*theory.definitions, *added))


def _replayed(entry: ListedProof, theory: Theory, lemmas: dict[str, Term], goal: Statement | None) -> Proof:
    stated = [theory.statement(entry.name, claim) for claim in entry.claims]
    if goal:
        stated.insert(0, goal._replace(name=entry.name))
    proof = Proof(parse_notation(entry.notation, theory, lemmas), next(iter(stated), entry.name), theory)
    if not all(is_instance(claim.core, proof.replayed[-1].theorem) for claim in stated[1:]):
        raise InvalidProof(f"its stated result is wrong, as it proves {proof.theorem}")
    return proof


class PlainList(Listing):
    """A proof per line, perhaps after a name and a colon."""

    def _read(self) -> Iterator[ListedProof]:
        entries = []
        for number, line in enumerate(self.text.split("\n"), 1):
            name, _, notation = re.split("[#%]", line)[0].rpartition(":")
            if notation.strip():
                entries.append(ListedProof(name.strip() or f"proof{number}", (), notation.strip(), number))
        if 2 * sum(bool(_SIGN_OF_FORMULA.search(entry.notation)) for entry in entries) > len(entries):
            raise InputError(
                "it holds formulas, not proofs in D-notation such as DD211; mgp prove finds proofs", self.file
            )
        return iter(entries)

    def rewritten(self, given: Sequence[Proof], proofs: Sequence[Proof]) -> str:
        lines = self.text.split("\n")
        for entry, proof in zip(self.entries, proofs, strict=True):
            line = lines[entry.line - 1]
            start = line.index(entry.notation, re.split("[#%]", line)[0].rfind(":") + 1)
            lines[entry.line - 1] = line[:start] + proof.notation + line[start + len(entry.notation) :]
        return "\n".join(lines)
