"""The one machine that runs every operator, bound to an operator language and a target."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Bytes, Ints
from mgp_logic.compiled.kernel import address_of
from mgp_logic.compiled.random import Stream
from mgp_logic.logic.holes import HOLES
from mgp_logic.operators.cursors import FRAME, PAIR, MachineState
from mgp_logic.operators.interpreter import PLUGIN, ROOM_IN_BUDGETS, apply_each
from mgp_logic.operators.simplest import BROUGHT_IN
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.terms.store import DEPTH_CEILING, Store
from mgp_logic.terms.term import Symbol, Term

STEP_BUDGET = 4096
BATCH = 4096


class Applications(NamedTuple):
    """Per application: the child (the first parent, if rejected), its outcome, and the parents it uses."""

    children: Ints
    outcomes: Bytes
    sources: Bytes


class Machine:
    def __init__(
        self,
        operator_store: Store,
        symbols: Iterable[Symbol],
        vocabulary: Vocabulary,
        target: Target,
        stream: Stream,
    ):
        """Bind the operators' `symbols`. `InputError` says which of them cannot act on the target, and why."""
        self.target = target
        code = vocabulary.bind(list(symbols), replace(target, operator_symbols=operator_store.symbols))
        self.traits = vocabulary.traits([*code, *BROUGHT_IN], target)
        snippets = [code.get(symbol, ()) for symbol in operator_store.symbols]
        instructions = [instruction for snippet in snippets for instruction in snippet]
        self._plugins = [instruction for instruction in instructions if instruction.opcode == PLUGIN]
        self._linked = False
        rows = np.array([(each.opcode, each.argument) for each in instructions], np.int32).reshape(-1, 2)
        # A plugin's argument here is its row in the table of plugins.
        rows[rows[:, 0] == PLUGIN, 1] = np.arange(len(self._plugins))

        self.state = state = MachineState()
        state.store = target.store
        state.grammar = target.grammar
        state.stream = stream
        state.max_depth = target.max_depth
        state.max_size = target.max_size
        state.fresh_depth = target.fresh_depth
        state.output = target.output
        state.budget = STEP_BUDGET + 2 * target.max_depth
        state.operator_store = operator_store
        state.snippets = rows
        state.starts = np.cumsum([0, *map(len, snippets)], dtype=np.int32)
        state.program = np.empty((state.budget, 2), np.int32)
        state.parents = np.empty(2, np.int32)
        state.holes = np.empty(len(HOLES), np.int32)
        state.drawn = np.empty(2, PAIR)
        state.stack = np.empty(state.budget + 1, PAIR)
        state.frames = np.empty(2 * state.budget + DEPTH_CEILING, FRAME)
        state.frames[0] = 0
        state.scratch = np.empty(2 * state.budget * target.store.children.shape[1], np.int32)

    def prepare(self, applications: int) -> None:
        """Make room in the store. Plugins compile here, so that bad input is refused before any compiling."""
        if not self._linked:
            rows = []
            for each in self._plugins:
                state_address = each.state._address if each.state else 0
                rows.append((address_of(each.callback), state_address, each.argument))
            self.state.plugins = np.array(rows, np.int64).reshape(-1, 3)
            self._linked = True
        self.target.store.reserve(ROOM_IN_BUDGETS * self.state.budget + 8 * applications)

    def apply(
        self, operators: Ints, firsts: Ints, seconds: Ints, between: Callable[[], None] = lambda: None
    ) -> Applications:
        """Apply each operator to its pair of parents. It is fastest when equal operators are adjacent.

        `between` is called after each batch but the last.
        """
        count = len(operators)
        done = 0
        made = Applications(np.empty(count, np.int32), np.empty(count, np.uint8), np.empty(count, np.uint8))
        while done < count:
            if done:
                between()
            self.prepare(count - done)
            done = apply_each(self.state, operators[: done + BATCH], firsts, seconds, *made, done)
            for instruction in self._plugins:
                # A primitive in Python cannot raise through a kernel.
                error = getattr(instruction.state, "exception", None)
                if error:
                    raise error
        return made


def load_operators(
    operators: Collection[Term], vocabulary: Vocabulary, target: Target, stream: Stream
) -> tuple[Machine, Ints]:
    """A machine with a store of just these operators, and their roots in it."""
    store = Store(part.symbol for operator in operators for part in operator.subterms())
    machine = Machine(store, store.symbols, vocabulary, target, stream)
    return machine, np.array([store.add(operator) for operator in operators], np.int32)
