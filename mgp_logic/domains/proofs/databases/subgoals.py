"""Steps back from a formula by the database's rules.

A subgoal is a proof with one gap. Its last step is a rule of which one hypothesis is the gap, and all others are facts.
"""

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, LongTable
from mgp_logic.compiled.bits import count_ones, lowest_one
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.assertions import (
    ASSERTION,
    PATTERN,
    RULES,
    find_entries,
    keeps_conditions,
)
from mgp_logic.domains.proofs.databases.facts import END, FORMULA, LENGTH, NEXT, Facts, cost_of, facts_for
from mgp_logic.domains.proofs.databases.frames import row_length
from mgp_logic.domains.proofs.databases.patterns import MOST_PLACES, variables_in
from mgp_logic.domains.proofs.databases.trees import NO_MATCH, NO_NODE, instance_of, make_node, match

_MOST_SUBGOALS = 2**20
# A gap may leave so many of its variables for the other hypotheses to settle.
_MOST_OPEN_VARIABLES = 2
_NO_GAP = -1
_EXHAUSTED = -1
# The columns of a subgoal. Where its last step left no gap, its formula is `NO_NODE`.
WANTED, SPENT, DEPTH, _PARENT, _RULE, _GAP, _FIRST_VALUE = range(7)
# The columns of a choice among the facts for one hypothesis, with how things stood before it.
_BOUND, _LEFT, _COST, _OPEN, _PLACE, _LINK = range(6)


class Subgoals(Struct):
    facts: Facts
    rows: IntTable  # the first is the line itself
    count: int
    kept_values: Ints  # the children of each subgoal's last step
    values_used: int
    tries: int  # the most facts that one rule is tried with, the latest first
    bound: int  # a new proof must cost less than this
    # The rule in hand.
    found: Ints
    values: Ints
    choices: LongTable

    def __init__(self, facts: Facts):
        self.facts = facts
        self.rows = np.zeros((_MOST_SUBGOALS, 7), np.int32)
        self.kept_values = np.zeros(8 * _MOST_SUBGOALS, np.int32)
        self.found = np.zeros_like(facts.found)
        self.values = np.zeros(MOST_PLACES, np.int32)
        self.choices = np.zeros((MOST_PLACES + 1, 6), np.int64)


@inlined
def start_from(subgoals: Subgoals, formula: int, bound: int) -> None:
    subgoals.rows[0, WANTED] = formula
    subgoals.facts.trees.nodes[formula]["subgoal"] = 0
    subgoals.count = 1
    subgoals.values_used = 0
    subgoals.bound = bound


@subroutine
def _add(subgoals: Subgoals, parent: int, rule: int, gap: int, formula: int, spent: int) -> None:
    trees = subgoals.facts.trees
    rows = subgoals.rows
    arity = row_length(trees.frames.hypotheses, rule)
    if subgoals.count == len(rows) or subgoals.values_used + arity > len(subgoals.kept_values):
        return
    known = trees.nodes[formula]["subgoal"]
    if (
        gap != _NO_GAP
        and known < subgoals.count
        and rows[known, WANTED] == formula
        and rows[known, SPENT] <= spent
    ):
        return
    if not keeps_conditions(subgoals.facts.assertions, trees, rule, subgoals.values):
        return
    trees.nodes[formula]["subgoal"] = subgoals.count
    row = rows[subgoals.count]
    row[WANTED] = formula
    row[SPENT] = spent
    row[DEPTH] = rows[parent, DEPTH] + 1
    row[_PARENT] = parent
    row[_RULE] = rule
    row[_GAP] = gap
    row[_FIRST_VALUE] = subgoals.values_used
    for place in range(arity):
        subgoals.kept_values[subgoals.values_used + place] = subgoals.values[place]
    subgoals.values_used += arity
    subgoals.count += 1


@inlined
def _premise(subgoals: Subgoals, rule: int, place: int) -> int:
    trees = subgoals.facts.trees
    return int(trees.patterns.premises[trees.frames.hypotheses.starts[rule] + place])


@subroutine
def _settle(subgoals: Subgoals, rule: int, level: int) -> bool:
    """Take the hypotheses whose variables all have values. False if they cost too much, or leave two gaps."""
    facts = subgoals.facts
    trees = facts.trees
    choice = subgoals.choices[level]
    places = choice[_LEFT]
    while places:
        place = lowest_one(np.uint64(places))
        places &= places - 1
        premise = _premise(subgoals, rule, place)
        if variables_in(trees.patterns, premise) & ~choice[_BOUND]:
            continue
        choice[_LEFT] &= ~(1 << place)
        formula = instance_of(trees, premise, subgoals.values)
        # Each hypothesis already counts 1.
        extra = cost_of(facts, formula) - 1
        # A rule's only hypothesis stays the gap even if it is a fact, since it may have a cheaper proof.
        may_be_bettered = extra > 1 and facts.assertions.essentials[rule] == 1 << place
        if choice[_COST] + extra < subgoals.bound and not may_be_bettered:
            choice[_COST] += extra
            subgoals.values[place] = trees.nodes[formula]["proof"]
        elif choice[_OPEN] == _NO_GAP:
            choice[_OPEN] = place
        else:
            return False
    return True


