"""A task of syntax-guided synthesis as a problem."""

import math
import warnings
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from mgp_logic.domains.programs import DOMAIN
from mgp_logic.domains.programs.evaluator import ProgramEvaluator
from mgp_logic.domains.programs.running import results_of
from mgp_logic.domains.programs.sygus.theory import Value
from mgp_logic.domains.programs.task import CompiledTask
from mgp_logic.domains.programs.to_python import as_python
from mgp_logic.domains.programs.writing import read_program, write_body
from mgp_logic.errors import InputError, LineError
from mgp_logic.files import AnyPath, read_text
from mgp_logic.problems.problem import Arrays, Champion, Limits, Problem
from mgp_logic.problems.protocols import ChoosesSetup, WritesDefinitions
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

MAX_MEGABYTES = 10


class Synthesis(Problem, ChoosesSetup, WritesDefinitions):
    """A function to find, with its grammar and its constraints. `load_problem` reads one from a .sl file.

    >>> from mgp_logic import evolve
    >>> task = Synthesis('''
    ...     (synth-fun twice ((x String)) String ((S String (x "!" (str.++ S S)))))
    ...     (constraint (= (twice "ha") "haha"))
    ...     (check-synth)''')
    >>> evolve(task, seed=1).formulas["twice"]
    '(define-fun twice ((x String)) String (str.++ x x))'

    Args:
        text: The task, in version 1 or 2 of the SyGuS format.
        name: What results and messages call it.
        unlabelled: Inputs whose results are not known. The search keeps programs apart that differ on them.

    Raises:
        InputError: If the task cannot be read, or needs what is not supported.
    """

    domain = DOMAIN
    default_setup = "untrained"

    def __init__(self, text: str, name: str = "task", unlabelled: Sequence[Sequence[Value]] = ()):
        if not isinstance(text, str) or "(" not in text:
            raise InputError(
                "there is no task here; in Python, give Synthesis the text, or give load_problem the file",
                name,
            )
        self.text = text
        self.name = name
        self.unlabelled = [list(each) for each in unlabelled]
        try:
            self.task = CompiledTask(text, unlabelled)
        except LineError as error:
            raise InputError(str(error), name, error.at) from None
        except InputError as error:
            raise InputError(str(error), name) from None
        self.language = self.task.grammar.language
        self.inputs = tuple(self.task.read.inputs)
        self.outputs = (self.task.read.name,)
        kinds = {function.sort.kind for function in self.task.functions.values()}
        if "String" in kinds:
            self.default_setup = "strings"
        elif "BitVec" in kinds:
            self.default_setup = "bits"

    def evaluator(self, store: Store, limits: Limits) -> ProgramEvaluator:
        return ProgramEvaluator(self.task, store, limits)

    def parse(self, formula: Any) -> Term:
        """The tree of a `define-fun`, or of its body."""
        if isinstance(formula, Term):
            return formula
        return read_program(self.task, str(formula))

    def format(self, term: Term) -> str:
        return f"(define-fun {self.task.read.heading} {write_body(self.task, term)})"

    def definition(self, output: str, formula: str) -> str:
        return formula

    def format_pattern(self, term: Term, holes: Collection[str]) -> str:
        try:
            return write_body(self.task, term, holes)
        except InputError:
            return str(term)

    def error_of(self, formula: Any, output: str | None = None) -> float:
        """The number of examples, or of sampled cases, that a program fails. It is 0 only for a solution."""
        error = super().error_of(formula, output)
        if error in (0, math.inf):
            return error
        term = self.parse(formula)
        evaluator = self.evaluator(Store(self.language.symbols), Limits(term.depth, term.size, 0))
        return evaluator.answer(0, [Champion(term, error, -error)]).error

    def run(self, formula: Any, rows: Iterable[Sequence[Value]]) -> list[Value | None]:
        """A program's result on each row of inputs, or None where it is undefined or past the bounds."""
        return results_of(self.task, self._checked(formula), rows)

    def to_python(self, formula: Any) -> str:
        """The source of a Python function that computes the program, with any others that it needs."""
        return as_python(self.task, self._checked(formula))

    def _checked(self, formula: Any) -> Term:
        term = self.parse(formula)
        if term not in self.language:
            raise InputError(f"{term!r} is outside the grammar of {self.name}")
        return term

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        return {"text": self.text, "name": self.name, "unlabelled": self.unlabelled}, {}

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        return cls(**data)

    def __reduce__(self) -> Any:
        return type(self), (self.text, self.name, self.unlabelled)

    def __repr__(self) -> str:
        return f"<Synthesis {self.name}: {self.task.read.heading}>"


def read_sygus(path: AnyPath) -> Synthesis:
    problem = Synthesis(read_text(path, MAX_MEGABYTES), str(path))
    problem.name = Path(path).name
    lines = problem.task.contradiction()
    if lines:
        warnings.warn(
            f"{path}: the examples in lines {lines[0]} and {lines[1]} contradict each other; mend one",
            stacklevel=2,
        )
    return problem


def sample_problem(_names: Collection[str]) -> Synthesis:
    """The initial and the surname, or the whole name if it is one word."""
    examples = {
        "Ada Lovelace": "A. Lovelace",
        "Alan Turing": "A. Turing",
        "Euclid": "Euclid",
        "Emmy Noether": "E. Noether",
    }
    constraints = "".join(f'(constraint (= (f "{name}") "{short}"))' for name, short in examples.items())
    return Synthesis(
        f"(set-logic SLIA) (synth-fun f ((name String)) String) {constraints} (check-synth)", "names"
    )
