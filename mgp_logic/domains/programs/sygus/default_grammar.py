"""The grammar of a task that has none: the usual functions of its sorts, over its inputs and any constants."""

from mgp_logic.domains.programs.sygus.commands import SynthesisTask
from mgp_logic.domains.programs.sygus.theory import BOOL, INT, STRING, Sort

_ON_BITS = (
    "bvand",
    "bvor",
    "bvxor",
    "bvadd",
    "bvsub",
    "bvmul",
    "bvshl",
    "bvlshr",
    "bvashr",
    "bvudiv",
    "bvurem",
)


def default_grammar(task: SynthesisTask) -> str:
    """Its text. Each rule is named for its sort, within bars and with a space, which keeps it apart from inputs."""
    sorts = dict.fromkeys([task.sort, *task.inputs.values(), BOOL])
    if STRING in sorts:
        sorts[INT] = None
    names = {sort: f"|any {sort.kind}{sort.width if sort.kind == 'BitVec' else ''}|" for sort in sorts}
    rules = {sort: [f"(Variable {sort})", f"(Constant {sort})"] for sort in sorts}
    for sort in sorts:
        for result, text in _productions(sort, task.logic):
            rules[result].append(text.format(T=names[sort], B=names[BOOL], I=names.get(INT)))
        for other in sorts:
            if sort.kind == other.kind == "BitVec" and other.width < sort.width:
                rules[sort].append(f"((_ zero_extend {sort.width - other.width}) {names[other]})")
                rules[other].append(f"((_ extract {other.width - 1} 0) {names[sort]})")
    return "(" + " ".join(f"({names[sort]} {sort} ({' '.join(rules[sort])}))" for sort in sorts) + ")"


def _productions(sort: Sort, logic: str) -> list[tuple[Sort, str]]:
    """Each with the sort of its result. T stands for the sort's own rule."""
    if sort == BOOL:
        texts = ["(not {T})", "(and {T} {T})", "(or {T} {T})", "(xor {T} {T})", "(ite {T} {T} {T})"]
        return [(BOOL, text) for text in texts]
    own = ["(ite {B} {T} {T})"]
    tests = ["(= {T} {T})"]
    numbers = []
    if sort == INT:
        own += ["(+ {T} {T})", "(- {T} {T})"]
        tests += ["(<= {T} {T})"]
        if "LIA" not in logic:
            own += ["(* {T} {T})", "(div {T} {T})", "(mod {T} {T})"]
        elif logic != "SLIA":
            own += ["(* (Constant Int) {T})"]
    elif sort == STRING:
        own += ["(str.++ {T} {T})", "(str.replace {T} {T} {T})", "(str.substr {T} {I} {I})"]
        own += ["(str.at {T} {I})", "(str.from_int {I})"]
        tests += ["(str.prefixof {T} {T})", "(str.suffixof {T} {T})", "(str.contains {T} {T})"]
        numbers = ["(str.len {T})", "(str.to_int {T})", "(str.indexof {T} {T} {I})"]
    else:
        own += ["(bvnot {T})", "(bvneg {T})", *(f"({name} {{T}} {{T}})" for name in _ON_BITS)]
        tests += ["(bvult {T} {T})", "(bvslt {T} {T})"]
    return [
        (result, text) for result, texts in ((sort, own), (BOOL, tests), (INT, numbers)) for text in texts
    ]
