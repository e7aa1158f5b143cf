"""Looking through the pool for the term or the test that best meets a goal."""

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, Longs, Words
from mgp_logic.compiled.bits import count_ones
from mgp_logic.compiled.hash_table import ABSENT, look_up
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.deduction.goals import ProgramGoal, meets
from mgp_logic.domains.programs.deduction.pool import BLOCK, ProgramPool, salted
from mgp_logic.domains.programs.evaluation.operations import key_of, ones, with_key
from mgp_logic.domains.programs.evaluation.texts import character_at, length_of
from mgp_logic.languages.compiled import Grammar, is_wanted

NO_TERM = -1
# The fewest terms that a scan of the pool reads, and the most that it checks in full after they suit one case.
_FEWEST_TERMS = 256
_MOST_LEADS = 200
_MOST_BEGINNINGS = 4096


class Matcher(Struct):
    """Python replaces the goal and the pool when the cases change."""

    goal: ProgramGoal
    pool: ProgramPool
    new_probes: int  # terms that were tried for the pool, and that no edge has counted yet
    is_usable: Flags  # per shape: whether it has a wanted sort
    # The cases that have a goal, with those that are now wrong first, and each case's key.
    cases: Ints
    case_count: int
    wrong_count: int
    keys: Longs
    misses: int  # of what was found last
    is_negated: bool  # whether the test that was found last serves with its branches swapped
    wants_true: Words
    wants_false: Words
    saved_values: Longs
    saved_masks: Longs
    operands: Ints

    def use(self, goal: ProgramGoal, pool: ProgramPool) -> None:
        count = len(goal.values)
        self.goal = goal
        self.pool = pool
        self.is_usable = np.zeros(len(pool.shapes.symbols), np.bool_)
        self.cases = np.zeros(count, np.int32)
        self.keys, self.saved_values, self.saved_masks = np.zeros((3, count), np.int64)
        self.wants_true, self.wants_false = np.zeros((2, pool.truths.shape[1]), np.uint64)
        self.operands = np.zeros(max(goal.judge.values.store.children.shape[1], 3), np.int32)


@subroutine
def note_wanted_sorts(matcher: Matcher, grammar: Grammar) -> None:
    surcharges = matcher.pool.shapes.surcharges
    for shape in range(len(surcharges)):
        matcher.is_usable[shape] = False
    for sort in range(surcharges.shape[1]):
        if is_wanted(grammar, sort):
            for shape in range(len(surcharges)):
                matcher.is_usable[shape] |= surcharges[shape, sort] >= 0


@subroutine
def list_cases(matcher: Matcher, row: int) -> None:
    """`row` has the values of the subtree that stands at the goal's place now."""
    goal = matcher.goal
    rows = goal.judge.values.code.rows
    count = 0
    wrong = 0
    for case in range(rows.count):
        if goal.masks[case]:
            matcher.cases[count] = case
            if not meets(goal, rows, case, rows.table[row, case]):
                matcher.cases[count] = matcher.cases[wrong]
                matcher.cases[wrong] = case
                wrong += 1
            count += 1
    matcher.case_count = count
    matcher.wrong_count = wrong


@inlined
def _draw_extent(stream: Stream, count: int) -> int:
    """How far to look. Short looks are cheap and favour likely terms, so each order of size is as common."""
    if count <= _FEWEST_TERMS:
        return count
    return min(count, int(_FEWEST_TERMS * (2 * count / _FEWEST_TERMS) ** draw_fraction(stream)))


@subroutine
def note_keys(matcher: Matcher) -> None:
    goal = matcher.goal
    for case in range(len(goal.masks)):
        if goal.masks[case]:
            matcher.keys[case] = key_of(goal.judge.values.code.rows, goal.values[case], goal.width)


@subroutine
def exact_term(matcher: Matcher) -> int:
    """Where the goal gives every bit of every case, the whole pool takes one look-up."""
    goal = matcher.goal
    pool = matcher.pool
    behaviour = np.uint64(0)
    for case in range(len(goal.masks)):
        if goal.masks[case] != ones(goal.width or 64):
            return NO_TERM
        behaviour = with_key(behaviour, matcher.keys[case], case)
    for shape in range(len(matcher.is_usable)):
        if matcher.is_usable[shape] and pool.shapes.kinds[shape] == shape:
            slot = look_up(pool.behaviours, salted(behaviour, shape))
            if slot != ABSENT:
                return int(pool.holders[slot])
    return NO_TERM


