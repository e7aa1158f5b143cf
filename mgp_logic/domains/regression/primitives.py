"""Goal-directed primitives for tables of numbers. All of them look only at the generation's probe rows."""

from collections.abc import Iterator
from typing import Any

from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.domains.regression.evaluator import RegressionEvaluator
from mgp_logic.domains.regression.functions import ADD, NUMBER, POW
from mgp_logic.domains.regression.numerics.algebra import simplified
from mgp_logic.domains.regression.numerics.losses import LINE
from mgp_logic.domains.regression.numerics.table import has
from mgp_logic.domains.regression.numerics.tape import MAX_BASES, Tape, is_origin, rebuild, record
from mgp_logic.domains.regression.numerics.tuning import (
    MAX_PARAMETERS,
    PIN_NOTHING,
    PIN_ROUND_EXPONENTS,
    choose_parameters,
    fit_parameters,
    is_exponent,
    tune,
)
from mgp_logic.domains.regression.search.factoring import factor
from mgp_logic.domains.regression.search.grafting import (
    ANY_JOIN,
    FROM_ITSELF,
    FROM_POOL,
    join,
    nest,
    prune,
    replace,
    shift,
)
from mgp_logic.domains.regression.search.pool import RegressionPool
from mgp_logic.domains.regression.search.probing import choose_bases
from mgp_logic.domains.regression.search.relating import Relations, relate
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import accepts
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, MachineState, give, whole_tree
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Expansion, Meaning, Primitive, Target, Use, plugin
from mgp_logic.terms.store import NONE, size_of
from mgp_logic.terms.term import Term

MAX_MONOMIALS = 3
# Each is a grid for exponents, and how near to it one must be to be rounded.
ROUNDINGS = ((1.0, 0.5), (0.5, 0.25), (0.5, 0.25), (0.5, 0.08), (0.5, 0.02))
# What the other primitives of the Boolean grammars mean for numbers. Stored runs and set-ups may name them.
_COUNTERPARTS = {
    "seek": "anywhere(x)",
    "fit_pair": "add_term(fit(x))",
    "fit_xor": "patch(fit(x))",
    "cover": "add_term(x)",
    "guard": "loosen(x)",
    "tidy": "simplify(x)",
    "fit_from": "subs_sorted(x, y)",
    "best_gate": "any_gate(x, y)",
    "merge": "subs_sorted(y, x)",
}


@kernel
def _rewritten(pool: RegressionPool, is_loose: bool, grid: float, reach: float) -> int:
    """The formula on the tape in its simplest form, or `NONE` if the grammar forbids that."""
    algebra = pool.algebra
    algebra.is_loose = is_loose
    algebra.grid = grid
    algebra.reach = reach
    tree = simplified(algebra, pool.tape.freedom == LINE)
    algebra.frees_exponents = False
    return tree if tree and accepts(pool.grammar, tree) else NONE


@callback
def _tune(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    tree, sources = whole_tree(machine, 0)
    if record(pool.tape, tree):
        tune(pool.tuner, PIN_ROUND_EXPONENTS, pool.max_steps, pool.least_gain)
        machine.probes += 3
        simple = _rewritten(pool, False, 0.5, 1e-6)
        tuned = rebuild(pool.tape)
        if tuned and accepts(pool.grammar, tuned):
            tree = tuned
        if simple and size_of(machine.store, simple) <= size_of(machine.store, tree):
            tree = simple
    give(machine, 1, tree, ROOT, sources)
    return 0


@callback
def _loosen(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    tree, sources = whole_tree(machine, 0)
    if record(pool.tape, tree):
        loose = _rewritten(pool, True, 0.5, 0.0)
    else:
        loose = NONE
    give(machine, 1, loose or tree, ROOT, sources)
    return 0


@kernel
def _is_coefficient(tape: Tape, place: int) -> bool:
    return bool(tape.codes[place] == NUMBER and not is_exponent(tape, place) and not is_origin(tape, place))


@kernel
def _choose_monomials(tape: Tape, stream: Stream, count: int) -> None:
    """Let a few constants, drawn evenly, stand for monomials. The first, which scales the root, is always one."""
    left = 0
    for place in range(tape.length):
        left += _is_coefficient(tape, place)
    wanted = min(count, (MAX_PARAMETERS - left) // max(tape.base_count, 1))
    is_first = True
    for place in range(tape.length):
        if _is_coefficient(tape, place):
            tape.is_monomial[place] = wanted > 0 and (is_first or draw_below(stream, left) < wanted)
            wanted -= tape.is_monomial[place]
            left -= 1
            is_first = False
            for base in range(MAX_BASES):
                tape.powers[place, base] = 0.0


@callback
def _fit_powers(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    tape = pool.tape
    stream = machine.stream
    tree, sources = whole_tree(machine, 0)
    has_powers = has(tape.table, POW)
    if record(tape, tree):
        pool.algebra.frees_exponents = has_powers and draw_below(stream, 2) == 1
        if record(tape, _rewritten(pool, True, 0.5, 0.0)):
            choose_bases(tape, stream)
            _choose_monomials(tape, stream, 2 + draw_below(stream, MAX_MONOMIALS - 1))
            choose_parameters(pool.tuner, 0, tape.length, PIN_NOTHING)
            fit_parameters(pool.tuner, pool.max_steps, pool.least_gain)
            machine.probes += pool.max_steps
            # Without `pow`, every exponent has to be rounded.
            choices = len(ROUNDINGS) if has_powers else 2
            grid, reach = ROUNDINGS[draw_below(stream, choices)]
            tree = _rewritten(pool, False, grid, reach) or tree
    give(machine, 1, tree, ROOT, sources)
    return 0


def _primitive(
    name: str, run: Any, argument: int, words: str, use: Use = "pair", state: Any = lambda pool: pool
) -> Primitive:
    def bind(target: Target) -> Meaning:
        if not isinstance(target.evaluator, RegressionEvaluator):
            raise InputError(f"{name!r} fits numbers to a numeric table; use a grammar without it")
        return plugin(run, state(target.evaluator.pool(target.grammar, target.tuning)), argument)

    return Primitive(name, 1, bind, words, (use,))


def _counterpart(name: str, body: Term) -> Primitive:
    parameters = sorted({part.name for part in body.subterms() if not part.children})
    return Primitive(name, len(parameters), lambda _: Expansion(parameters, body))


def primitives(_: Rules) -> Iterator[Primitive]:
    yield _primitive("fit", replace, FROM_POOL, "replace it with the term that fits best")
    yield _primitive("bend", replace, FROM_ITSELF, "wrap it in the function that fits best")
    yield _primitive("patch", join, ANY_JOIN, "join it to the term that helps most")
    yield _primitive("add_term", join, ADD, "add the term that helps most to it")
    yield _primitive("nest", nest, 0, "multiply it by a function of some inputs")
    yield _primitive("factor", factor, 0, "start anew from a function of it, times powers of the inputs")
    yield _primitive(
        "relate",
        relate,
        0,
        "start anew from polynomials of the inputs and of a function of it",
        state=Relations,
    )
    yield _primitive("shift", shift, 0, "add a constant to it, its reciprocal or its square")
    yield _primitive("simplify", prune, 0, "drop the part of it that matters least")
    yield _primitive("tune", _tune, 0, "tune the constants", "tree")
    yield _primitive("loosen", _loosen, 0, "give every term a coefficient", "tree")
    yield _primitive("fit_powers", _fit_powers, 0, "fit the inputs' exponents", "tree")
    yield from (_counterpart(name, parse_operator(body)) for name, body in _COUNTERPARTS.items())
