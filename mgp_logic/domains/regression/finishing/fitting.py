"""Finished formulas, whose scaling is written out: fitting them, and the smaller formulas near them."""

import itertools
import math
from collections.abc import Iterator

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.data import Data
from mgp_logic.domains.regression.finishing.complexity import Complexity, complexity_of
from mgp_logic.domains.regression.finishing.origins import recentred
from mgp_logic.domains.regression.formulas import number, written_with
from mgp_logic.domains.regression.functions import ADD, IF, NEG, NUMBER, POW, SUB
from mgp_logic.domains.regression.numerics.algebra import Algebra, simplified
from mgp_logic.domains.regression.numerics.losses import INTERCEPT, LINE, SLOPE, fit_line
from mgp_logic.domains.regression.numerics.products import ROUNDING
from mgp_logic.domains.regression.numerics.table import OwnFunctions, leaf_of, triple_of
from mgp_logic.domains.regression.numerics.tape import (
    BLOCK,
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
from mgp_logic.terms.term import Symbol, Term

# Rows times nodes times steps for one fit, which then takes about a third of a second.
FIT_WORK = 100_000_000
MAX_PARTS_TRIED = 10
NEARNESSES = (0.05, 0.005, 1e-6)
_ROOM = 8000  # nodes that one step may make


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
        self.table = data.table_of(rows, self.store, language, own)
        self.tape = Tape(self.table, 0)
        self.tuner = Tuner(self.tape)
        self.algebra = Algebra(self.tape)
        self._allows_all = Grammar(language, self.store, 1).closed
        self.functions = {symbol.name for symbol in self.store.symbols if symbol.arity}
        self._origins: dict[Term, Term] = {}
        for name, origin in zip(data.inputs, data.origins.tolist(), strict=True):
            if name in language.inputs and not math.isnan(origin) and scaling and "sub" in self.functions:
                leaf = Term(language.inputs[name].name)
                self._origins[leaf] = Term("sub", [leaf, number(origin)])
        leaves = [Term(leaf.name) for leaf in language.inputs.values()]
        # What linear models are made of, and all that counts as one input.
        self.inputs = [self._origins.get(leaf, leaf) for leaf in leaves]
        self.variables = list(dict.fromkeys(itertools.chain(*zip(self.inputs, leaves, strict=True))))

    def on_rows(self, rows: Rows) -> "Fitter":
        return Fitter(self.data, rows, self.language, self.scaling, self.table.own, self.max_size)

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

    def can_store(self, term: Term) -> bool:
        return all(part.symbol in self.store.numbers for part in term.subterms())

    def node_for(self, term: Term) -> int:
        """The formula in the language's functions, or `NONE` if the language or the size limit forbids it."""
        term = written_with(term, self.functions)
        if term.size > self.max_size or not self.can_store(term):
            return NONE
        node = self.store.add(term)
        return node if self.allows(node) else NONE

    def record(self, node: int, rows: int | None = None, freedom: int = 0) -> bool:
        self.store.reserve(_ROOM)
        self.tape.rows = len(self.rows.target[:rows])
        self.tape.freedom = freedom if self.scaling else 0
        return record(self.tape, node)

    def error(self, node: int, rows: int | None = None, freedom: int = 0) -> float:
        """As the search measures it, on the first rows."""
        if self.record(node, rows, freedom):
            return math.sqrt(loss_of(self.tape)) * self.data.unit
        squared = fit_line(self.table.fit, self.values(node)[:rows], self.tape.freedom)
        if squared < math.inf:
            return math.sqrt(squared) * self.data.unit
        return math.inf

    def values(self, node: int) -> Floats:
        if not self.record(node):
            return self.data.values(self.store.term(node), self.rows)
        loss_of(self.tape)
        return self.tape.outputs.copy()

    def simplified(self, node: int, reach: float = 1e-9, nearness: float = ROUNDING) -> int:
        """Exponents within `reach` of a multiple of a half are rounded, and coefficients within `nearness` of 1."""
        self.algebra.reach = reach
        self.algebra.nearness = nearness
        if self.record(node):
            simple = simplified(self.algebra, False)
        else:
            simple = NONE
        # Handing a coefficient out to the terms of a sum may add nodes.
        most = max(self.size(node), min(1.5 * self.size(node), self.max_size))
        return simple if self.size(simple) <= most and self.allows(simple) else node

    def tuned(self, node: int, rows: int | None = None, freedom: int = 0, steps: int = 20) -> int:
        """As `fitted`, but the formula keeps its form."""
        if not self.record(node, rows, freedom):
            return node
        steps = max(2, min(steps, FIT_WORK // (self.size(node) * self.tape.rows)))
        pins = PIN_ROUND_EXPONENTS if freedom == LINE else PIN_ROUND_NUMBERS
        tune(self.tuner, pins, steps, 1e-5)
        tuned = rebuild(self.tape)
        return tuned if self.allows(tuned) else node

    def fitted(self, node: int, rows: int | None = None, freedom: int = 0, steps: int = 20) -> int:
        """The formula with its constants fitted to the first rows, and with as much scaling as `freedom` allows."""
        node = self.tuned(node, rows, freedom, steps)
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
        if not self.record(node, BLOCK):
            return Complexity(0, 0, 0, self.size(node), self.size(node) // 4)
        return complexity_of(self.tape)

    def reductions(self, node: int) -> Iterator[tuple[int, int]]:
        """Formulas with a rounder constant or without one part, each with the freedom that its fit should have."""
        if self.size(node) == 1 or not self.record(node, BLOCK) or loss_of(self.tape) == math.inf:
            return
        tape = self.tape
        table = self.table
        length = tape.length
        codes = tape.codes[:length].tolist()
        numbers = tape.numbers[:length].tolist()
        nodes = tape.nodes[:length].tolist()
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
                nearby = []
                if tape.codes[parent] in (ADD, SUB, IF):
                    nearby.append(0.0)
                if 0.5 < abs(value) < 2 and abs(value) != 1:
                    nearby.append(math.copysign(1, value))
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
                branches = [with_subtree(tape, place, each) for each in cases]
                rounder.append(triple_of(table, IF, test, *branches))
        smaller.sort(key=lambda each: self.error(each, BLOCK, LINE) if each else math.inf)
        for each in self.recentred(node):
            yield self.simplified(each), 0
        for each in filter(self.allows, smaller[:MAX_PARTS_TRIED]):
            yield self.simplified(each), SLOPE
        for reach in sorted(reaches - {0}):
            yield self.simplified(node, reach + 1e-9), 0
        for nearness in NEARNESSES:
            yield self.simplified(node, nearness=nearness), 0
        for each in filter(self.allows, rounder):
            yield self.simplified(each), 0

    def recentred(self, node: int) -> list[int]:
        """Formulas much like it, whose inputs far from zero are counted in another way."""
        if not self._origins:
            return []
        nodes = map(self.store.add, recentred(self.store.term(node), self._origins, self.functions))
        return list(filter(self.allows, nodes))
