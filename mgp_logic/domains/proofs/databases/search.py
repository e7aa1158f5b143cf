"""Looks for a cheaper proof of each line of one theorem's proof, by a best-first search backwards."""

import heapq
import math
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.assertions import Assertions, rests_on_avoided
from mgp_logic.domains.proofs.databases.compression import Compressor, compress, count_steps
from mgp_logic.domains.proofs.databases.database import NO_GROUP, Database
from mgp_logic.domains.proofs.databases.facts import UNPROVED, Facts, add_fact, add_laws, cost_of
from mgp_logic.domains.proofs.databases.frames import AXIOM, FLOATING, THEOREM, Frames, row_of, variable_of
from mgp_logic.domains.proofs.databases.patterns import NO_PATTERN, Patterns, bit
from mgp_logic.domains.proofs.databases.steps import FIRST_SAVED, SAVE
from mgp_logic.domains.proofs.databases.subgoals import (
    DEPTH,
    SPENT,
    WANTED,
    Subgoals,
    expand,
    proof_by,
    start_from,
)
from mgp_logic.domains.proofs.databases.trees import (
    MOST_NODES,
    NO_NODE,
    Trees,
    children_of,
    instance_of,
    is_full,
    make_node,
)

# An effort is how many subgoals are expanded for each line. One call of `shorten` expands at most the greatest.
EFFORTS = (1, 4, 16, 64, 256, 1024)
_TRIES_PER_EFFORT = 12
_MOST_TRIES = 1000
_DEPTH_WEIGHT = 2.0
_SPARE_WEIGHT = 5.0
# The room that is set aside for nodes, and for the links of facts.
_LEAST_ROOM = 10_000
_NODES_PER_STEP = 64
_NODES_PER_TRY = 20
_LINKS_PER_STEP = 64
# The least cost of a rule with its hypothesis.
_CHEAPEST_RULE = 2


class Size(NamedTuple):
    """Of a compressed proof: how many labels it lists, and the characters of those and of its letters."""

    labels: int
    characters: int


class Length(NamedTuple):
    """The logical steps of a proof, the distinct ones among them, and its size."""

    steps: int
    lines: int
    size: Size


class Attempt(NamedTuple):
    """A try at some lines of a verified proof. A new one may be as large as `given`, or else as this one."""

    theorem: int
    steps: Ints
    given: Size | None
    effort: int
    line: int = 0


class Finding(NamedTuple):
    """`line` is where to go on, if anywhere. A shorter proof comes as compressed text, with its length."""

    before: Length
    line: int | None
    shorter: tuple[str, Length] | None = None


class Search(Struct):
    trees: Trees
    facts: Facts
    subgoals: Subgoals
    compressor: Compressor
    root: int
    # The logical steps of the proof in hand, each after those that it uses.
    lines: Ints
    line_count: int
    known_lines: int  # how many of them are facts
    # Per step among the nodes: what it proves, its cost, and its cost as a fact.
    formulas: Ints
    costs: Ints
    fact_costs: Ints
    # What a new proof must beat, and the size that it may not pass, without and with the spaces after its labels.
    best_steps: int
    best_lines: int
    most_size: int
    most_spaced_size: int
    bits: Longs  # per variable of the database

    def __init__(
        self, database: Database, frames: Frames, proofs: Mapping[int, Ints | None], avoided: Collection[int]
    ):
        self.patterns = Patterns(database, frames)
        self.trees = Trees(self.patterns)
        self.facts = Facts(self.trees, Assertions(database, self.patterns, proofs, avoided))
        self.subgoals = Subgoals(self.facts)
        self.compressor = Compressor(database, self.trees)
        self.lines = np.zeros(MOST_NODES, np.int32)
        self.formulas = np.zeros(MOST_NODES, np.int32)
        self.costs = np.zeros(MOST_NODES, np.int32)
        self.fact_costs = np.zeros(MOST_NODES, np.int32)
        self.bits = np.zeros(frames.variables, np.int64)

    def shorten(self, attempt: Attempt) -> Finding | None:
        """It stops at the first gain. None if the proof is too long, or uses a statement that does not parse."""
        theorem, steps, given, effort, first = attempt
        self.subgoals.tries = min(_MOST_TRIES, _TRIES_PER_EFFORT * effort)
        logical = int(np.count_nonzero(self.trees.frames.is_logical[steps[steps >= 0]]))
        expansions = min(EFFORTS[-1], effort * logical)
        room = _NODES_PER_STEP * len(steps) + _NODES_PER_TRY * self.subgoals.tries * expansions
        self.trees.clear(_LEAST_ROOM + room)
        self.facts.clear(_LEAST_ROOM + _LINKS_PER_STEP * len(steps))
        self.facts.assertions.turn_to(theorem, steps)
        self.root = _load(self, theorem, steps)
        if self.root == NO_NODE:
            return None
        before = self._measure(theorem)
        given = given or before.size
        self.best_steps = before.steps
        self.best_lines = before.lines
        self.most_size = given.characters
        self.most_spaced_size = given.characters + given.labels
        _list_lines(self, theorem)
        for line in range(first, self.line_count):
            if _shorten_line(self, theorem, line, effort):
                after = self._measure(theorem)
                return Finding(
                    before, max(0, line - before.lines + after.lines), (self.compressor.text(), after)
                )
            is_spent = (line + 1 - first) * effort >= EFFORTS[-1] or self.trees.count >= self.trees.capacity
            if is_spent and line + 1 < self.line_count:
                return Finding(before, line + 1)
        return Finding(before, None)

    def _measure(self, theorem: int) -> Length:
        compressor = self.compressor
        count_steps(compressor, self.root)
        compress(compressor, theorem)
        return Length(compressor.steps, compressor.lines, Size(compressor.label_count, compressor.size))


