"""Programs that build text."""

import operator

import mgp_logic as mgp

SENTENCE = "tobeornottobethatisthequestionwhethertisnoblerinthemindtosuffer"
LETTERS = r"""
?start: text
?text: join | input
join.8: "(" text "+" text ")"
input: /[a-z]/
%ignore " "
"""
NAMES = ["ada", "brook", "cyrus", "dinah", "emil", "freya", "gus", "hedda", "ivo", "june", "kit"]
EXAMPLES = 4
EDITS = r"""
?start: text
?text: join | input
    | "upper" "(" text ")" -> upper
    | "first" "(" text ")" -> first
    | "last" "(" text ")" -> last
    | "dot" -> dot
    | "dash" -> dash
join.3: "(" text "+" text ")"
input: /name\d+/
%ignore " "
"""


def mistakes(text, wanted):
    """For each place whether its letter is wrong, and then how many letters there are too many."""
    return [*map(operator.ne, text.ljust(len(wanted)), wanted), max(len(text) - len(wanted), 0)]


def spelling(size):
    """Spell the first `size` letters of a sentence. A letter put in or left out shifts all that follow it."""
    wanted = SENTENCE[:size]
    letters = sorted(set(SENTENCE))
    value = mgp.Interpreter({"join": operator.add, **dict(zip(letters, letters, strict=True))})
    return mgp.CustomProblem(
        LETTERS, lambda tree: mistakes(value(tree), wanted), inputs=letters, goal=0, name=f"spelling-{size}"
    )


def initials(size):
    """Turn `size` names into initials, as "ada" and "brook" into "A.B.". A value has a text for each example."""
    columns = {
        f"name{n}": [NAMES[(n + 5 * row) % len(NAMES)] for row in range(EXAMPLES)] for n in range(size)
    }
    wanted = ["".join(f"{name[0].upper()}." for name in row) for row in zip(*columns.values(), strict=True)]
    meanings = {
        "join": lambda left, right: list(map(operator.add, left, right)),
        "upper": lambda texts: list(map(str.upper, texts)),
        "first": lambda texts: [text[0] for text in texts],
        "last": lambda texts: [text[-1] for text in texts],
        "dot": ["."] * EXAMPLES,
        "dash": ["-"] * EXAMPLES,
    }
    value = mgp.Interpreter(meanings | columns)

    def errors(tree):
        return [error for example in map(mistakes, value(tree), wanted) for error in example]

    return mgp.CustomProblem(EDITS, errors, inputs=list(columns), goal=0, name=f"initials-{size}")
