"""Slow, obvious versions of what the kernels do."""

from mgp_logic import Term

GATES = {
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "not": lambda a: not a,
    "nand": lambda a, b: not (a and b),
    "nor": lambda a, b: not (a or b),
    "xor": lambda a, b: a != b,
    "if": lambda a, b, c: b if a else c,
    "true": lambda: True,
    "false": lambda: False,
}


def truth_value(term, assignment):
    if not term.children and term.name in assignment:
        return assignment[term.name]
    return bool(GATES[term.name](*(truth_value(child, assignment) for child in term.children)))


def wrong_rows(term, problem, output=0):
    return sum(
        care[output] and truth_value(term, dict(zip(problem.inputs, row, strict=True))) != value[output]
        for row, value, care in zip(
            problem.rows.tolist(), problem.values.tolist(), problem.cares.tolist(), strict=True
        )
    )


def subtree(tree, cursor):
    return subtree(tree.children[cursor[0]], cursor[1:]) if cursor else tree


def replaced(tree, cursor, graft):
    if not cursor:
        return graft
    children = list(tree.children)
    children[cursor[0]] = replaced(children[cursor[0]], cursor[1:], graft)
    return Term(tree.name, children)


def operate(operator, parents, drawn):
    """The (tree, cursor) that an operator yields, given each parent's drawn cursor."""
    name, arguments = operator.name, [operate(child, parents, drawn) for child in operator.children]
    if not arguments:
        which = int(name[-1]) - 1
        return parents[which], drawn[which] if name.startswith("rand") else ()
    tree, cursor = arguments[0]
    if name.startswith("up"):
        arity = len(subtree(tree, cursor).children)
        return tree, (*cursor, min(int(name[-1]), arity) - 1) if arity else cursor
    if name.startswith("down"):
        return tree, cursor[:-1]
    if name in ("top", "root"):
        return subtree(tree, cursor) if name == "top" else tree, ()
    host, site = arguments[1]
    return replaced(host, site, tree if name == "subs_whole" else subtree(tree, cursor)), site


def check_store(store):
    """Re-derive every node's size, depth and digest class."""
    terms = store.terms(range(1, store.count))
    digests = {}
    for node, term in enumerate(terms, 1):
        assert store.children[node].max() < node
        assert (store.nodes["size"][node], store.nodes["depth"][node]) == (min(term.size, 2**30), term.depth)
        assert digests.setdefault(store.nodes["digest"][node], term) == term
    assert len(digests) == len(set(terms))
