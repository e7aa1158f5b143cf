"""The deductive primitives. Each works out the goal at its cursor, and takes from the pool what meets it."""

from mgp_logic.compiled.kernel import callback, inlined, subroutine
from mgp_logic.compiled.random import draw_below
from mgp_logic.domains.programs.deduction.conditionals import ELSE, TEST, THEN
from mgp_logic.domains.programs.deduction.goals import (
    VARIANTS,
    aim_at_root,
    narrow,
    narrow_to_test,
    spare_copy,
)
from mgp_logic.domains.programs.deduction.matching import (
    NO_TERM,
    Matcher,
    best_term,
    best_test,
    exact_term,
    list_cases,
    longest_beginning,
    note_keys,
    note_wanted_sorts,
)
from mgp_logic.domains.programs.deduction.pool import tree_of
from mgp_logic.domains.programs.evaluation.operations import ones
from mgp_logic.domains.programs.evaluation.texts import length_of, part_of
from mgp_logic.domains.programs.evaluation.values import make_room, value_of
from mgp_logic.languages.compiled import accepts, allows, fits, is_wanted, want_sort
from mgp_logic.operators.cursors import (
    ROOT,
    MachineState,
    enter,
    focus_of,
    frame_of,
    give,
    level_of,
    sources_of,
    trace_path,
    want_sorts_at,
    whole_tree,
)
from mgp_logic.operators.holes import draw_function
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.primitives.sorted_edits import node_over
from mgp_logic.terms.store import (
    NONE,
    arity_of,
    child_of,
    depth_of,
    make_leaf,
    make_node,
    make_pair,
    size_of,
    symbol_of,
    with_child,
)

# `invert` draws this many functions before it fails.
_TRIES = 6
# With more operands, its nodes might not fit the room that the store keeps for one primitive.
_MOST_OPERANDS = 8
_MOST_PIECES = 12


@inlined
def _can_be_run(machine: MachineState, tree: int) -> bool:
    return (
        depth_of(machine.store, tree) <= machine.max_depth and size_of(machine.store, tree) <= machine.budget
    )


@subroutine
def _find_goal(machine: MachineState, matcher: Matcher, levels: int) -> int:
    """Go so many levels from the root towards the last argument's cursor, and return the node there or `NONE`."""
    node = whole_tree(machine, 0)[0]
    # A tree with a misplaced sort could take a number for a string.
    if not (_can_be_run(machine, node) and accepts(machine.grammar, node)):
        return NONE
    machine.probes += matcher.new_probes
    matcher.new_probes = 0
    goal = matcher.goal
    make_room(goal.judge.values)
    goal.variant = draw_below(machine.stream, VARIANTS)
    aim_at_root(goal)
    trace_path(machine, frame_of(machine, 0), machine.scratch)
    for level in range(levels):
        place = machine.frames[machine.scratch[level]]["place"]
        narrow(goal, node, place)
        node = child_of(machine.store, node, place)
    return node


@subroutine
def _fitting_constant(machine: MachineState, matcher: Matcher) -> int:
    """Where the grammar allows any number: the one that meets the goal on every case, or `NONE`."""
    grammar = machine.grammar
    goal = matcher.goal
    if matcher.case_count < 2 or not goal.width:
        return NONE
    value = 0
    for index in range(matcher.case_count):
        value |= goal.values[matcher.cases[index]]
    for index in range(matcher.case_count):
        case = matcher.cases[index]
        if (value ^ goal.values[case]) & goal.masks[case]:
            return NONE
    if value >> (goal.width - 1):
        value |= ~ones(goal.width)
    for production in range(len(grammar.sorts)):
        symbol = grammar.symbols[production]
        if grammar.valued[production] and is_wanted(grammar, grammar.sorts[production]):
            if allows(grammar, symbol, float(value)):
                return make_leaf(machine.store, symbol, float(value))
            return NONE
    return NONE


