"""The royal tree of Punch, Zongker and Goodman (1996), in which only the tree's shape is scored."""

import functools

import mgp_logic as mgp

LEVELS = "xabcdef"
FULL_BONUS, PARTIAL_BONUS, PENALTY, COMPLETE_BONUS = 2, 1, 1 / 3, 2


def judge(level, *children):
    """A subtree's level, its score, and whether it is perfect."""
    score, perfect = 0, True
    for child_level, child_score, child_perfect in children:
        fitting = child_level == level - 1
        perfect = perfect and fitting and child_perfect
        score += child_score * ((FULL_BONUS if child_perfect else PARTIAL_BONUS) if fitting else PENALTY)
    return level, score * COMPLETE_BONUS if perfect else score, perfect


def royal_tree(size):
    """The function of level n takes n operands. It is perfect if they are perfect trees of the level below."""
    functions, meanings, best = [], {"x": (0, 1, True)}, 1
    for level, name in enumerate(LEVELS[1 : size + 1], 1):
        operands = ' "," '.join(["tree"] * level)
        functions.append(f'"{name}" "(" {operands} ")" -> {name}')
        meanings[name] = functools.partial(judge, level)
        best *= level * FULL_BONUS * COMPLETE_BONUS
    grammar = f'?start: tree\n?tree: x | {" | ".join(functions)}\nx.{size}: "x"\n%ignore " "\n'
    value = mgp.Interpreter(meanings)

    def score(tree):
        # A huge tree can add up more points than the perfect one, but it is no solution.
        level, points, perfect = value(tree)
        return best if perfect and level == size else min(points, best - 1)

    return mgp.CustomProblem(grammar, score, maximise=True, goal=best, name=f"royal_tree-{size}")
