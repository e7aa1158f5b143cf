"""CPU time to load grammars, draw trees and rewrite them: python -m tests.benchmarks.languages"""

import time

import networkx as nx

import mgp_logic as mgp
from mgp_logic.compiled.random import Stream
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.sampling import populate
from mgp_logic.terms.store import Store


def report(label, work, repeats=1):
    seconds = []
    for _ in range(repeats):
        begun = time.process_time()
        note = work()
        seconds.append(time.process_time() - begun)
    print(f"{label}: {min(seconds) * 1000:,.2f} ms", note if isinstance(note, str) else "")


def recursive_rules(count, passing=False):
    rules = (
        f'?r{n}: "f{n}" "(" r{(n + 1) % count} "," r{(7 * n + 3) % count} ")" -> f{n} | "x" -> x'
        + (f" | r{(n + 1) % count}" if passing else "")
        for n in range(count)
    )
    return "\n".join(["?start: r0", *rules, '%ignore " "'])


def refused(text):
    try:
        mgp.Language.from_text(text)
    except mgp.InputError as error:
        return f"({error})"
    raise AssertionError("it was read")


def main():
    load = mgp.Language.load
    report("load edmonds, the first grammar of the process", lambda: load("edmonds"))
    report("load edmonds_full after it", lambda: load("edmonds_full"))
    report("load 500 mutually recursive rules", lambda: mgp.Language.from_text(recursive_rules(500)), 3)
    report("refuse 1,500 rules that pass through to each other", lambda: refused(recursive_rules(1500, True)))
    real = mgp.Language.from_text("start: SIGNED_NUMBER -> k\n%import common.SIGNED_NUMBER")
    report(
        "take a sampler's values", lambda: real.with_constants({"k": lambda generator: generator.normal()}), 3
    )
    semantic, wide = load("semantic"), mgp.Language.from_text(recursive_rules(300, passing=True))
    report("the first parse in semantic", lambda: semantic.parse("fit(rand1)"))
    report("the first parse in 300 rules that pass through to each other", lambda: wide.parse("x"))
    problem = mgp.parity(4, functions=["and", "or", "not"])
    store, stream = Store(problem.language.symbols), Stream(1)
    grammar = Grammar(problem.language, store, 17)

    def draw(count, depth):
        store.count = 1
        roots = populate(
            grammar, stream, count, method="full", depth=(depth, depth), max_depth=17, max_size=10_000
        )
        return f"({store.nodes['size'][roots].sum():,} nodes, {store.count:,} stored)"

    report("600 full trees of depth 6", lambda: draw(600, 6), 200)
    report("100,000 full trees of depth 7", lambda: draw(100_000, 7), 3)
    for operator in "subs(top(rand1), rand2)", "any_law(rand1)", "shrinking_law(rand1)":
        base = mgp.Population("base", problem, size=10_000, init="full", init_depth=7, selection="uniform")
        run = mgp.Run(
            nx.DiGraph([(mgp.FixedOperators("fixed", operator), base)], budget={"stop": "budget"}), 1
        )
        run.initialise()
        report(f"a generation of 10,000 by {operator}", run.step, 5)
    report("the paper's census", lambda: mgp.census("edmonds_full"), 2)
    report("ten times its operators and formulas", lambda: mgp.census(operators=2000, formulas=100_000))
    report("the profile of edmonds", lambda: mgp.profile_grammar("edmonds"), 2)


if __name__ == "__main__":
    main()
