"""The proof summaries of pmGenerator: axioms, and then numbered lemmas whose proofs may use earlier ones."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from lark import Lark, UnexpectedInput

from mgp_logic.domains.proofs.checking.checker import Schema
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.syntax import connectives_of
from mgp_logic.domains.proofs.checking.theory import expanded
from mgp_logic.domains.proofs.formats.listings import (
    AXIOM_SYMBOLS,
    BOX,
    REFERENCE,
    ListedProof,
    Listing,
    steps_in,
)
from mgp_logic.domains.proofs.formats.notation import grammar
from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import fault_in
from mgp_logic.logic.polish import POLISH, parse_polish
from mgp_logic.terms.term import Term

_CONNECTIVES = {name: letter for letter, name in POLISH.items()}
_LETTERS = "pqrstuvwxyzabcdefghijklmno"


@cache
def _parser() -> Lark:
    return Lark(grammar("summary"), parser="lalr")


def is_summary(text: str) -> bool:
    return bool(re.search(r"^[ \t]*+(\[\d+\]\s*)?[A-Z](?:[\w.]|<\d+>)*\s*=\s*[\w\[]", text, re.MULTILINE))


class Summary(Listing):
    """Its variables are all letters, as in CpCqp, or all numbers, as in C0C1.0."""

    _is_numeric = False

    def _read(self) -> Iterator[ListedProof]:
        lines = self.text.split("\n")
        for number, (above, line) in enumerate(itertools.pairwise(["", *lines]), 1):
            try:
                for entry in self._read_line(line.partition("%")[0].strip(), number):
                    if above.startswith("%"):
                        entry = entry._replace(stated_steps=steps_in(above))
                    yield entry
            except InputError as error:
                raise InputError(
                    f"{error} (a line is like 'CpCqp = 1' or '[0] Cpp = DD211')", self.file, number
                ) from None
        self.is_modal = BOX in connectives_of(*(axiom.core for axiom in self.axioms))

    def _read_line(self, text: str, number: int) -> Iterator[ListedProof]:
        if not text:
            return
        try:
            *reference, polish, notation = map(str, _parser().parse(text).children)
        except UnexpectedInput as error:
            raise InputError(f"cannot read the line: {fault_in(text, error)}") from None
        (formula,) = parse_polish(polish)
        if re.search(r"[A-Z]\d|\.", polish):
            self._is_numeric = True
        if reference:
            yield ListedProof(reference[0], (formula,), notation, number)
        elif notation == AXIOM_SYMBOLS[len(self.axioms) :][:1]:
            self.axioms.append(expanded(f"ax{len(self.axioms) + 1}", formula, ()))
            self.polish.append(polish)
        else:
            raise InputError("the axioms must be numbered in order, from 1 to 9 and then from a to z")

    def rewritten(self, given: Sequence[Proof], proofs: Sequence[Proof]) -> str:
        lines = self.text.split("\n")
        numbers = dict[tuple[object, ...], int]()

        def numbered(step: Term, parts: list[int]) -> int:
            return numbers.setdefault((step.name, *parts), len(numbers))

        spelt = {term.fold(numbered): symbol for symbol, term in self._axiom_leaves().items()}
        changed = set()
        for entry, old, proof in zip(self.entries, given, proofs, strict=True):
            if proof is not old:
                changed.add(entry.name)
            if changed.intersection([entry.name, *REFERENCE.findall(entry.notation)]):
                line = lines[entry.line - 1]
                reference = line[: line.index("]") + 1]
                comment = line[len(line.partition("%")[0].rstrip()) :]
                formula = self.polish_of(proof.replayed[-1].theorem)
                notation = _with_references(proof, numbered, spelt)
                lines[entry.line - 1] = f"{reference} {formula} = {notation}{comment}"
                if entry.line > 1 and lines[entry.line - 2].startswith("%"):
                    lines[entry.line - 2] = re.sub(
                        rf"\b{old.steps} steps", f"{proof.steps} steps", lines[entry.line - 2]
                    )
            if REFERENCE.fullmatch(entry.name):
                spelt.setdefault(proof.term.fold(numbered), entry.name)
        return "\n".join(lines)

    def polish_of(self, theorem: Schema) -> str:
        """With the kind of variables that this file has."""
        text = ""
        for token in theorem:
            if not isinstance(token, int):
                text += _CONNECTIVES.get(token[0], token[0])
            elif self._is_numeric:
                # A full stop keeps two numbers apart.
                text += "." * text[-1:].isdigit() + str(token)
            elif token < len(_LETTERS):
                text += _LETTERS[token]
            else:
                text += f"<{token}>"
        return text


def _with_references(proof: Proof, numbered: Any, spelt: dict[int, str]) -> str:
    """Its notation, in which a step that an earlier line proves in the same way is that line's number."""

    def shortened(step: Term, parts: list[tuple[int, Term]]) -> tuple[int, Term]:
        number = numbered(step, [each for each, _ in parts])
        if number in spelt:
            return number, Term(spelt[number])
        known = proof.theory.rules if parts else proof.theory.starts
        return number, Term(known[step.name].notation, [each for _, each in parts])

    return proof.term.fold(shortened)[1].write(lambda step: [step.name, *step.children])
