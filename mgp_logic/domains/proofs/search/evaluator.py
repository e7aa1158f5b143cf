"""A proof search at work: its library of theorems, and each goal's shortest proof."""

import functools
import itertools
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.domains.proofs.search.agenda import AIDS, Agenda
from mgp_logic.domains.proofs.search.assumptions import Assumptions
from mgp_logic.domains.proofs.search.construction import construct
from mgp_logic.domains.proofs.search.explanation import explain_operator
from mgp_logic.domains.proofs.search.fewest_lines import LineSearch
from mgp_logic.domains.proofs.search.findings import (
    count_in_place,
    describe,
    hint_outcomes,
    outcomes_of,
    yielding_anything,
)
from mgp_logic.domains.proofs.search.lemmas import (
    LIBRARY,
    MOST_ANTECEDENTS,
    apply_premises,
    look_up_goals,
    promote,
)
from mgp_logic.domains.proofs.search.migrations import VERSION, migrated
from mgp_logic.domains.proofs.search.progress import Progress
from mgp_logic.domains.proofs.search.refuter import Refuter
from mgp_logic.domains.proofs.search.restarts import Restarts
from mgp_logic.domains.proofs.search.scoring import refile, score_each
from mgp_logic.domains.proofs.search.signature import to_search
from mgp_logic.domains.proofs.search.state import NO_MAKER, SUBGOALS, THEOREMS, UNKNOWN, Search
from mgp_logic.domains.proofs.search.unification import WRITES_PER_STEP
from mgp_logic.domains.proofs.search.weights import weigh_formula
from mgp_logic.errors import InputError
from mgp_logic.problems.problem import Answer, Arrays, Champion, Evaluator, Members
from mgp_logic.problems.protocols import ExplainsOperators, JudgesProgress, Polishes, Tunable
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Term

# A subgoal that is made again within so many generations is not scored again.
SUBGOAL_MEMORY = 8
# The library starts small, since filing a theorem costs more than deriving ten, and grows by the generation.
LIBRARY_START = 5_000
LIBRARY_GROWTH = 1_000
LIBRARY_LIMIT = 200_000
# A full library keeps this share of its entries. While it has fewer, its ceiling rises by so much a generation.
LIBRARY_KEPT = 2 / 3
CEILING_RISE = 0.1
# Once this share of the goals has proofs, shortening them matters more than finding the rest.
SEEKING_UNTIL = 0.9
# Where an aid takes more steps than this, as under a single axiom, every step weighs that much less.
CHEAP_AID = 40
# In this generation, a tautology that has no proof yet gets one by construction.
CONSTRUCT_AT = 60
# The maker of the steps of such a proof.
CONSTRUCTION = -3


