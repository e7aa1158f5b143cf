"""The built-in functions: their sorts, and how each is made of the basic operations.

A signature has a letter for each argument and one for the result. B, I and S are the sorts Bool, Int and String. V is
a bit vector and T any sort, which is the same one throughout.
"""

from typing import NamedTuple

from mgp_logic.domains.programs.sygus.theory import BOOL, INT, STRING, Operation, Sort


class Builtin(NamedTuple):
    """`meaning` is an operation, or a term over a, b and c. In that, `zero` is the first argument's 0."""

    name: str  # of its symbol in a language
    signature: str
    meaning: Operation | str

    def result(self, sorts: list[Sort]) -> Sort | None:
        """The sort that it has on arguments of these sorts, if it takes them."""
        letters, last = self.signature.split(">")
        known = {"B": BOOL, "I": INT, "S": STRING}
        if len(letters) != len(sorts):
            return None
        for letter, sort in zip(letters, sorts, strict=True):
            if known.setdefault(letter, sort) != sort or (letter == "V" and sort.kind != "BitVec"):
                return None
        return known.get(last, Sort("BitVec", 1))


BUILTINS: dict[str, list[Builtin]] = {
    "ite": [Builtin("ite", "BTT>T", Operation.ITE)],
    "=": [Builtin("equal", "SS>B", Operation.SAME_TEXT), Builtin("equal", "TT>B", Operation.EQUAL)],
    "distinct": [Builtin("distinct", "TT>B", "(not (= a b))")],
    "not": [Builtin("not", "B>B", Operation.NOT)],
    "and": [Builtin("and", "BB>B", Operation.AND)],
    "or": [Builtin("or", "BB>B", Operation.OR)],
    "xor": [Builtin("xor", "BB>B", Operation.XOR)],
    "=>": [Builtin("implies", "BB>B", "(or (not a) b)")],
    "+": [Builtin("plus", "II>I", Operation.PLUS)],
    "-": [Builtin("minus", "II>I", Operation.MINUS), Builtin("negative", "I>I", "(- 0 a)")],
    "*": [Builtin("times", "II>I", Operation.TIMES)],
    "div": [Builtin("div", "II>I", Operation.DIV)],
    "mod": [Builtin("mod", "II>I", Operation.MOD)],
    "abs": [Builtin("abs", "I>I", "(ite (< a 0) (- a) a)")],
    "<": [Builtin("less", "II>B", Operation.LESS)],
    "<=": [Builtin("at_most", "II>B", "(not (< b a))")],
    ">": [Builtin("greater", "II>B", "(< b a)")],
    ">=": [Builtin("at_least", "II>B", "(not (< a b))")],
    "str.++": [Builtin("concat", "SS>S", Operation.CONCAT)],
    "str.len": [Builtin("length", "S>I", Operation.LENGTH)],
    "str.substr": [Builtin("substr", "SII>S", Operation.SUBSTR)],
    "str.at": [Builtin("at", "SI>S", "(str.substr a b 1)")],
    "str.indexof": [Builtin("indexof", "SSI>I", Operation.INDEXOF)],
    "str.replace": [Builtin("replace", "SSS>S", Operation.REPLACE)],
    "str.replace_all": [Builtin("replace_all", "SSS>S", Operation.REPLACE_ALL)],
    "str.prefixof": [Builtin("prefixof", "SS>B", Operation.PREFIXOF)],
    "str.suffixof": [Builtin("suffixof", "SS>B", Operation.SUFFIXOF)],
    "str.contains": [Builtin("contains", "SS>B", "(< (- 1) (str.indexof a b 0))")],
    "str.<": [Builtin("text_less", "SS>B", Operation.TEXT_LESS)],
    "str.<=": [Builtin("text_at_most", "SS>B", "(not (str.< b a))")],
    "str.to_int": [Builtin("to_int", "S>I", Operation.TO_INT)],
    "str.from_int": [Builtin("from_int", "I>S", Operation.FROM_INT)],
    "str.to_code": [Builtin("to_code", "S>I", Operation.TO_CODE)],
    "str.from_code": [Builtin("from_code", "I>S", Operation.FROM_CODE)],
    "str.is_digit": [Builtin("is_digit", "S>B", "(< 47 (str.to_code a) 58)")],
    "bvnot": [Builtin("bvnot", "V>V", Operation.NOT)],
    "bvand": [Builtin("bvand", "VV>V", Operation.AND)],
    "bvor": [Builtin("bvor", "VV>V", Operation.OR)],
    "bvxor": [Builtin("bvxor", "VV>V", Operation.XOR)],
    "bvnand": [Builtin("bvnand", "VV>V", "(bvnot (bvand a b))")],
    "bvnor": [Builtin("bvnor", "VV>V", "(bvnot (bvor a b))")],
    "bvxnor": [Builtin("bvxnor", "VV>V", "(bvnot (bvxor a b))")],
    "bvneg": [Builtin("bvneg", "V>V", "(bvsub zero a)")],
    "bvadd": [Builtin("bvadd", "VV>V", Operation.BVADD)],
    "bvsub": [Builtin("bvsub", "VV>V", Operation.BVSUB)],
    "bvmul": [Builtin("bvmul", "VV>V", Operation.BVMUL)],
    "bvudiv": [Builtin("bvudiv", "VV>V", Operation.BVUDIV)],
    "bvurem": [Builtin("bvurem", "VV>V", Operation.BVUREM)],
    "bvsdiv": [Builtin("bvsdiv", "VV>V", Operation.BVSDIV)],
    "bvsrem": [Builtin("bvsrem", "VV>V", Operation.BVSREM)],
    "bvsmod": [
        Builtin(
            "bvsmod",
            "VV>V",
            "(let ((r (bvsrem a b))) (ite (or (= r zero) (= (bvslt r zero) (bvslt b zero))) r (bvadd r b)))",
        )
    ],
    "bvshl": [Builtin("bvshl", "VV>V", Operation.BVSHL)],
    "bvlshr": [Builtin("bvlshr", "VV>V", Operation.BVLSHR)],
    "bvashr": [Builtin("bvashr", "VV>V", Operation.BVASHR)],
    "bvult": [Builtin("bvult", "VV>B", Operation.BVULT)],
    "bvule": [Builtin("bvule", "VV>B", "(not (bvult b a))")],
    "bvugt": [Builtin("bvugt", "VV>B", "(bvult b a)")],
    "bvuge": [Builtin("bvuge", "VV>B", "(not (bvult a b))")],
    "bvslt": [Builtin("bvslt", "VV>B", Operation.BVSLT)],
    "bvsle": [Builtin("bvsle", "VV>B", "(not (bvslt b a))")],
    "bvsgt": [Builtin("bvsgt", "VV>B", "(bvslt b a)")],
    "bvsge": [Builtin("bvsge", "VV>B", "(not (bvslt a b))")],
    "bvcomp": [Builtin("bvcomp", "VV>1", "(ite (= a b) #b1 #b0)")],
    "bvredor": [Builtin("bvredor", "V>1", "(ite (= a zero) #b0 #b1)")],
    "bvredand": [Builtin("bvredand", "V>1", "(bvcomp a (bvnot zero))")],
    # SMT-LIB lacks these, which the grammar for tables needs.
    "text.last_indexof": [Builtin("last_indexof", "SS>I", Operation.LAST_INDEXOF)],
    "text.trim": [Builtin("trim", "S>S", Operation.TRIM)],
    "text.digits": [Builtin("digits", "S>S", Operation.DIGITS)],
    "text.upper": [Builtin("upper", "S>S", Operation.UPPER)],
    "text.lower": [Builtin("lower", "S>S", Operation.LOWER)],
}
BUILTINS["int.to.str"] = BUILTINS["str.from_int"]
BUILTINS["str.to.int"] = BUILTINS["str.to_int"]

# How each takes more than two arguments.
FROM_THE_LEFT = {
    "and",
    "or",
    "xor",
    "+",
    "-",
    "*",
    "div",
    "str.++",
    "bvand",
    "bvor",
    "bvxor",
    "bvadd",
    "bvmul",
}
CHAINED = {"=", "<", "<=", ">", ">=", "str.<", "str.<="}
# These change the width of a bit vector or move its bits, and have so many indices.
INDEXED = {"extract": 2, "zero_extend": 1, "sign_extend": 1, "rotate_left": 1, "rotate_right": 1, "repeat": 1}