@subroutine
def _give_bits(search: Search, theorem: int, steps: Ints) -> None:
    """Each variable of the proof gets a bit, and the set of those that the theorem keeps distinct from it."""
    frames = search.trees.frames
    partners = search.facts.assertions.partners
    search.bits[:] = 0
    partners[:] = 0
    count = 0
    for statements in (row_of(frames.hypotheses, theorem), steps):
        for statement in statements:
            is_variable = statement >= 0 and frames.kinds[statement] == FLOATING
            if is_variable and not search.bits[variable_of(frames, statement)]:
                search.bits[variable_of(frames, statement)] = bit(count)
                count += 1
    group = frames.last_groups[theorem]
    while group != NO_GROUP:
        together = 0
        for variable in row_of(frames.groups, group):
            together |= search.bits[~variable]
        for place in range(len(partners)):
            if together >> place & 1:
                partners[place] |= together & ~(1 << place)
        group = frames.previous_groups[group]


@subroutine
def _load_hypothesis(search: Search, hypothesis: int) -> int:
    trees = search.trees
    leaf = make_node(trees, hypothesis, trees.children[:0])
    if trees.frames.kinds[hypothesis] == FLOATING:
        trees.nodes[leaf]["variables"] = search.bits[variable_of(trees.frames, hypothesis)]
    return leaf


@subroutine
def _load_assertion(search: Search, assertion: int, children: Ints) -> int:
    """A theorem that only builds a formula gives way to that formula, and stands in for it when it is written."""
    trees = search.trees
    frames = trees.frames
    node = make_node(trees, assertion, children)
    conclusion = trees.patterns.conclusions[assertion]
    if not frames.is_logical[assertion] and frames.kinds[assertion] != THEOREM:
        return node
    if conclusion == NO_PATTERN:
        return NO_NODE
    formula = instance_of(trees, conclusion, children)
    if frames.is_logical[assertion]:
        search.formulas[node] = formula
        return node
    if trees.patterns.codes[conclusion] >= 0:
        trees.nodes[formula]["stand_in"] = node
    return formula


@kernel
def _load(search: Search, theorem: int, steps: Ints) -> int:
    trees = search.trees
    frames = trees.frames
    if trees.patterns.conclusions[theorem] == NO_PATTERN:
        return NO_NODE
    trees.is_loading = True
    _give_bits(search, theorem, steps)
    hypotheses = row_of(frames.hypotheses, theorem)
    stack = np.empty(len(steps) + len(hypotheses), np.int32)
    for place, hypothesis in enumerate(hypotheses):
        stack[place] = _load_hypothesis(search, hypothesis)
        if frames.kinds[hypothesis] != FLOATING:
            premise = trees.patterns.premises[frames.hypotheses.starts[theorem] + place]
            search.formulas[stack[place]] = instance_of(trees, premise, stack)
    saved = np.empty(len(steps), np.int32)
    saved_count = 0
    height = 0
    for step in steps:
        if step == SAVE:
            saved[saved_count] = stack[height - 1]
            saved_count += 1
            continue
        if step < 0:
            node = int(saved[FIRST_SAVED - step])
        elif frames.kinds[step] < AXIOM:
            node = _load_hypothesis(search, step)
        else:
            arity = len(row_of(frames.hypotheses, step))
            height -= arity
            node = _load_assertion(search, step, stack[height : height + arity])
        if node == NO_NODE or is_full(trees):
            return NO_NODE
        stack[height] = node
        height += 1
    trees.is_loading = False
    return int(stack[0])