class ProofSearch(Evaluator, JudgesProgress, Polishes, Tunable, ExplainsOperators):
    def __init__(self, agenda: Agenda, store: Store):
        self.agenda = agenda
        self.task = agenda.task
        self.store = store
        self.search = Search(store, agenda)
        self.assumptions = Assumptions(agenda, self.search)
        self.refuter = Refuter(agenda, self.search)
        self.restarts = Restarts(self.search)
        self.maker_names = {}
        self.generation = 0
        self.offered = np.zeros(SUBGOALS, np.int64)  # how many of the library's entries each output has seen
        self.attention = np.ones(len(agenda.formulas))  # where several jobs divide the goals between them
        self._lines = LineSearch(self.search, agenda.wanted)
        self._checked: tuple[bytes, dict[str, Any]] | None = None
        self._tuned: dict[str, float] = {}
        self._promoted = np.zeros(len(agenda.formulas), np.int32)
        self._applied_at = -1  # the generation
        self._progress = Progress(agenda)
        self._construct = functools.cache(functools.partial(construct, theory=agenda.theory))

    @property
    def theory(self) -> Theory:
        return self.assumptions.theory

    @property
    def detachments(self) -> int:
        """Every attempt at a step, forward or backward, whether or not it applied."""
        return self.search.formulas.detachments

    def tune(self, changes: Mapping[str, float]) -> None:
        for name, value in changes.items():
            if self._tuned.setdefault(name, value) != value:
                raise InputError(
                    f"two populations give {name} different values; it holds for the whole search"
                )
            self.search.tuning[name] = value

    @property
    def share_proved(self) -> float:
        """Of the goals that may have a proof."""
        wanted = slice(self.agenda.wanted)
        open_goals = int(np.count_nonzero(~self.search.refuted[wanted]))
        return min(1.0, float(np.count_nonzero(self.search.best[wanted]) / max(open_goals, 1)))

    def steps(self) -> Ints:
        """The steps of the proof that the search works on, for each of the agenda's formulas, or 0."""
        return self.store.nodes["size"][self.search.best]

    def fewest_steps(self) -> Ints:
        """The same for the shortest proofs so far, which a detour may have set aside."""
        return self.store.nodes["size"][self.restarts.shortest()]

    @property
    def has_just_restarted(self) -> bool:
        return 0 < self.restarts.began_at == self.generation

    def score(self, members: Members, output: int) -> None:
        if not self.search.filed:
            self._start_library()
        done = 0
        while done < len(members):
            self.search.reserve(256 + 4 * self.store.nodes["depth"].item(members["root"][done]))
            done = score_each(self.search, members, output, done)
        if self._applied_at < self.generation:
            self._apply_premises()
        if output != SUBGOALS:
            look_up_goals(self.search)
        self._take_up_best()

    def _take_up_best(self) -> None:
        """File the steps of the best proofs that are new, and note the progress."""
        steps = self.steps()
        improved = steps != self._promoted
        if improved.any():
            self.promote(self.search.steps_of(self.search.best[improved]))
            self.assumptions.keep_unconditional(np.flatnonzero(improved).tolist())
            self.restarts.moved_at = self.generation
            self._promoted = steps
            self._progress.note(self.fewest_steps(), self.generation)

    def _apply_premises(self) -> None:
        premises = len(self.search.premise_symbols)
        self._applied_at = self.generation
        while premises:
            self.search.reserve((MOST_ANTECEDENTS + 1) * premises + WRITES_PER_STEP)
            if not apply_premises(self.search):
                return

    def _add_hints(self) -> None:
        for symbol in self.search.goal_symbols:
            weigh_formula(self.search, self.search.leaf_formulas[symbol], True)

    def _start_library(self) -> None:
        self._add_hints()
        leaves = (Term(self.store.symbols[symbol].name) for symbol in self.search.start_symbols)
        self.promote(np.array([self.store.add(leaf) for leaf in leaves], np.int32))
        for number, proof in enumerate(self.task.given):
            place = self.agenda.places[number]
            self._adopt(place, to_search(proof.term))
            self._lines.best[place] = self._lines.best[place] or self.search.best[place]

    def _adopt(self, place: int, proof: Term, maker: int = NO_MAKER) -> None:
        """Take a proof that was made elsewhere, with all its lemmas."""
        if proof.size < MOST_STEPS:
            first_new = self.store.count
            roots = np.array([self.store.add(proof)], np.int32)
            self.promote(self.search.steps_of(roots))
            self.search.makers[first_new : self.store.count] = maker
            self.offer(place, roots.item())

    def offer(self, place: int, proof: int) -> None:
        """Take an evaluated proof of a formula on the agenda, if it is the shortest so far."""
        best = self.search.best
        if self.restarts.is_on_detour:
            best = self.restarts.set_aside
        sizes = self.store.nodes["size"]
        is_shortest = best[place] == NONE or sizes[proof] < sizes[best[place]]
        if is_shortest and self.search.theorems[proof] > UNKNOWN:
            best[place] = proof

    def promote(self, lemmas: Ints) -> None:
        """File these proofs in the library, whatever their weight."""
        self.search.evaluate(lemmas)
        lemmas = lemmas[self.search.theorems[lemmas] > UNKNOWN]
        self.search.make_room_for(lemmas)
        promote(self.search, lemmas)

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        search = self.search
        self.refuter.take_turn(self.generation, populations.get(SUBGOALS), self.check_in)
        if self.task.minimise == "lines":
            self._lines.take_turn(stream)
        search.step_scale = self._step_scale()
        self.generation += 1
        if self.generation == CONSTRUCT_AT:
            self._offer_constructed()
        if self.restarts.is_stuck(self.generation, self.share_proved == 1):
            self._get_unstuck(stream)
        search.is_seeking = self.share_proved < SEEKING_UNTIL
        search.epoch = self.generation // SUBGOAL_MEMORY
        self._trim_library()

    def _trim_library(self) -> None:
        """Drop the heaviest third of a full library, and file nothing as heavy until there is room."""
        search = self.search
        size = min(LIBRARY_LIMIT, LIBRARY_START + LIBRARY_GROWTH * (self.generation - self.restarts.began_at))
        if search.filed > size:
            kept = np.argsort(search.weights[: search.filed], kind="stable")[: int(size * LIBRARY_KEPT)]
            search.ceiling = search.weights[kept[-1]]
            kept = kept[np.argsort(self.store.nodes["size"][search.entries[kept]], kind="stable")]
            refile(search, search.entries[kept], search.weights[kept])
            self.promote(search.lines_of(search.best))
            self.offered[:] = search.filed
            in_use = set(np.unique(search.makers[: self.store.count]).tolist())
            self.maker_names = {maker: name for maker, name in self.maker_names.items() if maker in in_use}
        elif search.filed < size * LIBRARY_KEPT:
            search.ceiling += CEILING_RISE

    def _constructed(self) -> dict[int, Term]:
        """Proofs by construction of the goals that the search has not proved, by their places on the agenda."""
        proofs = {}
        if self.task.is_for_answer and not self.task.conjecture:
            is_open = (self.restarts.shortest() == NONE) & ~self.search.refuted
            for place in np.flatnonzero(is_open[: self.agenda.wanted]).tolist():
                proofs[place] = self._construct(self.agenda.formulas[place])
        return {place: proof for place, proof in proofs.items() if proof}

    def _offer_constructed(self) -> None:
        for place, proof in self._constructed().items():
            self._adopt(place, proof, CONSTRUCTION)
        self._take_up_best()

    def _step_scale(self) -> float:
        steps = int(self.fewest_steps()[-len(AIDS) :].max())
        return min(1.0, CHEAP_AID / max(steps, 1))

    def _get_unstuck(self, stream: Stream) -> None:
        search = self.search
        if self.restarts.is_on_detour:
            self.promote(search.lines_of(self.restarts.end_detour(self.generation)))
        else:
            if self.share_proved == 1:
                self.restarts.begin_detour(self.generation, stream)
            else:
                self.restarts.start_over(self.generation, stream)
            self.promote(search.lines_of(search.best))
            self.offered[:] = 0
        self._promoted = self.steps()

    def roots(self) -> list[Ints]:
        return [self.search.entries[: self.search.filed], *self._candidates()]

    def _candidates(self) -> list[Ints]:
        """Arrays of proofs by their places on the agenda. A goal's answer is the best of its own."""
        return [self.search.best, self.restarts.set_aside, self._lines.best, self.assumptions.unconditional]

    def progress(self, output: int) -> tuple[bool, float]:
        progress = self._progress
        patience = progress.patience
        if self.task.minimise == "lines" and self._lines.tried_in_vain < self.agenda.wanted:
            patience = self.generation
        is_settled = progress.is_settled(self.restarts.shortest() != NONE, self.search.refuted)
        if is_settled and progress.settled_at < 0:
            progress.settled_at = self.generation
        return is_settled, min(self.generation, progress.improved_at + patience)

    def is_polishing(self) -> bool:
        return self._progress.is_polishing(self.generation)

    def status(self) -> str:
        steps = self.fewest_steps()[list(self.agenda.places.values())]
        return f"{np.count_nonzero(steps)} of {len(self.task.goals)} proved, {steps.sum():,} steps"

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        """The error is the number of goals without a proof. It is counted once, for the theorems."""
        search = self.search
        held = self.store.nodes["digest"][np.concatenate(self._candidates())].tobytes()
        suspects = yielding_anything(search, self.agenda)
        held += search.refuted.tobytes() + self.store.nodes["digest"][suspects].tobytes()
        if self._checked is None or self._checked[0] != held:
            self._checked = held, self._check(self.store.terms(suspects))
        details: dict[str, Any] = self._checked[1] | {"detachments": self.detachments}
        solved = self.task.is_met([goal["proved"] for goal in details["goals"]])
        if solved or output != THEOREMS:
            missing = 0
        else:
            missing = len(self.task.goals) - details["proved"]
        roots = [root for root in self.restarts.shortest()[: self.agenda.wanted] if root != NONE]
        if roots:
            best = self.store.term(roots[0])
        else:
            best = front[0].term
        steps = details["steps"] if output == THEOREMS else 0
        return Answer(best, missing, solved, (), details, steps)

    def _check(self, lemmas: Sequence[Term]) -> dict[str, Any]:
        terms: dict[int, Term] = {}
        candidates = [each.tolist() for each in self._candidates()]
        proofs = {}
        by_place = list(itertools.zip_longest(*candidates, fillvalue=NONE))
        for place in (*range(self.agenda.wanted), *self.agenda.hint_places):
            proofs[place] = self.store.terms([root for root in by_place[place] if root != NONE], terms)
        for place, proof in self._constructed().items():
            proofs[place].append(proof)
        names = self.maker_names | {LIBRARY: "library: a premise applied", CONSTRUCTION: "construction"}
        makers = {id(term): names.get(self.search.makers.item(node)) for node, term in terms.items()}
        outcomes = outcomes_of(
            self.agenda,
            self.theory,
            proofs,
            self.refuter.countermodels,
            lambda step: makers.get(id(step), names[CONSTRUCTION]),
            lemmas,
        )
        return describe(outcomes, hint_outcomes(self.agenda, self.theory, proofs), self.theory)

    def explain(self, apply: Callable[[Ints, Ints], Ints], output: int) -> dict[str, Any]:
        return {"rule": explain_operator(apply, self.search, self.theory, output == SUBGOALS)}

    def snapshot(self) -> Arrays:
        search = self.search
        nodes = self.store.count
        counters = [self.generation, self._progress.improved_at, self.detachments, *self.offered]
        return {
            **self.assumptions.snapshot(),
            **self.restarts.snapshot(),
            "version": np.array(VERSION),
            "evaluated": np.packbits(search.theorems[:nodes] != UNKNOWN),
            "makers": search.makers[:nodes],
            "maker_names": np.frombuffer(json.dumps(self.maker_names).encode(), np.uint8),
            "entries": search.entries[: search.filed],
            "weights": search.weights[: search.filed],
            "best": search.best,
            "recent": search.recent,
            "fewest_lines": self._lines.snapshot(),
            "refuter": np.frombuffer(json.dumps(self.refuter.to_data()).encode(), np.uint8),
            "settled_at": np.array(self._progress.settled_at),
            "step_scale": np.array(search.step_scale),
            "lemma_ceiling": np.array(search.lemma_ceiling),
            "ceilings": np.append(search.ceilings, search.ceiling),
            "counters": np.array(counters),
        }

    def restore(self, arrays: Arrays) -> None:
        """Another release may have derived other rules or refuted other goals. Every proof is kept all the same."""
        search = self.search
        arrays = migrated(arrays)
        self.assumptions.restore(arrays)
        search.evaluate(np.flatnonzero(np.unpackbits(arrays["evaluated"])).astype(np.int32))
        search.makers[: len(arrays["makers"])] = arrays["makers"]
        self.maker_names = {
            int(key): name for key, name in json.loads(arrays["maker_names"].tobytes()).items()
        }
        self.restarts.restore(arrays)
        self._progress.settled_at = int(arrays["settled_at"])
        search.step_scale = float(arrays["step_scale"])
        self._add_hints()
        holds = search.theorems[arrays["entries"]] > UNKNOWN
        search.make_room_for(arrays["entries"][holds])
        refile(search, arrays["entries"][holds], arrays["weights"][holds])
        search.recent[:] = arrays["recent"]
        search.ceiling = arrays["ceilings"][-1]
        search.lemma_ceiling = float(arrays["lemma_ceiling"])
        if self.task.given and "fewest_lines" in arrays:
            self._lines.restore(arrays["fewest_lines"])
        self._restore_goals(arrays)
        counters = arrays["counters"].tolist()
        self.generation, self._progress.improved_at, search.formulas.detachments, *self.offered[:] = counters
        self._promoted = self.steps()
        self._progress.steps = self.fewest_steps()

    def _restore_goals(self, arrays: Arrays) -> None:
        search = self.search
        best = arrays["best"]
        proved = np.count_nonzero(best)
        if len(best) == len(search.best) and count_in_place(search, self.agenda, best) == proved:
            search.best[:] = best
            search.ceilings[:] = arrays["ceilings"][:-1]
            self.assumptions.unconditional[:] = arrays["unconditional"]
            if "refuter" in arrays:
                self.refuter.restore(json.loads(arrays["refuter"].tobytes()))
        else:
            # The goals have other places now, so each finds its proof in the library. Stale subgoals drop out.
            self.promote(best[best != NONE])
            look_up_goals(search)
        self.assumptions.keep_unconditional(range(len(search.best)))
