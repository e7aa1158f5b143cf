"""What `mgp prove` writes to a .txt file: for each goal a headline with its D-notation, and its numbered lines."""

import re
from collections.abc import Iterator

from mgp_logic.domains.proofs.checking.outcome import Outcome
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS, Proof
from mgp_logic.domains.proofs.formats.listings import ListedProof, SpannedListing
from mgp_logic.domains.proofs.formats.notation import parse_infix
from mgp_logic.errors import InputError
from mgp_logic.terms.term import Term

_HEADLINE = re.compile(r"^(?P<name>.+): proved in \d+ steps?(?:: (?P<notation>\S+))?[ \t]*$", re.MULTILINE)
_LINES = re.compile(r"(?:\nThe rule .*)?(?:\n *\d+\. .*)*")
_GOAL = re.compile(r"\d+\. (.*?) +(?:instance of \d+|\d+, by the definitions)\s*\Z")


def is_derivations(text: str) -> bool:
    return bool(_HEADLINE.search(text))


class Derivations(SpannedListing):
    """Only the notation and the last line, which is the goal, are read. Goals without a proof are passed over."""

    def _read(self) -> Iterator[ListedProof]:
        for headline in _HEADLINE.finditer(self.text):
            number = self.text.count("\n", 0, headline.start()) + 1
            lines = _LINES.match(self.text, headline.end())
            assert lines is not None
            self._spans.append((headline.start(), lines.end()))
            try:
                if not headline["notation"]:
                    raise InputError(
                        f"the proof has no D-notation; mgp prove --export writes it for up to "
                        f"{MOST_STEPS:,} steps"
                    )
                yield ListedProof(headline["name"], _goals_in(lines[0]), headline["notation"], number)
            except InputError as error:
                raise InputError(str(error), self.file, number) from None

    def _text_of(self, proof: Proof) -> str:
        return f"{proof.goal.name}: {Outcome(proof.goal, proof).summary(MOST_STEPS)}\n{proof}"


def _goals_in(lines: str) -> list[Term]:
    goal = _GOAL.search(lines.rpartition("\n")[2])
    if goal and isinstance(formula := parse_infix(goal[1]), Term):
        return [formula]
    return []