@subroutine
def _choose_hypothesis(subgoals: Subgoals, rule: int, level: int) -> None:
    """The one that the fewest facts may fit."""
    facts = subgoals.facts
    choice = subgoals.choices[level]
    fewest = len(facts.links)
    places = choice[_LEFT]
    while places and fewest:
        place = lowest_one(np.uint64(places))
        places &= places - 1
        link = facts_for(facts, _premise(subgoals, rule, place), subgoals.values, choice[_BOUND])
        if facts.links[link, LENGTH] < fewest:
            fewest = facts.links[link, LENGTH]
            choice[_PLACE] = place
            choice[_LINK] = link


@subroutine
def _open_level(subgoals: Subgoals, parent: int, rule: int, level: int) -> None:
    """Add the subgoal if no hypothesis is left, and otherwise make ready to choose a fact for one."""
    trees = subgoals.facts.trees
    choice = subgoals.choices[level]
    choice[_LINK] = _EXHAUSTED
    if not _settle(subgoals, rule, level):
        return
    if choice[_LEFT]:
        _choose_hypothesis(subgoals, rule, level)
    elif choice[_OPEN] == _NO_GAP:
        _add(subgoals, parent, rule, _NO_GAP, NO_NODE, choice[_COST])
    elif not variables_in(trees.patterns, _premise(subgoals, rule, choice[_OPEN])) & ~choice[_BOUND]:
        formula = instance_of(trees, _premise(subgoals, rule, choice[_OPEN]), subgoals.values)
        if formula != NO_NODE:
            _add(subgoals, parent, rule, choice[_OPEN], formula, choice[_COST] - 1)


@subroutine
def _take_choice(subgoals: Subgoals, rule: int, level: int) -> bool:
    """Fill in the next level from the next fact or, after the last, by leaving the hypothesis as the gap."""
    facts = subgoals.facts
    trees = facts.trees
    choice = subgoals.choices[level]
    following = subgoals.choices[level + 1]
    premise = _premise(subgoals, rule, choice[_PLACE])
    following[_LEFT] = choice[_LEFT] & ~(1 << choice[_PLACE])
    if choice[_LINK] == END:
        choice[_LINK] = _EXHAUSTED
        following[_BOUND] = choice[_BOUND]
        following[_COST] = choice[_COST]
        following[_OPEN] = choice[_PLACE]
        unbound = count_ones(np.uint64(variables_in(trees.patterns, premise) & ~choice[_BOUND]))
        return bool(choice[_OPEN] == _NO_GAP and following[_LEFT] != 0 and unbound <= _MOST_OPEN_VARIABLES)
    formula = facts.links[choice[_LINK], FORMULA]
    choice[_LINK] = facts.links[choice[_LINK], NEXT]
    following[_COST] = choice[_COST] + trees.nodes[formula]["cost"] - 1
    if following[_COST] >= subgoals.bound:
        return False
    following[_BOUND] = match(trees, premise, formula, subgoals.values, choice[_BOUND])
    following[_OPEN] = choice[_OPEN]
    subgoals.values[choice[_PLACE]] = trees.nodes[formula]["proof"]
    return bool(following[_BOUND] != NO_MATCH)


@subroutine
def expand(subgoals: Subgoals, parent: int) -> None:
    """Add the subgoals that each rule leads to from this one."""
    assertions = subgoals.facts.assertions
    trees = subgoals.facts.trees
    formula = subgoals.rows[parent, WANTED]
    first = subgoals.choices[0]
    for entry in subgoals.found[: find_entries(assertions, trees, RULES, formula, subgoals.found)]:
        rule = assertions.entries[entry, ASSERTION]
        first[_LEFT] = assertions.essentials[rule]
        first[_COST] = subgoals.rows[parent, SPENT] + 1 + count_ones(np.uint64(first[_LEFT]))
        if first[_COST] >= subgoals.bound:
            continue
        first[_BOUND] = match(trees, assertions.entries[entry, PATTERN], formula, subgoals.values, 0)
        if first[_BOUND] == NO_MATCH:
            continue
        first[_OPEN] = _NO_GAP
        _open_level(subgoals, parent, rule, 0)
        level = 0
        for _ in range(subgoals.tries):
            while level >= 0 and subgoals.choices[level, _LINK] == _EXHAUSTED:
                level -= 1
            if level < 0:
                break
            if _take_choice(subgoals, rule, level):
                level += 1
                _open_level(subgoals, parent, rule, level)


@subroutine
def proof_by(subgoals: Subgoals, subgoal: int, filling: int) -> int:
    """The proof of the line, with this one in the subgoal's gap."""
    trees = subgoals.facts.trees
    while subgoal:
        row = subgoals.rows[subgoal]
        arity = row_length(trees.frames.hypotheses, row[_RULE])
        values = subgoals.kept_values[row[_FIRST_VALUE] : row[_FIRST_VALUE] + arity]
        if row[_GAP] != _NO_GAP:
            values[row[_GAP]] = filling
        filling = make_node(trees, row[_RULE], values)
        subgoal = row[_PARENT]
    return filling