@inlined
def _count_misses(matcher: Matcher, term: int, most: int) -> int:
    """It stops counting at `most`."""
    keys = matcher.pool.keys[term // BLOCK]
    misses = 0
    for index in range(matcher.case_count):
        case = np.uint64(matcher.cases[index])
        misses += (keys[case, np.uint64(term % BLOCK)] ^ matcher.keys[case]) & matcher.goal.masks[case] != 0
        if misses == most:
            break
    return misses


@subroutine
def best_term(matcher: Matcher, stream: Stream) -> int:
    """The first with the fewest misses, of those that mend one random case. If none is wrong, it must miss none."""
    goal = matcher.goal
    pool = matcher.pool
    note_keys(matcher)
    best = exact_term(matcher)
    matcher.misses = 0
    if best != NO_TERM:
        return best
    if matcher.wrong_count:
        matcher.misses = matcher.case_count
    else:
        matcher.misses = 1
    case = matcher.cases[draw_below(stream, matcher.wrong_count or matcher.case_count)]
    key = matcher.keys[case]
    if matcher.case_count:
        mask = goal.masks[case]
    else:
        mask = 0
    extent = _draw_extent(stream, pool.count)
    leads = 0
    for start in range(0, extent, BLOCK):
        keys = pool.keys[start // BLOCK, case]
        hits = 0
        for place in range(BLOCK):
            hits += (keys[place] ^ key) & mask == 0
        for place in range(min(BLOCK, extent - start) if hits else 0):
            if (keys[place] ^ key) & mask or not matcher.is_usable[pool.shape_of[start + place]]:
                continue
            misses = _count_misses(matcher, start + place, matcher.misses)
            if misses < matcher.misses:
                best = start + place
                matcher.misses = misses
            leads += 1
            if not misses or leads == _MOST_LEADS:
                return best
    return best


@inlined
def _length_as_beginning(matcher: Matcher, term: int) -> int:
    """The characters of a string term on all cases, or 0 unless it begins the goal on each."""
    goal = matcher.goal
    pool = matcher.pool
    goal_texts = goal.judge.values.code.rows.texts
    total = 0
    for case in range(len(goal.masks)):
        text = 0
        if goal.masks[case]:
            text = pool.code.rows.table[pool.first_row + term, case]
        if length_of(text) > length_of(goal.values[case]):
            return 0
        for place in range(length_of(text)):
            if character_at(pool.code.rows.texts, text, place) != character_at(
                goal_texts, goal.values[case], place
            ):
                return 0
        total += length_of(text)
    return total


@subroutine
def longest_beginning(matcher: Matcher, stream: Stream) -> int:
    """The first of the terms that give the most of the beginning of the goal, which is one for a string."""
    pool = matcher.pool
    best = NO_TERM
    longest = 0
    for term in range(_draw_extent(stream, min(pool.count, _MOST_BEGINNINGS))):
        if matcher.is_usable[pool.shape_of[term]]:
            length = _length_as_beginning(matcher, term)
            if length > longest:
                best = term
                longest = length
    return best


@subroutine
def best_test(matcher: Matcher, stream: Stream, may_negate: bool) -> int:
    """The first of the tests that miss the goal, which is one for a truth, on the fewest cases.

    It must be right on some case of each kind, if the goal has both.
    """
    goal = matcher.goal
    pool = matcher.pool
    wants_true = matcher.wants_true
    wants_false = matcher.wants_false
    for word in range(len(wants_true)):
        wants_true[word] = 0
        wants_false[word] = 0
    true_count = 0
    false_count = 0
    for case in range(len(goal.masks)):
        if goal.masks[case] and goal.values[case] & 1:
            wants_true[case >> 6] |= np.uint64(1) << np.uint64(case & 63)
            true_count += 1
        elif goal.masks[case]:
            wants_false[case >> 6] |= np.uint64(1) << np.uint64(case & 63)
            false_count += 1
    best = NO_TERM
    matcher.misses = true_count + false_count + 1
    for test in range(_draw_extent(stream, pool.test_count)):
        right = 0
        wrong = 0
        for word in range(len(wants_true)):
            right += count_ones(pool.truths[test, word] & wants_true[word])
            wrong += count_ones(pool.truths[test, word] & wants_false[word])
        misses = true_count - right + wrong
        is_negated = may_negate and 2 * misses > true_count + false_count
        if is_negated:
            misses = true_count + false_count - misses
        if misses >= matcher.misses or not matcher.is_usable[pool.shape_of[pool.tests[test]]]:
            continue
        if misses and (right + wrong == 0 or right + wrong == true_count + false_count):
            continue
        best = pool.tests[test]
        matcher.misses = misses
        matcher.is_negated = is_negated
        if not misses:
            break
    return best
