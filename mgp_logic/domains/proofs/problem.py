"""Goals to prove from axioms and premises."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Self

from mgp_logic.domains.proofs import DOMAIN
from mgp_logic.domains.proofs.checking.matrices import laws_of
from mgp_logic.domains.proofs.checking.proof import rule_of
from mgp_logic.domains.proofs.checking.task import ProofTask
from mgp_logic.domains.proofs.checking.theory import standard_theory
from mgp_logic.domains.proofs.search.agenda import MAX_ASSUMPTIONS, Agenda
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.domains.proofs.search.signature import rule_leaves
from mgp_logic.errors import InputError
from mgp_logic.languages.language import Language
from mgp_logic.logic.formulas import parse_formula
from mgp_logic.problems.problem import Arrays, Limits, Problem
from mgp_logic.problems.protocols import FormatsOperators, HasHelpers, Helpers, ReplacesSymbols
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term


class ProofProblem(Problem, FormatsOperators, HasHelpers, ReplacesSymbols):
    """Its outputs are the populations of a search: two of proofs, and the subgoals that lead back from the goals."""

    domain = DOMAIN
    outputs = ("theorems", "lemmas", "subgoals")

    def __init__(self, task: ProofTask, name: str = "goals"):
        self.task = task
        self.goals = task.goals
        self.theory = task.theory
        self.name = name
        self.agenda = Agenda(task)

    @cached_property
    def language(self) -> Language:  # type: ignore[override]
        # Every system has three axioms' leaves, so that one grammar of operators serves them all.
        undrawn = [f"ax{number}" for number in (*self.theory.avoided, *range(len(self.theory.axioms) + 1, 4))]
        undrawn += [f"assumed{number + 1}" for number in range(MAX_ASSUMPTIONS)] + self.agenda.leaves
        language = Language.load("proof").with_inputs(
            [*self.theory.starts, *rule_leaves(self.theory), *undrawn]
        )
        return language.reweighted(dict.fromkeys(undrawn, 0)).renamed("proof")

    def evaluator(self, store: Store, limits: Limits) -> ProofSearch:
        return ProofSearch(self.agenda, store)

    def helpers(self, graph: Any, jobs: Any) -> Helpers:
        # A search on one job need not import the workers.
        from mgp_logic.domains.proofs.jobs import SearchHelpers

        return SearchHelpers(graph, jobs)

    def format_operator(self, operator: Term) -> str:
        """With the derived rule that it amounts to, in which each premise is marked with where it comes from."""

        def outline(part: Term, below: list[Term]) -> Term:
            if part.name == "mp":
                return Term("mp", below)
            return Term(str(part))

        if operator.name == "mp":
            rule = rule_of(operator.fold(outline), self.theory, marked=True)
        else:
            rule = None
        if rule:
            return f"{operator}, the rule {rule}"
        return str(operator)

    def format_pattern(self, term: Term, holes: Collection[str]) -> str:
        return self.format_operator(term)

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        return {"name": self.name, **self.task.to_data()}, {}

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        return cls(ProofTask.from_data(data), data["name"])

    def stand_ins(self, data: dict[str, Any], symbols: Sequence[Symbol]) -> Sequence[Symbol]:
        """A goal has a leaf unless it is refuted at once, and another release may have refuted more or fewer."""
        if _question_of(ProofTask.from_data(data)) != _question_of(self.task):
            raise InputError("the search was saved with other goals or axioms; pass those that it began with")
        own = set(self.language.symbols)
        spare = Symbol(self.agenda.leaves[-1], 0)
        return [symbol if symbol in own else spare for symbol in symbols]


def _question_of(task: ProofTask) -> object:
    return [[each.core for each in part] for part in (task.goals, task.theory.premises)], laws_of(task.theory)


def sample_problem(_: Collection[str]) -> ProofProblem:
    theory = standard_theory()
    return ProofProblem(ProofTask([theory.statement("goal", parse_formula("p -> p"))], theory), "p -> p")
