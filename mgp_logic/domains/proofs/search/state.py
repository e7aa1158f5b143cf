"""What a proof search knows, and the formula of each node.

A proof is a tree of `mp` over a theory's leaves, and its formula is the most general theorem that it proves.
A subgoal is a proof with one gap, written from the goal outwards, and its formula is what the gap needs:

    goal1           the gap is the whole proof of that goal
    reduce(s, t)    the gap of s is filled by mp(t, gap)
    given(s, t)     the gap of s is filled by mp(gap, t)
    split(s, t)     the gap of s is filled by mp(mp(t, gap), later), and `later` waits its turn

A goal's atoms are fixed. A subgoal's variables may be filled in at will. A subgoal's size, less 1, is the
number of steps that it has spent.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Flags, Floats, Ints, IntTable, Layout, Longs, Words, WordTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.checking.syntax import connectives_of, is_unknown, leaves_of, pattern_of
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.domains.proofs.search.agenda import Agenda
from mgp_logic.domains.proofs.search.index import Index
from mgp_logic.domains.proofs.search.matrix_pruning import Matrices
from mgp_logic.domains.proofs.search.signature import binary, rule_leaves
from mgp_logic.domains.proofs.search.truth import Valuations, may_hold
from mgp_logic.domains.proofs.search.unification import (
    FAILED,
    HEADER,
    WRITES_PER_STEP,
    Formulas,
    both_needed,
    detach,
    fits_another,
    length_of,
    major_needed,
    minor_needed,
    variables_in,
)
from mgp_logic.domains.proofs.tuning import Tuning
from mgp_logic.terms.store import DEPTH_CEILING, NONE, Store, child_of, symbol_of
from mgp_logic.terms.term import Symbol, Term

THEOREMS, LEMMAS, SUBGOALS = range(3)
UNKNOWN = 0
NO_GOAL = -1
NO_MAKER = -1
TUNING = np.dtype([(field.name, "f8") for field in dataclasses.fields(Tuning)])
Tunings = Annotated[NDArray[np.void], Layout(TUNING)]
_PER_NODE = ("theorems", "goals", "waiting", "makers")


class Search(Struct):
    store: Store
    formulas: Formulas
    rows: Valuations
    matrices: Matrices
    mp: int
    reduce: int
    given: int
    split: int
    # Per symbol. The leaves' formulas lie before `permanent`.
    leaf_formulas: Ints
    leaf_goals: Ints
    permanent: int
    start_symbols: Ints  # of the axioms, premises and rules
    premise_symbols: Ints

    # Per node.
    theorems: Ints  # a formula, `UNKNOWN` or `FAILED`
    goals: Ints  # the goal that a subgoal serves; `NO_GOAL` for a proof
    waiting: Ints  # the squared lengths, summed, of what a subgoal's splits left for later
    makers: Ints  # the id of the operator that made the node

    # The library: theorems that no theorem of as few steps subsumed when they came.
    index: Index
    entries: Ints
    weights: Floats
    filed: int
    ceiling: float  # on the weight of a new entry
    lemma_ceiling: float  # the weight of the heaviest lemma that stayed in a full population
    # The entries that can reduce a subgoal, in row 0, and split one, in row 1, with their conclusions' outlines.
    tools: IntTable
    outlines: WordTable
    tool_counts: Ints
    probes: int

    # Per goal.
    goal_symbols: Ints
    best: Ints  # the shortest proof so far, or `NONE`
    ceilings: Floats  # on the weight of its subgoals
    refuted: Flags
    step_scale: float  # on what the steps of a proof weigh
    is_seeking: bool  # whether the search is still after first proofs, rather than shorter ones

    # Hash tables in which a new key pushes out an old one.
    recent: Ints  # formulas, with their steps, that were scored lately
    epoch: int
    hints: Words  # the goals' subformulas

    tuning: Tunings  # of one record

    # Per place in the formula that was last surveyed.
    values: Words
    cares: Words
    spans: Ints
    # Per place in the formula that was last weighed.
    shapes: Words
    part_weights: Floats
    leaf_times: Longs  # by `clock`, when each leaf was last met
    clock: int
    # Per variable of the tool that was last matched: its place in the subgoal, and its values there.
    matched: Ints
    matched_values: Words
    premise_values: Words  # per place in a premise of that tool
    outlined: Ints  # the positions near a formula's root, in the order of a heap
    path: Ints  # the nodes that wait for their children to be evaluated

    def __init__(self, store: Store, agenda: Agenda):
        theory = agenda.theory
        longest = agenda.longest
        connectives = connectives_of(*(binary(pattern_of(each)) for each in agenda.connectives))
        self.store = store
        self.formulas = Formulas(longest, theory, connectives)
        self.index = Index(longest)
        self.mp, self.reduce, self.given, self.split = (
            store.numbers[Symbol(name, 2)] for name in ("mp", "reduce", "given", "split")
        )
        self.leaf_formulas = np.full(len(store.symbols), FAILED, np.int32)
        self.leaf_goals = np.full(len(store.symbols), NO_GOAL, np.int32)
        fixed = {name: number for number, name in enumerate(theory.fixed_atoms)}
        self._define_starts(theory, fixed)
        most_atoms = self._define_goals(agenda, fixed)
        premises = self.leaf_formulas[self.premise_symbols]
        self.rows = Valuations(self.formulas, agenda.table, premises, len(fixed) + most_atoms, agenda.samples)
        self.matrices = Matrices(self.formulas, premises)
        goals = len(self.goal_symbols)
        self.best = np.zeros(goals, np.int32)
        self.ceilings = np.full(goals, np.inf)
        self.refuted = np.zeros(goals, np.bool_)
        self.entries = np.zeros(0, np.int32)
        self.weights = np.zeros(0)
        self.ceiling = np.inf
        self.lemma_ceiling = np.inf
        self.step_scale = 1.0
        self.recent = np.zeros(2**18, np.int32)
        self.tools = np.zeros((2, 0), np.int32)
        self.outlines = np.zeros((2, 0), np.uint64)
        self.tool_counts = np.zeros(2, np.int32)
        self.leaf_times = np.zeros(256, np.int64)
        self.clock = longest
        self.hints = np.zeros(2**16, np.uint64)
        self.tuning = np.array([dataclasses.astuple(Tuning())], TUNING)
        self.shapes, self.values, self.cares, self.matched_values, self.premise_values = np.zeros(
            (5, longest + 1), np.uint64
        )
        self.spans, self.matched, self.outlined = np.zeros((3, longest + 1), np.int32)
        self.part_weights = np.zeros(longest + 1)
        self.path = np.zeros(DEPTH_CEILING, np.int32)
        self.theorems, self.goals, self.waiting, self.makers = np.zeros((4, 0), np.int32)
        store.attach(self)

    def _define_starts(self, theory: Theory, fixed: dict[str, int]) -> None:
        """The leaves of the axioms, premises and rules. Only a premise's atoms are fixed."""
        symbols = []
        for leaf, start in theory.starts.items():
            atoms = fixed if start.kind == "premise" else {}
            symbols.append(self.define(leaf, start.statement.core, atoms))
        self.premise_symbols = np.array(symbols[len(theory.usable_axioms) :], np.int32)
        symbols += [self.define(leaf, rule, {}) for leaf, rule in rule_leaves(theory).items()]
        self.start_symbols = np.array(symbols, np.int32)

    def _define_goals(self, agenda: Agenda, fixed: dict[str, int]) -> int:
        """The goals' leaves. Returns the most atoms that a goal has besides the fixed ones."""
        symbols = []
        most_atoms = 0
        for leaf, goal in zip(agenda.leaves, agenda.formulas, strict=True):
            own = [name for name in leaves_of(goal) if name not in fixed and not is_unknown(name)]
            most_atoms = max(most_atoms, len(own))
            atoms = fixed | {name: at for at, name in enumerate(own, len(fixed))}
            symbols.append(self.define(leaf, goal, atoms))
        self.goal_symbols = np.array(symbols, np.int32)
        self.leaf_goals[symbols] = range(len(symbols))
        return most_atoms

    def define(self, leaf: str, formula: Term, atoms: Mapping[str, int]) -> int:
        """Give a leaf its formula, before any tree is evaluated. Return its symbol."""
        symbol = self.store.numbers[Symbol(leaf, 0)]
        self.leaf_formulas[symbol] = self.formulas.add(formula, atoms)
        self.permanent = self.formulas.used
        return symbol

    def forget_formulas(self) -> None:
        """Leave every node unevaluated."""
        self.theorems[:] = UNKNOWN
        self.formulas.used = self.permanent

    def reserve(self, theorems: int) -> None:
        """Make room to derive and file this many theorems."""
        self.store.reserve(theorems)
        self.formulas.reserve(theorems + WRITES_PER_STEP)
        self._reserve_entries(theorems, theorems * self.formulas.longest)

    def make_room_for(self, proofs: Ints) -> None:
        """Make room to file these evaluated proofs."""
        self._reserve_entries(len(proofs), int(self.formulas.codes[self.theorems[proofs] - 1].sum()))

    def _reserve_entries(self, theorems: int, codes: int) -> None:
        self.index.reserve(codes)
        if self.filed + theorems > len(self.entries):
            capacity = 2 * (self.filed + theorems)
            self.entries, self.weights = np.resize(self.entries, capacity), np.resize(self.weights, capacity)
            more = (0, 0), (0, capacity - self.tools.shape[1])
            self.tools, self.outlines = np.pad(self.tools, more), np.pad(self.outlines, more)

    def evaluate(self, nodes: Ints) -> None:
        done = 0
        while done < len(nodes):
            self.formulas.reserve(256)
            done = _evaluate_each(self, nodes, done)

    def steps_of(self, proofs: Ints) -> Ints:
        """The steps of these proofs, the first ones first, in an order that does not depend on node numbers."""
        levels = [proofs[:0]]
        proofs = proofs[proofs != NONE]
        while len(proofs):
            levels.append(self._distinct(proofs))
            children = self.store.children[levels[-1]].ravel()
            proofs = children[children != NONE]
        return np.concatenate(levels[::-1])

    def lines_of(self, proofs: Ints | Sequence[int]) -> Ints:
        """The distinct steps of these proofs, in the order of their digests."""
        return self._distinct(self.steps_of(np.array(proofs, np.int32)))

    def _distinct(self, nodes: Ints) -> Ints:
        return nodes[np.unique(self.store.nodes["digest"][nodes], return_index=True)[1]]

    def grown(self, capacity: int) -> None:
        for name in _PER_NODE:
            old = getattr(self, name)
            new = np.zeros(capacity, np.int32)
            new[: len(old)] = old
            setattr(self, name, new)

    def renumbered(self, survivors: Ints, old_count: int) -> None:
        for name in _PER_NODE:
            values = getattr(self, name)
            values[: len(survivors)] = values.take(survivors)
        self.theorems[len(survivors) : old_count] = UNKNOWN
        _compact_formulas(self, self.formulas.codes[: self.formulas.used].copy())