@subroutine
def _fitted(machine: MachineState, matcher: Matcher, present: int) -> int:
    """A tree of a wanted sort to take the present one's place, or `NONE`. The goal is that of the place."""
    list_cases(matcher, value_of(matcher.goal.judge.values, present))
    note_wanted_sorts(matcher, machine.grammar)
    machine.probes += 1
    term = best_term(matcher, machine.stream)
    if term == NO_TERM or matcher.misses:
        constant = _fitting_constant(machine, matcher)
        if constant or term == NO_TERM:
            return constant
    if not matcher.wrong_count and matcher.pool.sizes[term] > size_of(machine.store, present):
        return NONE
    return tree_of(matcher.pool, machine.store, term)


@subroutine
def _fitted_test(machine: MachineState, matcher: Matcher, first: int, second: int, may_negate: bool) -> int:
    """A test of a wanted sort that chooses between these two trees, or `NONE`."""
    goal = matcher.goal
    narrow_to_test(goal, spare_copy(goal, first, 0), spare_copy(goal, second, 1))
    note_wanted_sorts(matcher, machine.grammar)
    machine.probes += 1
    term = best_test(matcher, machine.stream, may_negate)
    if term == NO_TERM:
        return NONE
    return tree_of(matcher.pool, machine.store, term)


@callback
def fit(machine: MachineState, matcher: Matcher, _argument: int) -> int:
    store = machine.store
    frame = frame_of(machine, 0)
    places = matcher.pool.shapes.conditionals[symbol_of(store, machine.frames[frame]["parent"])]
    is_test = frame != ROOT and places[TEST] == machine.frames[frame]["place"]
    node = _find_goal(machine, matcher, level_of(machine, frame) - is_test)
    if not node:
        return FAILED
    want_sorts_at(machine, frame)
    if is_test:
        tree = _fitted_test(
            machine, matcher, child_of(store, node, places[THEN]), child_of(store, node, places[ELSE]), False
        )
    else:
        tree = _fitted(machine, matcher, node)
    give(machine, 1, tree, frame, sources_of(machine, 0))
    return 0 if tree else FAILED


@subroutine
def _around(machine: MachineState, matcher: Matcher, production: int, kept: int) -> int:
    """The production's node over the subtree at the cursor, with small random trees in its other places."""
    matcher.operands[:] = NONE
    matcher.operands[kept] = focus_of(machine, 0)
    node = node_over(machine, production, matcher.operands)
    return node if node and _can_be_run(machine, node) else NONE


@subroutine
def _draw_place_for(machine: MachineState, production: int, tree: int) -> int:
    """One of the production's places that the tree fits, or -1."""
    grammar = machine.grammar
    arity = machine.store.arities[grammar.symbols[production]]
    turn = draw_below(machine.stream, arity)
    for step in range(arity):
        want_sort(grammar, grammar.below[production, (turn + step) % arity])
        if fits(grammar, tree):
            return int((turn + step) % arity)
    return -1


@subroutine
def _copy_goal(matcher: Matcher, is_saving: bool) -> None:
    goal = matcher.goal
    for case in range(len(goal.values)):
        if is_saving:
            matcher.saved_values[case] = goal.values[case]
            matcher.saved_masks[case] = goal.masks[case]
        else:
            goal.values[case] = matcher.saved_values[case]
            goal.masks[case] = matcher.saved_masks[case]


@callback
def invert(machine: MachineState, matcher: Matcher, _argument: int) -> int:
    """Put a function above the subtree, and fit its other arguments in turn. The cursor goes to the last of them."""
    store = machine.store
    grammar = machine.grammar
    goal = matcher.goal
    frame = frame_of(machine, 0)
    if not _find_goal(machine, matcher, level_of(machine, frame)):
        return FAILED
    width = goal.width
    _copy_goal(matcher, True)
    for _ in range(_TRIES):
        want_sorts_at(machine, frame)
        production = draw_function(machine)
        if production < 0 or matcher.pool.shapes.conditionals[grammar.symbols[production], TEST] >= 0:
            continue
        if store.arities[grammar.symbols[production]] > _MOST_OPERANDS:
            continue
        kept = _draw_place_for(machine, production, focus_of(machine, 0))
        if kept >= 0:
            node = _around(machine, matcher, production, kept)
        else:
            node = NONE
        last = -1
        for place in range(arity_of(store, node) if node else 0):
            if place == kept:
                continue
            _copy_goal(matcher, False)
            goal.width = width
            narrow(goal, node, place)
            want_sort(grammar, grammar.below[production, place])
            operand = _fitted(machine, matcher, child_of(store, node, place))
            if not matcher.case_count:
                break
            last = place
            if operand and depth_of(store, operand) < machine.max_depth:
                node = with_child(store, node, place, operand)
        if last >= 0:
            sources = sources_of(machine, 0)
            give(machine, 1, child_of(store, node, last), enter(machine, node, frame, last, sources), sources)
            return 0
    return FAILED


