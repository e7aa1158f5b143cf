"""The chosen formula as it is reported: with short constants, their names, their standard errors and their units."""

from typing import Any

from mgp_logic.domains.regression.finishing.fitting import Fitter
from mgp_logic.domains.regression.finishing.naming import with_names
from mgp_logic.domains.regression.finishing.polynomials import with_plain_polynomials
from mgp_logic.domains.regression.finishing.rounding import Constants, shortened
from mgp_logic.domains.regression.formulas import constants_in
from mgp_logic.domains.regression.numerics.tape import MAX_NODES
from mgp_logic.domains.regression.text import format_arithmetic
from mgp_logic.domains.regression.verdict import Verdict
from mgp_logic.terms.term import Term

# Standard errors are for all the rows that were fitted, and are worked out from this many.
MAX_ROWS = 2000
# Rounding may add this much deviance in all.
MOST_LOSS = 20


class Writer:
    def __init__(self, fitter: Fitter, verdict: Verdict):
        self.fitter = fitter
        self.verdict = verdict

    def final_forms(self, term: Term, effective_rows: float) -> list[Term]:
        """Forms of the formula that are fitted to all the fitter's rows, with the plainest first."""
        fitter = self.fitter
        refitted = fitter.fitted(fitter.store.add(term))
        short = shortened(fitter, refitted, MAX_ROWS)
        simple = fitter.simplified(short)
        # Simplifying may leave the last digit of a constant wrong.
        nodes = [
            each for each in (self._rounded_again(simple), short, refitted) if fitter.size(each) <= term.size
        ]
        for start in simple, *map(fitter.simplified, fitter.recentred(simple)[:1]):
            # Completed squares may show a factor that cancels.
            plain = self._plain(fitter.simplified(self._plain(start) or start))
            if plain and self._cancelled(plain) <= self._cancelled(simple) + 0.1:
                nodes.insert(0, self._rounded_again(plain))
                break
        least = fitter.error(refitted)
        allowed = max(least * (1 + MOST_LOSS / 2 / effective_rows), fitter.data.tolerance / 10)
        forms = fitter.store.terms([each for each in nodes if fitter.error(each) <= allowed])
        forms = list(dict.fromkeys(map(_without_ones, forms)))
        if least <= fitter.data.tolerance:
            # A digit that the large rows can do without may matter to the small ones.
            return next(([each] for each in forms if self.verdict.ends_search(each)), forms)
        return forms

    def _cancelled(self, node: int) -> float:
        return self.fitter.complexity(node).cancelled_digits

    def _plain(self, node: int) -> int:
        return self.fitter.node_for(
            with_plain_polynomials(self.fitter.store.term(node), self.fitter.variables)
        )

    def _rounded_again(self, node: int) -> int:
        return shortened(self.fitter, self.fitter.tuned(node), MAX_ROWS)

    def written(self, term: Term) -> Term:
        """With factors of 1 that carry units, and with the names of its constants, where it may have those."""
        if term.size > MAX_NODES:
            return term
        sound, _ = self._sound(term)
        for form in with_names(sound), sound:
            if form == term:
                break
            node = self.fitter.node_for(form)
            if node:
                form = self.fitter.store.term(node)
                if self.verdict.is_solution(form) or not self.verdict.is_solution(term):
                    return form
        return term

    def _sound(self, term: Term) -> tuple[Term, list[str]]:
        units = self.fitter.data.units
        if units is None:
            return term, [""] * len(constants_in(term))
        return units.sound(term)

    def constants(self, term: Term) -> list[dict[str, Any]]:
        """Those that were fitted or have a unit, in the formula's order. An exact formula's have no errors."""
        if term.size > MAX_NODES:
            return []
        fitter = self.fitter
        sound, units = self._sound(term)
        values = constants_in(sound)
        errors: list[float | None] = []
        has_errors = False
        if fitter.can_store(sound):
            node = fitter.store.add(sound)
            has_errors = fitter.error(node) > fitter.data.tolerance and fitter.data.loss != "own"
            errors = Constants(fitter, node, MAX_ROWS).standard_errors()
        has_errors &= fitter.data.count > len(list(filter(None, errors)))
        listed = []
        for constant, unit, error in zip(values, units, errors or [None] * len(values), strict=True):
            if error or unit:
                listed.append(
                    {
                        "text": format_arithmetic(with_names(constant)),
                        "value": constant.value,
                        "standard_error": error if has_errors else None,
                        "unit": unit,
                    }
                )
        return listed


def _without_ones(term: Term) -> Term:
    def combine(part: Term, children: list[Term]) -> Term:
        if part.name == "mul" and children and children[0].value == 1:
            return children[1]
        return Term(part.name, children, part.value)

    return term.fold(combine)
