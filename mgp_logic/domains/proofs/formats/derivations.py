"""What `mgp prove` writes to a .txt file: for each goal a headline with its D-notation, and its numbered lines."""

import re
from collections.abc import Iterator

from mgp_logic.domains.proofs.checking.outcome import Outcome
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS, Proof
from mgp_logic.domains.proofs.formats.listings import ListedProof, SpannedListing
from mgp_logic.domains.proofs.formats.notation import parse_infix
from mgp_logic.errors import InputError, located
from mgp_logic.terms.term import Term

# A hint's line has no notation.
_HEADLINE = re.compile(
    r"^(?!Hint .* steps?[ \t]*$)(?P<name>.+): proved in (?P<steps>\d{1,18}) steps?(?:: (?P<notation>\S+))?[ \t]*$",
    re.MULTILINE,
)
_UNPROVED = re.compile(
    r"(% SZS .*\n)?(No proof counts|[^#%\n]+: (no proof|false when|unprovable,|conditional in))"
)
_PREMISE = re.compile(r"^Premise (?P<number>\d+) of the rule: (?P<formula>.+)$", re.MULTILINE)
_LINES = re.compile(r"(?:\nThe rule .*)?(?:\n *\d+\. .*)*")
_GOAL = re.compile(r"\d+\. (.*?) +(?:instance of \d+|\d+, by the definitions)\s*\Z")


def is_derivations(text: str) -> bool:
    return bool(_HEADLINE.search(text) or _UNPROVED.match(text))


class Derivations(SpannedListing):
    """Only the notation and the last line, which is the goal, are read. Goals without a proof are passed over."""

    def _read(self) -> Iterator[ListedProof]:
        for headline in _HEADLINE.finditer(self.text):
            number = self._line_of(headline)
            lines = _LINES.match(self.text, headline.end())
            assert lines is not None
            self._spans.append((headline.start(), lines.end()))
            with located(self.file, number):
                if not headline["notation"]:
                    raise InputError(
                        f"the proof has no D-notation; mgp prove --export writes it for up to "
                        f"{MOST_STEPS:,} steps"
                    )
                goals = _goals_in(lines[0])
            yield ListedProof(headline["name"], goals, headline["notation"], number, int(headline["steps"]))
        for premise in _PREMISE.finditer(self.text):
            number = self._line_of(premise)
            with located(self.file, number):
                formula = parse_infix(premise["formula"])
                if not isinstance(formula, Term):
                    raise InputError("a premise is a formula")
            self.premises.append((f"{premise['number']} of the rule", formula, number))

    def _line_of(self, found: re.Match[str]) -> int:
        return self.text.count("\n", 0, found.start()) + 1

    def _text_of(self, proof: Proof) -> str:
        return f"{proof.goal.name}: {Outcome(proof.goal, proof).summary(MOST_STEPS)}\n{proof}"


def _goals_in(lines: str) -> list[Term]:
    goal = _GOAL.search(lines.rpartition("\n")[2])
    if goal and isinstance(formula := parse_infix(goal[1]), Term):
        return [formula]
    return []
