"""An edge at work: one population's operators make some of another's children."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.brood import TRIAL, Brood, begin_members, record_trials
from mgp_logic.evolution.populations.operators import FixedState, OperatorState
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.operators.functions import apply_function
from mgp_logic.operators.machine import Applications, Machine
from mgp_logic.operators.outcomes import CHANGED, OUTCOMES, UNCHANGED
from mgp_logic.operators.templates import Quoter
from mgp_logic.operators.vocabulary import Vocabulary
from mgp_logic.problems.problem import MEMBER, Arrays, Members
from mgp_logic.problems.protocols import ExplainsOperators
from mgp_logic.terms.store import NONE
from mgp_logic.terms.term import Term


class Variation(NamedTuple):
    """What an edge's operators made of their parents. Operators and parents are positions among the members."""

    edge: "Edge"
    operators: Ints
    firsts: Ints
    seconds: Ints
    made: Applications
    new_members: Members  # the children that have to be scored


class Edge:
    def __init__(
        self,
        source: OperatorState | FixedState,
        target: PopulationState,
        mates: PopulationState,
        share: float,
    ):
        self.source = source
        self.target = target
        self.mates = mates
        self.share = share
        self.counts = np.zeros(len(OUTCOMES), np.int64)  # over the whole run
        # `Ancestry` sets this. It must be called before the children are scored, which may end the run.
        self.note_births: Callable[..., None] | None = None
        self.explainer = target.evaluator if isinstance(target.evaluator, ExplainsOperators) else None
        self._quoter: Quoter | None = None
        acted_on = target.target
        if mates.store is not target.store:
            self._quoter = Quoter(target.store, mates.store)
            acted_on = replace(acted_on, formulas=mates.language)
        try:
            vocabulary = Vocabulary(
                source.spec.rules, isinstance(source, FixedState) and source.spec.optional
            )
            self.machine = Machine(source.store, source.symbols, vocabulary, acted_on, target.stream)
        except InputError as error:
            raise InputError(f"{source.name!r} cannot act on {target.name!r}: {error}") from None
        self._usable: Flags | None = None
        if isinstance(source, FixedState) and vocabulary.left_out:
            self._usable = source.without(vocabulary.left_out)

    @property
    def current_share(self) -> float:
        if not self.source.is_active or (self._usable is not None and not self._usable.any()):
            return 0.0
        return self.target.share_of(self.source.name, self.share)

    def _assign(self, count: int) -> Ints:
        if isinstance(self.source, FixedState):
            return self.source.assign(count, self._usable)
        return self.source.assign(count)

    def vary(self, firsts: Ints, seconds: Ints) -> Variation:
        """Apply one of the source's operators to each pair of parents."""
        source = self.source
        target = self.target
        store = self.target.store
        count = len(firsts)
        members = target.members
        mates = self.mates.members
        chosen = self._assign(count)
        first_roots = members["root"].take(firsts)
        second_roots = mates["root"].take(seconds)
        if self._quoter:
            second_roots = self._quoter.quote(second_roots)
        self.machine.state.max_size = target.size_limit
        made = self.machine.apply(
            source.members["root"].take(chosen), first_roots, second_roots, target.check_in
        )
        for place, function in source.functions.items():
            apply_function(
                self.machine, function, np.flatnonzero(chosen == place), first_roots, second_roots, made
            )
        if self._quoter:
            # A formula is only the stuff of a template, so its fitness says nothing about the operator's.
            made.sources[:] = 1
        elif self.mates is not target:
            # A copy of another population's member is new here, and has to be scored here.
            digests = store.nodes["digest"]
            is_migrant = (made.outcomes == UNCHANGED) & (digests[made.children] != digests[first_roots])
            made.outcomes[is_migrant] = CHANGED
        new = np.zeros(count, MEMBER)
        new = new[: begin_members(store, made.children, made.outcomes, new)]
        if self.explainer:
            new["maker"] = source.members["id"][chosen[made.outcomes == CHANGED]]
            self._name_operators(self.explainer.maker_names)
        return Variation(self, chosen, firsts, seconds, made, new)

    def record(self, variation: Variation, scored: Members, generation: int) -> Brood:
        """The children and how each came about, given the variation's new members with their scores."""
        count = len(variation.firsts)
        brood = Brood(np.empty(count, TRIAL), np.empty(count, MEMBER), generation)
        record_trials(
            self.target.store,
            self.target.members,
            self.mates.members,
            self.source.members,
            (variation.operators, variation.firsts, variation.seconds),
            variation.made[:],
            scored,
            brood.trials,
            brood.children,
            self.counts,
        )
        return brood

    def snapshot(self) -> Arrays:
        return {"counts": self.counts, "probes": np.array(self.machine.state.probes)}

    def restore(self, arrays: Arrays) -> None:
        self.counts = arrays["counts"]
        self.machine.state.probes = int(arrays["probes"])

    def _name_operators(self, names: dict[int, str]) -> None:
        source = self.source
        for place, (maker, root) in enumerate(source.members[["id", "root"]].tolist()):
            if maker not in names:
                function = source.functions.get(place)
                if function:
                    text = getattr(function, "__name__", function)
                else:
                    text = source.store.term(root)
                names[maker] = f"{source.name}: {text}"

    def apply(self, operator: Term, firsts: Ints, seconds: Ints) -> Applications:
        """Apply one operator to each pair of roots, and record nothing. Its primitives must be the source's."""
        operators = np.full(len(firsts), self.source.store.add(operator), np.int32)
        self.machine.state.max_size = self.target.spec.max_size
        return self.machine.apply(operators, firsts, seconds)

    def explain(self, operator: Term) -> dict[str, Any]:
        """What the target's domain can say about an operator. It does not disturb the run."""

        def apply(firsts: Ints, seconds: Ints) -> Ints:
            self.machine.state.stream = Stream(0)
            made = self.apply(operator, firsts, seconds)
            self.machine.state.stream = self.target.stream
            return np.where(made.outcomes <= UNCHANGED, made.children, NONE)

        if self.explainer:
            return self.explainer.explain(apply, self.target.output)
        return {}
