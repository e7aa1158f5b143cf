"""Koza's artificial ant and lawnmower: programs that steer something over a grid whose edges wrap round."""

import itertools

import mgp_logic as mgp

ANT = """
?start: action
?action: "if_food" "(" action "," action ")" -> if_food
    | "two" "(" action "," action ")" -> two
    | "three" "(" action "," action "," action ")" -> three
    | "move" -> move
    | "left" -> left
    | "right" -> right
%ignore " "
"""
# The Santa Fe trail, as straight legs from the top left corner: a heading, then # for food and . for a gap.
TRAIL = (
    "E### S##### E###.##### S####.####..#######. W#####..##.. S####.. E####.. N##. E#######.. "
    "N###..####... E#... N##..####.. E##.. N##. E###.. S##.#..#..#.. W###... S#... E#... S#... W#... S#"
)
SIDE, HEADINGS, STEPS_FOR_ALL = 32, "ESWN", 600
OFFSETS = (1, 0), (0, 1), (-1, 0), (0, -1)
# A pose is 4 * square + heading. This is the pose after a move.
AHEAD = [
    4 * ((x + dx) % SIDE + (y + dy) % SIDE * SIDE) + heading
    for y in range(SIDE)
    for x in range(SIDE)
    for heading, (dx, dy) in enumerate(OFFSETS)
]
MOWER = """
?start: action
?action: both | "mow" -> mow
    | "left" -> left
    | "jump" "(" hop ")" -> jump
both.3: "both" "(" action "," action ")"
?hop: "ahead" -> ahead
    | "aside" -> aside
    | "plus" "(" hop "," hop ")" -> plus
%ignore " "
"""


def food_left(program, food, steps):
    """Run the program again and again, until the steps are used up or the ant goes round in circles."""
    food, pose, starts = set(food), 0, set()
    while food and pose not in starts:
        starts.add(pose)
        pending = list(program)
        while pending:
            action = pending.pop()
            if type(action) is tuple:
                pending += action[AHEAD[pose] >> 2 not in food]
                continue
            if action:
                pose = pose & ~3 | (pose + action) & 3
            elif (pose := AHEAD[pose]) >> 2 in food:
                food.remove(pose >> 2)
                starts.clear()
            if not (steps := steps - 1):
                return len(food)
    return len(food)


def ant(size):
    """Eat the first `size` of the trail's 89 pieces of food, with steps in proportion to their distance."""
    pose, squares = 0, []
    for heading, *marks in TRAIL.split():
        for mark in marks:
            pose = AHEAD[pose & ~3 | HEADINGS.index(heading)]
            squares.append(pose >> 2 if mark == "#" else None)
    food = [square for square in squares if square is not None][:size]
    steps = STEPS_FOR_ALL * (squares.index(food[-1]) + 1) // len(squares)
    # A program is a stack of actions: quarter turns to the right, 0 for a move, or a pair of branches.
    compiled = mgp.Interpreter(
        {
            "if_food": lambda *branches: [branches],
            "two": lambda first, second: second + first,
            "three": lambda first, second, third: third + second + first,
            "move": [0],
            "right": [1],
            "left": [3],
        }
    )
    return mgp.CustomProblem(
        ANT, lambda tree: food_left(compiled(tree), food, steps), goal=0, name=f"ant-{size}"
    )


def lawnmower(size):
    """Mow a lawn of `size` by `size` squares. The mower stops after twice as many moves as there are squares."""
    # Places and headings are complex numbers. A program is its turn, and its moves as seen from its start.
    compiled = mgp.Interpreter(
        {
            "both": lambda first, second: (
                first[0] * second[0],
                first[1] + (second[1] if first[0] == 1 else list(map(first[0].__mul__, second[1]))),
            ),
            "mow": (1 + 0j, [1 + 0j]),
            "left": (1j, []),
            "jump": lambda hop: (1 + 0j, [hop]),
            "ahead": 1 + 0j,
            "aside": 1j,
            "plus": complex.__add__,
        }
    )

    def unmown(tree):
        places = itertools.accumulate(compiled(tree)[1][: 2 * size**2])
        return size**2 - len({place.real % size * size + place.imag % size for place in places})

    return mgp.CustomProblem(MOWER, unmown, goal=0, name=f"lawnmower-{size}")