@kernel
def _list_lines(search: Search, theorem: int) -> None:
    """List the lines of the proof whose steps were counted last, and make facts of its hypotheses and of laws."""
    trees = search.trees
    frames = trees.frames
    loaded = trees.count
    search.line_count = 0
    search.known_lines = 0
    for node in range(1, loaded):
        statement = trees.nodes[node]["statement"]
        search.fact_costs[node] = 0
        if not frames.is_logical[statement]:
            continue
        cost = 1
        for child in children_of(trees, node):
            cost = min(UNPROVED - 1, cost + search.fact_costs[child])
        search.costs[node] = cost
        search.fact_costs[node] = 1 if search.compressor.uses[node] > 1 else cost
        if frames.kinds[statement] < AXIOM:
            add_fact(search.facts, search.formulas[node], node, 1, True)
        else:
            search.lines[search.line_count] = node
            search.line_count += 1
    add_laws(search.facts, loaded)


@subroutine
def _is_better(search: Search, theorem: int, line: int, proof: int) -> bool:
    """Whether the whole proof is shorter with this one for the line, and no larger. If so, it stays there."""
    compressor = search.compressor
    if proof == NO_NODE or is_full(search.trees):
        return False
    search.trees.nodes[line]["stand_in"] = proof
    count_steps(compressor, search.root)
    if compressor.steps < search.best_steps and compressor.lines < search.best_lines:
        compress(compressor, theorem)
        spaced_size = compressor.size + compressor.label_count
        fits = compressor.size <= search.most_size and spaced_size <= search.most_spaced_size
        # The lines that stay from the old proof may rest on what is to be avoided.
        if fits and not rests_on_avoided(
            search.facts.assertions, compressor.labels[: compressor.label_count]
        ):
            return True
    search.trees.nodes[line]["stand_in"] = NO_NODE
    return False


@inlined
def _promise(search: Search, subgoal: int) -> float:
    """Lower for a subgoal that is made of what the old proof has, is near the line, and has steps to spare."""
    row = search.subgoals.rows[subgoal]
    novelty = search.trees.nodes[row[WANTED]]["novelty"]
    spare = search.subgoals.bound - row[SPENT]
    return float(novelty + _DEPTH_WEIGHT * row[DEPTH] - _SPARE_WEIGHT * math.log(spare))


@kernel
def _shorten_line(search: Search, theorem: int, number: int, effort: int) -> bool:
    """Only earlier lines are facts, so the new proof cannot hold the line itself."""
    facts = search.facts
    subgoals = search.subgoals
    for earlier in search.lines[search.known_lines : number]:
        add_fact(facts, search.formulas[earlier], earlier, search.fact_costs[earlier], True)
    search.known_lines = number
    line = search.lines[number]
    start_from(subgoals, search.formulas[line], search.costs[line])
    waiting = [(0.0, 0)]
    waiting.pop()
    looked_at = 0
    while True:
        for subgoal in range(looked_at, subgoals.count):
            formula = subgoals.rows[subgoal, WANTED]
            spare = subgoals.bound - subgoals.rows[subgoal, SPENT]
            if formula == NO_NODE or cost_of(facts, formula) < spare:
                proof = proof_by(subgoals, subgoal, search.trees.nodes[formula]["proof"])
                if _is_better(search, theorem, line, proof):
                    return True
            if formula != NO_NODE and spare > _CHEAPEST_RULE:
                heapq.heappush(waiting, (_promise(search, subgoal), subgoal))
        looked_at = subgoals.count
        if not waiting or not effort or is_full(search.trees):
            return False
        effort -= 1
        expand(subgoals, heapq.heappop(waiting)[1])
