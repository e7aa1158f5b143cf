"""The holes of a template, each of which is filled once per application of an operator."""

from enum import IntEnum

from mgp_logic.terms.term import Symbol, Term


class Kind(IntEnum):
    """What a node of a pattern or a template is."""

    SYMBOL = 0  # one of the target's symbols
    VARIABLE = 1  # what the pattern matched there
    LEAF = 2  # a random leaf; in a pattern, any leaf
    UNUSED = 3  # a random leaf that is in neither the first parent nor another hole, while there is one
    PART = 4  # a random subtree of the second parent
    MATE = 5  # the whole second parent
    FRESH = 6  # a random tree
    EITHER = 7  # the subtree at the cursor half of the time, and otherwise a random leaf
    FUNCTION = 8  # a random function, whose places take these arguments in turn
    CONSTANT = 9  # a constant with a random value; in a pattern, with any value
    NUMBER = 10  # a constant with the value that is written


HOLES = {
    **{f"leaf{number}": Kind.LEAF for number in range(1, 5)},
    **{f"unused{number}": Kind.UNUSED for number in range(1, 5)},
    **{f"part{number}": Kind.PART for number in range(1, 3)},
    **{f"fresh{number}": Kind.FRESH for number in range(1, 3)},
    "mate": Kind.MATE,
    "either": Kind.EITHER,
}
ANY_FUNCTION = "any_function"
# A grammar's names are in lower case, so an operator has these where a rule file has X, Y and Z.
VARIABLES = {"tree1": "X", "tree2": "Y", "tree3": "Z"}
TEMPLATE_SYMBOLS = frozenset(
    [*(Symbol(name, 0) for name in (*HOLES, *VARIABLES)), Symbol(ANY_FUNCTION, 1), Symbol(ANY_FUNCTION, 2)]
)
REWRITE = Symbol("rewrite", 3)
# In a rule, these brackets tell one of the target's leaves from a variable.
LEAF_MARK = "()"


def is_variable(term: Term) -> bool:
    """Whether this part of a rule is a variable or a hole."""
    named = term.name in ("true", "false") or term.name.endswith(LEAF_MARK)
    return not term.children and term.value is None and not named