@subroutine
def _drop_beginning(matcher: Matcher, term: int) -> bool:
    """Take the term's strings off the front of the goal. Return whether anything is left."""
    goal = matcher.goal
    pool = matcher.pool
    left = 0
    for case in range(len(goal.masks)):
        if goal.masks[case]:
            length = length_of(pool.code.rows.table[pool.first_row + term, case])
            goal.values[case] = part_of(goal.values[case], length, length_of(goal.values[case]))
            left += length_of(goal.values[case])
    return left > 0


@callback
def spell(machine: MachineState, matcher: Matcher, concat: int) -> int:
    """Join terms that give the goal piece by piece, as far as they can. `concat` is the symbol that joins two."""
    frame = frame_of(machine, 0)
    if not _find_goal(machine, matcher, level_of(machine, frame)) or matcher.goal.width:
        return FAILED
    want_sorts_at(machine, frame)
    note_wanted_sorts(matcher, machine.grammar)
    tree = NONE
    for _ in range(_MOST_PIECES):
        machine.probes += 1
        note_keys(matcher)
        term = exact_term(matcher)
        if term == NO_TERM:
            term = longest_beginning(matcher, machine.stream)
        if term == NO_TERM:
            break
        piece = tree_of(matcher.pool, machine.store, term)
        if tree:
            tree = make_pair(machine.store, concat, tree, piece)
        else:
            tree = piece
        if not _drop_beginning(matcher, term):
            break
    give(machine, 1, tree, frame, sources_of(machine, 0))
    return 0 if tree else FAILED


@subroutine
def _draw_conditional(machine: MachineState, matcher: Matcher, donor: int) -> int:
    """The production of a conditional that may stand at the cursor and have the donor as a branch, or -1."""
    grammar = machine.grammar
    count = len(grammar.sorts)
    turn = draw_below(machine.stream, count)
    want_sorts_at(machine, frame_of(machine, 0))
    for step in range(count):
        production = turn + step - count * (turn + step >= count)
        places = matcher.pool.shapes.conditionals[grammar.symbols[production]]
        if (
            places[TEST] >= 0
            and grammar.weights[production]
            and is_wanted(grammar, grammar.sorts[production])
        ):
            want_sort(grammar, grammar.below[production, places[THEN]])
            if fits(grammar, donor):
                return production
            return -1
    return -1


@callback
def split(machine: MachineState, matcher: Matcher, _argument: int) -> int:
    """Join the first argument's subtree to the second's, under the test that best parts the cases of each."""
    donor = focus_of(machine, 1)
    frame = frame_of(machine, 0)
    grammar = machine.grammar
    if not (_can_be_run(machine, donor) and _find_goal(machine, matcher, level_of(machine, frame))):
        return FAILED
    production = _draw_conditional(machine, matcher, donor)
    if production < 0:
        return FAILED
    symbol = grammar.symbols[production]
    places = matcher.pool.shapes.conditionals[symbol]
    want_sort(grammar, grammar.below[production, places[TEST]])
    test = _fitted_test(machine, matcher, donor, focus_of(machine, 0), True)
    if not test:
        return FAILED
    matcher.operands[places[TEST]] = test
    matcher.operands[places[ELSE if matcher.is_negated else THEN]] = donor
    matcher.operands[places[THEN if matcher.is_negated else ELSE]] = focus_of(machine, 0)
    node = make_node(machine.store, symbol, matcher.operands)
    give(machine, 2, node, frame, sources_of(machine, 0) | sources_of(machine, 1))
    return 0
