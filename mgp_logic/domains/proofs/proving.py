"""`prove`: a run on goals, and its result seen as proofs."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from mgp_logic.domains.proofs.checking.outcome import Outcome
from mgp_logic.domains.proofs.checking.proof import Proof, parse_notation
from mgp_logic.domains.proofs.formats.goals import proof_problem, read_statements, read_theory
from mgp_logic.domains.proofs.formats.metamath import to_metamath
from mgp_logic.domains.proofs.problem import ProofProblem
from mgp_logic.domains.proofs.search.evaluator import Report
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.graph import Graph
from mgp_logic.evolution.result import Result
from mgp_logic.files import AnyPath

if TYPE_CHECKING:
    import pandas as pd

_RULES_SHOWN = 5


class Proofs:
    """An outcome per goal, by position or by name. `run` is the result of the search that found them."""

    def __init__(self, run: Result):
        problems = [problem for problem in run.problems.values() if isinstance(problem, ProofProblem)]
        reports = [answer.details for answer in run.answers.values() if isinstance(answer.details, Report)]
        if len(set(problems)) != 1:
            raise InputError("proofs come from a run on one problem made by proof_problem")
        self.run, self._theory = run, problems[0].theory
        refutations = problems[0].agenda.refutations
        unsearched = [Outcome(goal, None, refutations.get(at)) for at, goal in enumerate(problems[0].goals)]
        self.goals: Sequence[Outcome] = reports[0].outcomes if reports else unsearched
        self.detachments: int = reports[0]["detachments"] if reports else 0

    def __len__(self) -> int:
        return len(self.goals)

    def __iter__(self) -> Iterator[Outcome]:
        return iter(self.goals)

    def __getitem__(self, key: int | str) -> Outcome:
        if not isinstance(key, str):
            return self.goals[key]
        named = {outcome.name: outcome for outcome in self.goals}
        if key not in named:
            raise InputError(unknown("goal", key, named))
        return named[key]

    def __bool__(self) -> bool:
        return self.proved

    @property
    def proved(self) -> bool:
        """Whether every goal has a proof."""
        return all(outcome.proved for outcome in self.goals)

    @property
    def proof(self) -> Proof | None:
        """The proof, where there is one goal."""
        if len(self.goals) > 1:
            raise InputError(f"there are {len(self.goals)} goals; use result[{self.goals[0].name!r}].proof")
        return self.goals[0].proof

    @property
    def operators(self) -> "pd.DataFrame":
        """The operators with their scores, and in `rule` the inference rule that each amounts to."""
        return self.run.operators

    def to_metamath(self) -> str:
        proofs = [outcome.proof for outcome in self.goals]
        return to_metamath(proofs, next((proof.theory for proof in proofs if proof), self._theory))

    def export(self, path: AnyPath) -> None:
        """Write a Metamath database (.mm), or the derivations as text (.txt)."""
        self.run.export(path)

    def to_text(self, derivations: bool = True) -> str:
        blocks = []
        for outcome in self.goals:
            blocks.append(f"{outcome.name}: {outcome.summary()}")
            if derivations and outcome.proof:
                blocks.append(f"{outcome.proof.derivation()}\n")
        return "\n".join(blocks).rstrip()

    def to_data(self) -> dict[str, Any]:
        """What `--json` prints."""
        data = self.run.to_data()
        kept = "generations offspring cpu_seconds stop_reason seed operators"
        return {
            "goals": [outcome.to_data() for outcome in self.goals],
            "solved": self.proved,
            "detachments": self.detachments,
            **{key: data[key] for key in kept.split()},
        }

    def __str__(self) -> str:
        return self.to_text(derivations=len(self.goals) == 1)

    def __repr__(self) -> str:
        return f"<Proofs: {sum(outcome.proved for outcome in self.goals)} of {len(self.goals)} proved>"


def prove(
    goals: Any,
    *,
    axioms: Any = None,
    premises: Any = None,
    setup: "AnyPath | Graph | None" = None,
    **options: Any,
) -> Proofs:
    """Search for short proofs, until they stop shrinking or time ends.

    Goals, axioms and premises are each a formula as text or sympy, a list or a mapping of them, or a file.
    `options` are those of `evolve`, such as `seed`, `time_limit`, `grammar`, `rules` and `out`.

    >>> prove("wet", premises=["rain", "rain -> wet"], seed=1).proof.notation
    'D[P2][P1]'
    """
    return search_for(proof_problem(goals, axioms=axioms, premises=premises), setup, **options)


def search_for(problem: ProofProblem, setup: "AnyPath | Graph | None" = None, **options: Any) -> Proofs:
    if not problem.agenda.wanted:
        # Every goal is false.
        options["stop"] = "first"
    return Proofs(evolve(problem, setup, **options))


def check_proof(notation: str, goal: Any, *, axioms: Any = None, premises: Any = None) -> Proof:
    """Replay a proof given in D-notation. `InputError` says where it fails.

    >>> check_proof("DD211", "p -> p").steps
    5
    """
    theory, goals = read_theory(axioms, premises), read_statements(goal, "goal")
    if len(goals) > 1:
        raise InputError(f"a proof has one goal, not {len(goals)}")
    return Proof(parse_notation(notation, theory), goals[0], theory)


def export_metamath(result: Result) -> str:
    return Proofs(result).to_metamath()


def export_text(result: Result) -> str:
    return Proofs(result).to_text() + "\n"


class ProofsView(Proofs):
    """What the command prints: the proofs, the best evolved rules, and the effort."""

    def __str__(self) -> str:
        run, lines = self.run, [f"{super().__str__()}\n"]
        rules: dict[str, str] = {}
        for record in run.operator_records:
            if record["score"] and "|-" in record.get("rule", ""):
                rules.setdefault(record["rule"], record["operator"])
        if rules and len(self) > 1:
            lines.append("The best evolved operators, as inference rules:")
            lines += [f"  {rule}    {operator}" for rule, operator in list(rules.items())[:_RULES_SHOWN]]
        lines.append(
            f"{sum(outcome.proved for outcome in self)} of {len(self)} proved; {run.generations:,} generations, "
            f"{self.detachments:,} detachments, {run.cpu_seconds:.2f} CPU seconds; seed {run.seed}; "
            f"stopped: {run.stop_reason.replace('_', ' ')}"
        )
        return "\n".join(lines)
