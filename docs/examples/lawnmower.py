"""Koza's lawnmower: evolve a program that mows every square of a lawn whose edges wrap round.

The grammar has two sorts, actions and hops, and the fitness is plain Python.
"""

import mgp_logic as mgp

SIDE = 8
MAX_ACTIONS = 150
GRAMMAR = """
?start: action
?action: both | "mow" -> mow
    | "left" -> left
    | "jump" "(" hop ")" -> jump
    | "twice" "(" action ")" -> twice
both.2: "both" "(" action "," action ")"
?hop: "ahead" -> ahead
    | "aside" -> aside
    | "plus" "(" hop "," hop ")" -> plus
%ignore " "
"""


def length_of(hop):
    """A hop as a complex number, for a mower that faces along the real axis."""
    return hop.fold(lambda part, parts: sum(parts) if parts else {"ahead": 1, "aside": 1j}[part.name])


def squares_mown(program):
    place, heading, mown, pending = 0j, 1, set(), [program]
    for _ in range(MAX_ACTIONS):
        while pending and pending[-1].name in ("both", "twice"):
            action = pending.pop()
            pending += action.children[-1], action.children[0]
        if not pending:
            break
        action = pending.pop()
        if action.name == "left":
            heading *= 1j
        else:
            place += heading * (length_of(action.children[0]) if action.name == "jump" else 1)
            mown.add((place.real % SIDE, place.imag % SIDE))
    return len(mown)


problem = mgp.CustomProblem(GRAMMAR, squares_mown, maximise=True, goal=SIDE * SIDE, name="lawnmower")

if __name__ == "__main__":
    result = mgp.evolve(problem, seed=1, stop="stall", patience=10)
    print(result)
    print(result.formulas["best"])