@inlined
def _derive(search: Search, node: int, first: int, second: int) -> int:
    """The formula of a node whose children have theirs."""
    formulas = search.formulas
    symbol = symbol_of(search.store, node)
    one = search.theorems[first]
    other = search.theorems[second]
    search.goals[node] = search.goals[first]
    search.waiting[node] = search.waiting[first]
    if search.goals[second] != NO_GOAL or (search.goals[first] == NO_GOAL) != (symbol == search.mp):
        return FAILED
    if symbol == search.mp:
        return detach(formulas, one, other)
    if symbol == search.reduce:
        return minor_needed(formulas, one, other)
    if symbol == search.given:
        return major_needed(formulas, one, other)
    now, later = both_needed(formulas, one, other)
    # The halves are proved apart, so they must not share variables.
    if now == FAILED or later == FAILED or variables_in(formulas, now) or variables_in(formulas, later):
        return FAILED
    search.waiting[node] += length_of(formulas, later) ** 2
    return now if may_hold(search.rows, formulas, later) else FAILED


@kernel
def evaluate(search: Search, root: int, maker: int) -> int:
    """The tree's formula, or `UNKNOWN` if the formulas need more room. New nodes are put down to `maker`."""
    store = search.store
    theorems = search.theorems
    path = search.path
    height = 0
    node = root
    while theorems[root] == UNKNOWN:
        first = child_of(store, node, 0)
        second = child_of(store, node, 1)
        if first == NONE:
            theorems[node] = search.leaf_formulas[symbol_of(store, node)]
            search.goals[node] = search.leaf_goals[symbol_of(store, node)]
            search.waiting[node] = 0
        elif theorems[first] == FAILED or theorems[second] == FAILED or height == len(path):
            theorems[node] = FAILED
        elif theorems[first] == UNKNOWN or theorems[second] == UNKNOWN:
            path[height] = node
            node = first if theorems[first] == UNKNOWN else second
            height += 1
            continue
        elif fits_another(search.formulas):
            theorems[node] = _derive(search, node, first, second)
        else:
            return UNKNOWN
        search.makers[node] = maker
        if height:
            height -= 1
            node = path[height]
    return int(theorems[root])


@kernel
def _evaluate_each(search: Search, roots: Ints, start: int) -> int:
    """Evaluate from `start` on, and return where it stopped for lack of room."""
    for at in range(start, len(roots)):
        if evaluate(search, roots[at], NO_MAKER) == UNKNOWN:
            return at
    return len(roots)


@kernel
def _compact_formulas(search: Search, old: Ints) -> None:
    """Keep only the formulas of the store's nodes. `old` is a copy of the codes."""
    codes = search.formulas.codes
    end = search.permanent
    for node in range(search.store.count):
        formula = search.theorems[node]
        if formula > search.permanent:
            search.theorems[node] = end + HEADER
            for position in range(formula - HEADER, formula + old[formula - 1]):
                codes[end] = old[position]
                end += 1
    search.formulas.used = end
