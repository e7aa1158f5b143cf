"""The format of Metamath's pmproofs.txt, which pmGenerator also uses for other axioms and for modal logic."""

import re
import textwrap
from collections.abc import Iterator
from functools import cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from mgp_logic.domains.proofs.checking.checker import to_formula
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.theory import expanded
from mgp_logic.domains.proofs.formats.listings import ListedProof, SpannedListing, steps_in
from mgp_logic.domains.proofs.formats.notation import grammar
from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import fault_in
from mgp_logic.logic.polish import parse_polish
from mgp_logic.terms.term import Term

_CONNECTIVES = {"->": "implies", "<->": "iff", "v": "or", "^": "and", "~": "not", "□": "box", "◇": "diamond"}
_SIGNS = {name: sign for sign, name in _CONNECTIVES.items()}
_LETTERS = "PQRSTUVWXYZABCDEFGHIJKLMNO"
_WIDTH = 69
# A title begins with a number of Principia, with such words as "Alternative to axiom 4", or else with a name.
_NAME = re.compile(r"(\*[\d.]+\w*)|((?i:(?:alternative to )?axiom )?[^\s'(]+)")
# pmGenerator's command -c sets up a logic. Its options may be wrapped, and other commands may follow them.
_OPTION = re.compile(r"""[\s\\]+(-[deilnNs])\b(?: +("[^"]*"|'[^']*'|-\d+|[^-\s]\S*))?""")
_CONFIGURATION = re.compile(rf"pmGenerator(?:\.exe)? +-c\b(?P<options>(?:{_OPTION.pattern})*)(?P<rest>.*)")


class _ListingBuilder(Transformer[Token, Any]):
    def atom(self, parts: list[Token]) -> Term:
        return Term(str(parts[0]))

    def unary(self, parts: list[Any]) -> Term:
        return Term(_CONNECTIVES[parts[0]], parts[1:])

    def binary(self, parts: list[Any]) -> Term:
        return Term(_CONNECTIVES[parts[1]], parts[::2])


@cache
def _parser() -> Lark:
    return Lark(grammar("pmproofs"), parser="lalr", transformer=_ListingBuilder())


def is_pmproofs(text: str) -> bool:
    ended = (r"[A-Z)]\s*;\s*(!|$)", r"(^|;) *([DN\d]+\s*;\s*$|[DN\da-z]+\s*;\s*!)")
    return all(re.search(formula_or_proof, text, re.MULTILINE) for formula_or_proof in ended)


def _header_of(text: str) -> str:
    """The lines before the first theorem, which ends at the first semicolon and may be wrapped."""
    lines = text.partition(";")[0].rstrip().split("\n")
    theorem = lines.pop()
    while lines and theorem.count("(") < theorem.count(")") and lines[-1].strip("- \t"):
        theorem = lines.pop() + theorem
    return "".join(line + "\n" for line in lines)


class Principia(SpannedListing):
    """A header of any text, and then for each proof its theorem, its result and its notation."""

    def _read(self) -> Iterator[ListedProof]:
        header = _header_of(self.text)
        self._configure(header)
        # Blanks in place of the header keep the positions and the line numbers.
        text = re.sub(r"[^\n]", " ", header) + self.text[len(header) :]
        try:
            entries: list[Any] = _parser().parse(text).children
        except UnexpectedInput as error:
            raise InputError(
                f"cannot read the entry: {fault_in(text, error)}", self.file, error.line
            ) from None
        for number, entry in enumerate(entries, 1):
            theorem, title, result, _, notation, end = entry.children
            self._spans.append((title.end_pos, end.end_pos))
            name = _NAME.match(title.partition("!")[2].strip())
            yield ListedProof(
                (name[1] or name[2].lower()) if name else f"proof{number}",
                (theorem, result),
                notation,
                title.line,
                steps_in(end),
            )

    def _configure(self, header: str) -> None:
        """A list for another logic has pmGenerator's command for it in the header, among any other text."""
        for command in _CONFIGURATION.finditer(header):
            try:
                self._take_options(dict(_OPTION.findall(command["options"])), command["rest"])
            except InputError as error:
                self.fault = InputError(
                    f"cannot tell the axioms from pmGenerator's command; mend it, or pass --axioms: {error}",
                    self.file,
                    header.count("\n", 0, command.start()) + 1,
                )
                return

    def _take_options(self, options: dict[str, str], rest: str) -> None:
        self.is_modal |= "-N" in options
        if "-i" in options:
            raise InputError(f"they are in another file, {options['-i']}")
        if "-s" in options:
            self.polish = [options["-s"].strip("\"'`")]
            formulas = parse_polish(self.polish[0])
            axioms = [expanded(f"ax{at}", formula, ()) for at, formula in enumerate(formulas, 1)]
            if self.axioms and axioms != self.axioms:
                raise InputError("an earlier command has other axioms")
            self.axioms = axioms
        elif re.search(r""" -s +["']?[A-Z]""", rest):
            raise InputError(f"{rest.split()[0]!r} is unexpected; write -c -n -s and then the axioms")

    def entry_of(self, theorem: Term, title: str, proof: Proof) -> str:
        """A whole entry, for a list in the same logic."""
        return _ended(theorem.write(_spell), f"; ! {title}") + self._text_of(proof)

    def _text_of(self, proof: Proof) -> str:
        notation = proof.notation
        for symbol, leaf in self._axiom_leaves().items():
            notation = notation.replace(f"[{leaf.name.removeprefix('ax')}]", symbol)
        result = to_formula(proof.replayed[-1].theorem, _variable).write(_spell)
        unit = "step" if proof.steps == 1 else "steps"
        count = f"; ! {proof.steps} {unit}"
        return f"\n{_ended(result, '; ! Result of proof')}\n{_ended(notation, count)}"


def _variable(number: int) -> str:
    if number < len(_LETTERS):
        return _LETTERS[number]
    return str(number)


def _spell(term: Term) -> list[str | Term]:
    if not term.children:
        return [term.name]
    if term.name not in _SIGNS:
        raise InputError(f"the format of pmproofs.txt has no sign for {term.name}; export to a .mm file")
    if len(term.children) == 1:
        return [f"{_SIGNS[term.name]} ", *term.children]
    return ["(", term.children[0], f" {_SIGNS[term.name]} ", term.children[1], ")"]


def _ended(text: str, comment: str) -> str:
    indent = " " if " " in text else ""
    lines = textwrap.wrap(text, _WIDTH, subsequent_indent=indent, break_on_hyphens=False)
    if len(lines[-1] + comment) > _WIDTH:
        lines.append("")
    return "\n".join(lines) + comment
