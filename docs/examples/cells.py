"""Spreadsheet tasks: find the formula that fills a column, from a few examples. It needs `rapidfuzz`.

The grammar has two sorts, texts and numbers. A and B are the cells that a formula may read.
"""

import operator

from rapidfuzz.distance import Levenshtein

import mgp_logic as mgp

GRAMMAR = """
?start: string
?string: "join" "(" string "," string ")" -> join
    | "cut" "(" string "," number "," number ")" -> cut
    | "replace" "(" string "," string "," string ")" -> replace
    | ESCAPED_STRING -> text
    | /[AB]/ -> input
?number: "find" "(" string "," string "," number ")" -> find
    | "length" "(" string ")" -> length
    | "(" number "+" number ")" -> plus
    | "(" number "-" number ")" -> minus
    | "0" -> zero
    | "1" -> one
%import common.ESCAPED_STRING
%ignore " "
"""
# As in Python, a negative place counts from the end, and `find` gives -1 if it finds nothing.
FUNCTIONS = {
    "join": operator.add,
    "cut": lambda text, start, end: text[start:end],
    "replace": lambda text, old, new: text.replace(old, new, 1),
    "find": str.find,
    "length": len,
    "plus": operator.add,
    "minus": operator.sub,
}

# Each task has its text constants and its examples, where a bar separates A from B. Short formulas come first.
# fmt: off
TASKS = {
    "decimal_point": ([",", "."],
        {"3,5": "3.5", "120,75": "120.75", "0,001": "0.001", "42": "42"}),
    "drop_unit": ([" kg", ""],
        {"7 kg": "7", "12.5 kg": "12.5", "980 kg": "980", "0.125 kg": "0.125"}),
    "full_name": ([" "],
        {"Ada|Byron": "Ada Byron", "Tom|Li": "Tom Li", "Ingrid|Moe": "Ingrid Moe", "Jo|Okafor": "Jo Okafor"}),
    "initial": (["."],
        {"Maria": "M.", "Bo": "B.", "Kenji": "K.", "Theodora": "T."}),
    "unquote": (["'"],
        {"'yes'": "yes", "'it's late'": "it's late", "'A4'": "A4", "'o'clock'": "o'clock"}),
    "user_name": (["@"],
        {"ann@mail.org": "ann", "j.smith@uni.edu": "j.smith", "bo@x.io": "bo", "sales@shop.com": "sales"}),
    "first_word": ([" "],
        {"red wine": "red", "a cup of tea": "a", "orange juice": "orange", "cold fresh milk": "cold"}),
    "file_stem": (["."],
        {"notes.txt": "notes", "a.py": "a", "holiday.jpeg": "holiday", "main.c": "main"}),
    "dashed_date": (["/", "-"],
        {"1/2/2020": "1-2-2020", "15/11/98": "15-11-98", "7/10/2001": "7-10-2001", "30/6/15": "30-6-15"}),
    "area_code": (["(", ")"],
        {"(020) 7946": "020", "(0161) 496": "0161", "(01632) 96": "01632", "(04) 55501": "04"}),
    "login": (["_"],
        {"ada|byron": "a_byron", "tom|li": "t_li", "ingrid|moe": "i_moe", "jo|okafor": "j_okafor"}),
    "extension": (["."],
        {"notes.txt": "txt", "a.py": "py", "holiday.jpeg": "jpeg", "main.c": "c"}),
    "domain": (["@"],
        {"ann@mail.org": "mail.org", "j.smith@u.edu": "u.edu", "bo@x.io": "x.io", "it@shop.com": "shop.com"}),
    "surname": ([" "],
        {"Ada Byron": "Byron", "Tom Li": "Li", "Ingrid Moe": "Moe", "Jo Okafor": "Okafor"}),
    "hidden_user": (["@", "***"],
        {"ann@a.org": "a***@a.org", "j.smith@u.edu": "j***@u.edu", "bo@x.io": "b***@x.io", "info@b.de": "i***@b.de"}),
    "short_name": ([" ", "."],
        {"Ada Byron": "A. Byron", "Tom Li": "T. Li", "Ingrid Moe": "I. Moe", "Jo Okafor": "J. Okafor"}),
    "greeting": (["Dear ", " ", ","],
        {"Ada Byron": "Dear Ada,", "Jo Li": "Dear Jo,", "Ingrid Moe": "Dear Ingrid,", "Omar B": "Dear Omar,"}),
    "new_extension": (["."],
        {"notes.txt|md": "notes.md", "a.py|pyc": "a.pyc", "cat.jpeg|png": "cat.png", "main.c|o": "main.o"}),
    "first_two_words": ([" "],
        {"a cup of tea": "a cup", "cold fresh milk": "cold fresh", "one or two": "one or", "we all go on": "we all"}),
    "in_brackets": (["(", ")"],
        {"tea (hot) 2": "hot", "Paris (FR)": "FR", "(new) bike": "new", "x (a or b), y": "a or b"}),
    "setting_value": (["=", ";"],
        {"size=12; big": "12", "a=true;": "true", "colour=red; ok": "red", "id=7; the last": "7"}),
    "formal_name": ([" ", "Dr "],
        {"Ada Byron": "Dr Byron", "Tom Li": "Dr Li", "Ingrid Moe": "Dr Moe", "Jo Okafor": "Dr Okafor"}),
    "user_at_host": (["@", ".", " at "],
        {"ann@mail.org": "ann at mail", "j.li@uni.edu": "j.li at uni", "bo@x.info": "bo at x", "it@ab.fr": "it at ab"}),
    "provider": (["@", "."],
        {"ann@mail.org": "mail", "j.smith@uni.edu": "uni", "bo@x.info": "x", "sales@bookshop.fr": "bookshop"}),
    "year": (["/"],
        {"1/2/2020": "2020", "15/11/98": "98", "7/10/2001": "2001", "30/6/15": "15", "12/12/1912": "1912"}),
    "last_word": ([" "],
        {"cold fresh milk": "milk", "one or two": "two", "a big elephant": "elephant", "there we go": "go"}),
    "month": (["/"],
        {"1/2/2020": "2", "15/11/98": "11", "7/10/2001": "10", "30/6/15": "6", "12/May/1912": "May"}),
    "middle_name": ([" "],
        {"Ada May Byron": "May", "Tom J Li": "J", "Ingrid Sofie Moe": "Sofie", "Jo Chidi Okafor": "Chidi"}),
    "surname_initial": ([" ", ", ", "."],
        {"Ada Byron": "Byron, A.", "Tom Li": "Li, T.", "Ingrid Moe": "Moe, I.", "Jo Okafor": "Okafor, J."}),
    "work_address": ([" ", "@"],
        {"ada byron|a.org": "abyron@a.org", "tom li|u.edu": "tli@u.edu", "ingrid moe|x.io": "imoe@x.io",
         "jo ng|shop.com": "jng@shop.com"}),
    "drop_remark": (["(", ")"],
        {"tea (hot) 2": "tea 2", "Paris (FR)": "Paris", "a (new) bike": "a bike", "x (a or b), y": "x, y"}),
    "name_from_list": ([",", " "],
        {"Byron,Ada": "Ada Byron", "Li,Tom": "Tom Li", "Moe,Ingrid": "Ingrid Moe", "Okafor,Jo": "Jo Okafor"}),
    "reverse_score": ([":"],
        {"3:1": "1:3", "21:19": "19:21", "7:102": "102:7", "110:98": "98:110"}),
    "drop_middle_name": ([" "],
        {"Ada May Byron": "Ada Byron", "Tom J Li": "Tom Li", "Ingrid Eva Moe": "Ingrid Moe", "Jo Al Ng": "Jo Ng"}),
    "initials": ([" ", "."],
        {"Ada Byron": "A.B.", "Tom Li": "T.L.", "Ingrid Moe": "I.M.", "Jo Okafor": "J.O."}),
    "price_first": ([" ", "(", ")"],
        {"tea (2)": "2 tea", "cake (3.50) new": "3.50 cake", "pie (12) hot": "12 pie", "coffee (2.5)": "2.5 coffee"}),
}
# fmt: on


def on_each_row(function):
    return lambda *columns: list(map(function, *columns))


def task(name_or_number):
    """The task of this name, or at this place from 0. Its error on an example is an edit distance."""
    name = name_or_number
    if isinstance(name_or_number, int):
        name = list(TASKS)[name_or_number]
    constants, examples = TASKS[name]
    wanted = list(examples.values())
    rows = [given.split("|") for given in examples]
    columns = dict(zip("AB", zip(*rows, strict=True), strict=False))
    leaves = {"zero": [0] * len(rows), "one": [1] * len(rows), "text": lambda text: [text] * len(rows)}
    functions = {symbol: on_each_row(function) for symbol, function in FUNCTIONS.items()}
    value = mgp.Interpreter(functions | leaves | columns)

    def errors(tree):
        return list(map(Levenshtein.distance, value(tree), wanted))

    return mgp.CustomProblem(
        GRAMMAR, errors, inputs=list(columns), constants={"text": constants}, goal=0, noisy=False, name=name
    )


def tasks():
    return [task(name) for name in TASKS]


if __name__ == "__main__":
    result = mgp.evolve(task("user_name"), seed=1, fitness_calls=20_000)
    print(result)
    print(result.formulas["best"])
