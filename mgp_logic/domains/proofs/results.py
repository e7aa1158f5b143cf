"""The result of a run, seen as proofs."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgp_logic.domains.proofs.checking.outcome import SHOWN_STEPS, Outcome
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS, Proof
from mgp_logic.domains.proofs.checking.syntax import show
from mgp_logic.domains.proofs.checking.triviality import explain
from mgp_logic.domains.proofs.formats.goals import listing_in
from mgp_logic.domains.proofs.formats.metamath import to_metamath
from mgp_logic.domains.proofs.named import NamedGoals
from mgp_logic.domains.proofs.problem import ProofProblem
from mgp_logic.domains.proofs.search.findings import outcomes_of, read_hints, read_outcomes
from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Result
from mgp_logic.files import AnyPath, check_output, write_export

if TYPE_CHECKING:
    import pandas as pd

_RULES_SHOWN = 5
_SHOWN_LINES = 500
_RULE_VERDICTS = {
    "proved": "The rule is derivable.",
    "false": "The rule is not derivable.",
    "unprovable": "The rule is not derivable.",
}
_RULE_UNDECIDED = "The search did not settle whether the rule is derivable."


class Proofs(NamedGoals[Outcome]):
    """An outcome per goal, by position or by name. Each proof has been replayed by the checker.

    Attributes:
        goals: The outcomes.
        hints: The same for the hints, which show how far the search came.
        run: The result of the search that found them.
        detachments: How often the search tried to apply a rule.
    """

    def __init__(self, run: Result):
        problems = {name: each for name, each in run.problems.items() if isinstance(each, ProofProblem)}
        if len(set(problems.values())) != 1:
            raise InputError("proofs come from a run on one problem made by proof_problem")
        self.run = run
        self._problem = next(iter(problems.values()))
        self._task, self._theory, agenda = self._problem.task, self._problem.theory, self._problem.agenda
        details = next((run.answers[name].details for name in problems if name in run.answers), None)
        if details:
            self.goals, self._theory = read_outcomes(details, agenda)
        else:
            self.goals = outcomes_of(agenda, self._theory, {}, {})
        self.hints = read_hints(details or {}, agenda, self._theory)
        self.detachments: int = details["detachments"] if details else 0

    def __bool__(self) -> bool:
        return self.proved

    @property
    def proved(self) -> bool:
        """Whether every goal is proved or, for a TPTP problem, enough of them to establish its conjecture."""
        return self._task.is_met([outcome.proved for outcome in self.goals])

    @property
    def witness(self) -> Proof | None:
        """A proof which shows that the logic proves every formula, if the search came upon one."""
        return next((outcome.witness for outcome in self.goals), None)

    @property
    def szs_status(self) -> str | None:
        """For a TPTP problem, its status in the SZS ontology, such as `Unsatisfiable`, `Theorem` or `Timeout`."""
        conjecture = self._task.conjecture
        if not conjecture:
            return None
        if self.proved:
            return "Theorem" if conjecture.is_stated else "Unsatisfiable"
        # The product of the goals' countermodels is a model of all the clauses.
        if not self._task.is_met([outcome.status not in ("unprovable", "false") for outcome in self.goals]):
            return "CounterSatisfiable" if conjecture.is_stated else "Satisfiable"
        if self.run.stop_reason in ("time_limit", "cpu_limit"):
            return "Timeout"
        return "GaveUp"

    @property
    def proof(self) -> Proof | None:
        """The proof, where there is one goal."""
        if len(self.goals) > 1:
            raise InputError(f"there are {len(self.goals)} goals; use result[{self.goals[0].name!r}].proof")
        return next((outcome.proof for outcome in self.goals), None)

    @property
    def operators(self) -> "pd.DataFrame":
        """The operators with their scores, and in `rule` the inference rule that each amounts to."""
        return self.run.operators

    def to_metamath(self) -> str:
        """A database that stands alone, in which the proof of the Nth goal is the theorem `goal-N`."""
        return to_metamath([outcome.proof for outcome in self.goals], self._theory, self._warning())

    def _warning(self) -> str:
        if self.witness:
            return f"No proof counts: {explain(self.witness)}."
        return ""

    def to_listing(self) -> str:
        """The file that `shorten` read, with each proof that is now shorter in place of the old one."""
        text = self._task.listing
        if text is None:
            raise InputError(
                "only the result of shorten has a file to write back; use to_text or to_metamath"
            )
        proofs = [outcome.proof or given for outcome, given in zip(self.goals, self._task.given, strict=True)]
        rewritten = listing_in(text, None).rewritten(self._task.given, proofs)
        if "\r\n" in text:
            return rewritten.replace("\n", "\r\n")
        return rewritten

    def export(self, path: AnyPath) -> None:
        """Write a Metamath database (.mm) or the derivations (.txt). After `shorten`, any other name than
        .mm gets the format that was read."""
        if self._task.given and Path(path).suffix.lower() != ".mm":
            check_output(path)
            write_export(path, self.to_listing())
        else:
            self.run.export(path)

    def to_text(self, derivations: bool = True) -> str:
        """With the derivations, `shorten` and `check` can read it."""
        if not derivations:
            return self._text(False, SHOWN_STEPS)
        lines = [self._text(True, MOST_STEPS)]
        for number, premise in enumerate(self._theory.premises, 1):
            if self._task.is_rule and premise.name.startswith(f"{number} of "):
                lines.append(f"Premise {number} of the rule: {show(premise.formula)}")
        return "\n".join(lines)

    def _text(self, derivations: bool, most_spelt: int) -> str:
        if self.szs_status:
            blocks = [f"% SZS status {self.szs_status} for {self._problem.name}"]
        else:
            blocks = []
        if self.witness:
            blocks.append(self._warning())
        for outcome in self.goals:
            if outcome.given and outcome.proof is outcome.given and len(self.goals) > 1 and not derivations:
                continue
            blocks.append(self._headline(outcome, most_spelt))
            shown = outcome.proof or outcome.countermodel
            if derivations and shown:
                blocks.append(f"{shown}\n")
        for hint in self.hints:
            blocks.append(f"Hint {hint.name}: {hint.summary(0)}")
        return "\n".join(blocks).rstrip()

    def _headline(self, outcome: Outcome, most_spelt: int) -> str:
        headline = f"{outcome.name}: {outcome.summary(most_spelt)}"
        if outcome.given and outcome.proof is not outcome.given:
            return f"{headline}\n    {show(outcome.goal.formula)}"
        if self._task.is_rule:
            return f"{headline}\n{_RULE_VERDICTS.get(outcome.status, _RULE_UNDECIDED)}"
        return headline

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        data: dict[str, Any] = {"goals": [outcome.to_data() for outcome in self.goals], "solved": self.proved}
        if self.szs_status:
            data["szs_status"] = self.szs_status
        if self.hints:
            data["hints"] = [hint.to_data() for hint in self.hints]
        data["detachments"] = self.detachments
        of_run = self.run.to_data()
        for key in "generations", "offspring", "cpu_seconds", "stop_reason", "seed", "operators":
            data[key] = of_run[key]
        return data

    def __str__(self) -> str:
        if len(self.goals) != 1 or self._task.given:
            return self._text(False, SHOWN_STEPS)
        if (self.goals[0].lines or 0) > _SHOWN_LINES:
            return self._text(False, SHOWN_STEPS) + "\nFor its many lines, export it to a .txt or .mm file."
        return self._text(True, SHOWN_STEPS)

    def __repr__(self) -> str:
        return f"<Proofs: {sum(outcome.proved for outcome in self.goals)} of {len(self.goals)} proved>"


def export_metamath(result: Result) -> str:
    return Proofs(result).to_metamath()


def export_text(result: Result) -> str:
    proofs = Proofs(result)
    if any(outcome.given for outcome in proofs):
        return proofs.to_listing()
    return proofs.to_text() + "\n"


class ProofsView(Proofs):
    """What the command prints: the proofs, the best evolved rules, and the effort."""

    def __str__(self) -> str:
        run = self.run
        lines = []
        text = super().__str__()
        if text:
            lines.append(f"{text}\n")
        rules: dict[str, str] = {}
        for record in run.operator_records:
            if record["score"] and "|-" in record.get("rule", ""):
                rules.setdefault(record["rule"], record["operator"])
        if rules and sum(outcome.proved for outcome in self) > 1:
            lines.append("The best evolved operators, as inference rules:")
            lines += [f"  {rule}    {operator}" for rule, operator in list(rules.items())[:_RULES_SHOWN]]
        tally = f"{sum(outcome.proved for outcome in self)} of {len(self)} proved"
        if self._task.given:
            tally = f"{sum(outcome.proof is not outcome.given for outcome in self)} of {len(self)} shorter"
        lines.append(
            f"{tally}; {run.generations:,} generations, "
            f"{self.detachments:,} detachments, {run.cpu_seconds:.2f} CPU seconds; seed {run.seed}; "
            f"stopped: {run.stop_reason.replace('_', ' ')}"
        )
        return "\n".join(lines)
