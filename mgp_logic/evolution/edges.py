"""An edge at work: one population's operators make some of another's children."""

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.errors import InputError
from mgp_logic.evolution.brood import TRIAL, Brood, newcomers, record_trials
from mgp_logic.evolution.demes import Deme
from mgp_logic.evolution.operator_demes import FixedDeme, OperatorDeme
from mgp_logic.operators.functions import apply_function
from mgp_logic.operators.machine import Machine
from mgp_logic.operators.outcomes import CHANGED, OUTCOMES, UNCHANGED
from mgp_logic.operators.vocabulary import Vocabulary
from mgp_logic.problems.problem import MEMBER, Arrays


class Edge:
    def __init__(self, source: OperatorDeme | FixedDeme, target: Deme, mates: Deme, share: float):
        self.source, self.target, self.mates, self.share = source, target, mates, share
        self.counts = np.zeros(len(OUTCOMES), np.int64)  # over the whole run
        try:
            vocabulary = Vocabulary(source.spec.rules)
            self.machine = Machine(source.store, source.symbols, vocabulary, target.target, target.stream)
        except InputError as error:
            raise InputError(f"{source.name!r} cannot act on {target.name!r}: {error}") from None

    def breed(self, firsts: Ints, seconds: Ints, generation: int) -> Brood:
        """Vary these parents, and score the children."""
        source, target, store = self.source, self.target, self.target.store
        count, members, mates = len(firsts), target.members, self.mates.members
        chosen = source.assign(count)
        first_roots, second_roots = members["root"].take(firsts), mates["root"].take(seconds)
        made = self.machine.apply(source.members["root"].take(chosen), first_roots, second_roots)
        for place, function in source.functions.items():
            apply_function(
                self.machine, function, np.flatnonzero(chosen == place), first_roots, second_roots, made
            )
        if self.mates is not target:
            # A copy of another population's member is new here, and has to be scored here.
            digests = store.nodes["digest"]
            made.outcomes[(made.outcomes == UNCHANGED) & (digests[made.children] != digests[first_roots])] = (
                CHANGED
            )
        scored = np.empty(count, MEMBER)
        scored = scored[: newcomers(store, made.children, made.outcomes, scored)]
        target.score(scored)
        brood = Brood(np.empty(count, TRIAL), np.empty(count, MEMBER), generation)
        choices = chosen, firsts, seconds
        record_trials(
            store, members, mates, source.members, choices, made[:], scored, *brood[:2], self.counts
        )
        return brood

    def snapshot(self) -> Arrays:
        return {"counts": self.counts, "probes": np.array(self.machine.state.probes)}

    def restore(self, arrays: Arrays) -> None:
        self.counts, self.machine.state.probes = arrays["counts"], int(arrays["probes"])
