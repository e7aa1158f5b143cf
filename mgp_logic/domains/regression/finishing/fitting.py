"""Finished formulas, whose scaling is written out: fitting them, and the smaller formulas near them."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.data import Data, root_mean_square
from mgp_logic.domains.regression.formulas import number
from mgp_logic.domains.regression.functions import ADD, COS, DIV, IF, MUL, NEG, NUMBER, POW, SIN, SUB
from mgp_logic.domains.regression.numerics.algebra import Algebra, simplified
from mgp_logic.domains.regression.numerics.losses import INTERCEPT, LINE, SLOPE, fit_line
from mgp_logic.domains.regression.numerics.products import ROUNDING
from mgp_logic.domains.regression.numerics.table import OwnFunctions, Table, leaf_of, triple_of
from mgp_logic.domains.regression.numerics.tape import (
    BLOCK,
    MAX_NODES,
    SPARE,
    Tape,
    loss_of,
    rebuild,
    record,
    with_subtree,
)
from mgp_logic.domains.regression.numerics.tuning import PIN_ROUND_EXPONENTS, PIN_ROUND_NUMBERS, Tuner, tune
from mgp_logic.domains.regression.rows import Rows
from mgp_logic.domains.regression.search.shapes import linear_of
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Symbol

# Rows times nodes times steps for one fit, which then takes about a third of a second.
FIT_WORK = 100_000_000
MAX_PARTS_TRIED = 10
NEARNESSES = (0.05, 0.005, 1e-6)
_ROOM = 8000  # nodes that one step may make


class Complexity(NamedTuple):
    """A formula is a sum of a linear part and other terms. Constants count if they were fitted."""

    intercepts: float  # one of 1 counts for a little less
    coefficients: int  # of the terms of that sum
    bare_terms: int  # linear ones without a coefficient
    other_nodes: int
    other_constants: int


class Fitter:
    """It keeps formulas as nodes of a store of its own. They stay in the language, but for their scaling."""

    def __init__(
        self, data: Data, rows: Rows, language: Language, scaling: bool, own: OwnFunctions, max_size: int
    ):
        self.data = data
        self.rows = rows
        self.language = language
        self.scaling = scaling
        self.max_size = max_size
        if scaling:
            for_scaling = {Symbol("add", 2), Symbol("mul", 2), number(0).symbol}
        else:
            for_scaling = set()
        self.store = Store({*language.symbols, *for_scaling})
        leaves = [language.inputs.get(name) for name in data.inputs]
        self.table = Table(self.store, leaves, own, rows.columns, data.fit_of(rows))
        self.tape = Tape(self.table, 0)
        self.tuner, self.algebra = Tuner(self.tape), Algebra(self.tape)
        self._allows_all = Grammar(language, self.store, 1).closed

    def size(self, node: int) -> int:
        return int(self.store.nodes["size"][node])

    def allows(self, node: int) -> bool:
        if not node or self._allows_all:
            return bool(node)
        term = self.store.term(node)
        while term not in self.language:
            varying = [child for child in term.children if child.value is None]
            if not self.scaling or term.name not in ("add", "sub", "mul") or len(varying) != 1:
                return self.scaling and term.value is not None
            term = varying[0]
        return True

    def _record(self, node: int, rows: int | None = None, freedom: int = 0) -> bool:
        self.store.reserve(_ROOM)
        self.tape.rows, self.tape.freedom = (
            len(self.rows.target[:rows]),
            freedom * self.scaling,
        )
        return record(self.tape, node)

    def error(self, node: int, rows: int | None = None, freedom: int = 0) -> float:
        """As the search measures it, on the first rows."""
        if self._record(node, rows, freedom):
            return math.sqrt(loss_of(self.tape)) * self.data.unit
        squared = fit_line(self.table.fit, self.values(node)[:rows], self.tape.freedom)
        if squared < math.inf:
            return math.sqrt(squared) * self.data.unit
        return math.inf

    def values(self, node: int) -> Floats:
        if not self._record(node):
            return self.data.values(self.store.term(node), self.rows)
        loss_of(self.tape)
        return self.tape.outputs.copy()

    def simplified(self, node: int, reach: float = 1e-9, nearness: float = ROUNDING) -> int:
        """Exponents within `reach` of a multiple of a half are rounded, and coefficients within `nearness` of 1."""
        self.algebra.reach = reach
        self.algebra.nearness = nearness
        if self._record(node):
            simple = simplified(self.algebra, False)
        else:
            simple = NONE
        # Handing a coefficient out to the terms of a sum may add nodes.
        most = max(self.size(node), min(1.5 * self.size(node), self.max_size))
        return simple if self.size(simple) <= most and self.allows(simple) else node

    def fitted(self, node: int, rows: int | None = None, freedom: int = 0, steps: int = 20) -> int:
        """The formula with its constants fitted to the first rows, and with as much scaling as `freedom` allows."""
        if self._record(node, rows, freedom):
            steps = max(2, min(steps, FIT_WORK // (self.size(node) * self.tape.rows)))
            tune(self.tuner, PIN_ROUND_EXPONENTS if freedom == LINE else PIN_ROUND_NUMBERS, steps, 1e-5)
            if self.allows(tuned := rebuild(self.tape)):
                node = tuned
        if freedom and self.scaling and self.error(node, rows, freedom) < math.inf:
            slope = self.table.fit.slope * self.data.unit
            intercept = self.table.fit.intercept * self.data.unit
            intercept *= abs(intercept) > self.data.tolerance / 1000
            if slope:
                line = linear_of(self.table, node, slope, intercept)
            else:
                line = NONE
            node = line or leaf_of(self.table, NUMBER, intercept)
        return self.simplified(node)

    def scalings(self, node: int, rows: int) -> Iterator[int]:
        """The tree fitted with a slope and an intercept; and with less, while that is too large."""
        for freedom in LINE, SLOPE, INTERCEPT, 0:
            scaled = self.fitted(node, rows, freedom)
            if self.size(scaled) <= self.max_size:
                yield scaled
                if freedom == LINE:
                    return

    def complexity(self, node: int) -> Complexity:
        if self.store.symbols[self.store.nodes["symbol"][node]].valued:
            # The mean is what any model has to beat.
            return Complexity(0, 0, 0, 0, 0)
        if not self._record(node):
            return Complexity(0, 0, 0, self.size(node), self.size(node) // 4)
        tape = self.tape
        length = self.tape.length
        codes, parents, numbers = (
            each[:length].tolist() for each in (tape.codes, tape.parents, tape.numbers)
        )
        arguments = tape.arguments[:length, :2].tolist()
        counts: Any = Counter()
        # Whether a place is linear, and whether it is a factor of one of the sum's terms.
        is_linear = {SPARE: True}
        is_factor = {SPARE: True}
        for place, code in enumerate(codes):
            parent = parents[place]
            above = codes[parents[place]] if place else ADD
            scales = code == MUL and NUMBER in (codes[each] for each in arguments[place])
            is_linear[place] = is_linear[parent] and (scales or code in (ADD, SUB, NEG) or code >= NUMBER)
            is_factor[place] = is_linear[parent] or (is_factor[parent] and above in (MUL, DIV))
            is_exponent = above == POW and place > parent + 1
            if is_exponent:
                is_round = 2 * numbers[place] % 1 == 0
            else:
                is_round = abs(numbers[place]) in (0, 1)
            is_term = is_linear[place] and above != MUL
            if code == NUMBER and not is_round:
                counts[
                    "intercepts" if is_term else "coefficients" if is_factor[place] else "other_constants"
                ] += 1
            elif is_term and code >= NUMBER:
                counts["intercepts" if code == NUMBER else "bare_terms"] += 0.75 if code == NUMBER else 1
            # A coefficient costs the same wherever it stands in its product.
            is_scaling = scales or (code == NUMBER and above == MUL)
            counts["other_nodes"] += not is_linear[place] and not (is_factor[place] and is_scaling)
            # A wave can mimic any curve for a while, and then turns back.
            counts["other_nodes"] += code in (SIN, COS)
        return Complexity(*(counts[name] for name in Complexity._fields))

    def reductions(self, node: int) -> Iterator[tuple[int, int]]:
        """Formulas with a rounder constant or without one part, each with the freedom that its fit should have."""
        if self.size(node) == 1 or not self._record(node, BLOCK) or loss_of(self.tape) == math.inf:
            return
        tape = self.tape
        table = self.table
        length = self.tape.length
        codes, numbers, nodes = (each[:length].tolist() for each in (tape.codes, tape.numbers, tape.nodes))
        means = (tape.values[:length, : tape.rows] / tape.rows).sum(axis=1).tolist()
        rounder = []
        smaller = []
        reaches = set()
        for place, code in enumerate(codes):
            self.store.reserve(_ROOM)
            parent = tape.parents[place]
            value = numbers[place]
            if code == NUMBER and tape.codes[parent] == POW and place > parent + 1:
                reaches.add(abs(2 * value - round(2 * value)) / 2)
            elif code == NUMBER:
                nearby = [0.0] * bool(tape.codes[parent] in (ADD, SUB, IF))
                nearby += [math.copysign(1, value)] * (0.5 < abs(value) < 2 and abs(value) != 1)
                rounder += [with_subtree(tape, place, leaf_of(table, NUMBER, each)) for each in nearby]
            else:
                below = [
                    each for each in tape.arguments[place].tolist() if each != SPARE and codes[each] != NUMBER
                ]
                # Two functions that undo each other have to go together.
                below += [each + 1 for each in below if codes[each] in range(NEG, NUMBER)]
                options = [leaf_of(table, NUMBER, means[place]), *(nodes[each] for each in below)]
                smaller += [with_subtree(tape, place, each) for each in options]
            if code == IF and place:
                # With the condition at the root, each case may fold into something simpler.
                test, *cases = (nodes[each] for each in tape.arguments[place])
                rounder.append(
                    triple_of(table, IF, test, *(with_subtree(tape, place, each) for each in cases))
                )
        smaller.sort(key=lambda each: self.error(each, BLOCK, LINE) if each else math.inf)
        yield from ((self.simplified(each), SLOPE) for each in smaller[:MAX_PARTS_TRIED] if self.allows(each))
        yield from ((self.simplified(node, reach + 1e-9), 0) for reach in sorted(reaches - {0}))
        yield from ((self.simplified(node, nearness=each), 0) for each in NEARNESSES)
        yield from ((self.simplified(each), 0) for each in rounder if self.allows(each))

    def shortened(self, node: int, rows: int) -> int:
        """The formula with no more digits in its constants than the fit needs, judged on the first rows."""
        error = self.error(node)
        tape = self.tape
        if self.size(node) > MAX_NODES or error == math.inf:
            return node
        self.error(node, rows)
        places = np.flatnonzero(tape.codes[: tape.length] == NUMBER).tolist()
        exact = tape.outputs[: tape.rows].copy()
        doubt = error / math.sqrt(self.data.count)

        def round_if_harmless(chosen: list[int]) -> None:
            before = tape.numbers[chosen]
            for digits in range(1, 15):
                short, longer = ([float(f"{each:.{n}g}") for each in before] for n in (digits, digits + 2))
                tape.numbers[chosen] = short
                loss_of(tape)
                # Further zeros, as in 2.5001, are a sign of a round number.
                allowed = max(
                    doubt * (3 if short == longer else 0.1), self.data.floor, self.data.tolerance / 1e4
                )
                if root_mean_square(tape.outputs[: tape.rows] - exact) <= allowed:
                    return
            tape.numbers[chosen] = before

        for chosen in [places, *([place] for place in places)]:
            round_if_harmless(chosen)
        short = rebuild(tape)
        return short if self.allows(short) else node
