"""The search for the programs that give some examples of text."""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mgp_logic.domains.programs.problem import Synthesis
from mgp_logic.domains.programs.sygus.theory import STRING, Literal
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.loop.run import Run
from mgp_logic.files import SHIPPED
from mgp_logic.terms.names import take_name
from mgp_logic.terms.term import Term

SEARCHES = 4
# How many of the examples a task starts with, and how many of the empty rows it also sees.
_EXAMPLES = 500
_OPEN_ROWS = 12
_RIVALS = 24
_RULES = ("Text", "Piece", "Mark", "Count", "Test")
Inputs = tuple[str, ...]


class Programs:
    """`best` is the best one found, right or not. `rivals` are right too, are about as small, and behave otherwise."""

    def __init__(
        self,
        names: Sequence[str],
        examples: Mapping[Inputs, str],
        open_rows: Sequence[Inputs],
        seed: int | None,
        seconds: float,
    ):
        self._examples = examples
        self._generator = np.random.default_rng(seed and abs(seed))
        self._seconds = seconds
        used = list(examples)[:: -(-len(examples) // _EXAMPLES)]
        while True:
            text = _task_text(names, {row: examples[row] for row in used})
            self.problem = Synthesis(text, "the table", _unlike(open_rows))
            self.best, *others = self._search()
            self.misses = self.misses_of(self.best)
            if not self.misses or self.misses.keys() & used or self._seconds <= 0:
                break
            used += itertools.islice(self.misses, _EXAMPLES)
        self.rivals = [each for each in others if not self.misses_of(each)]

    def results_of(self, program: Term, rows: Sequence[Inputs]) -> dict[Inputs, str | None]:
        results = self.problem.run(program, rows)
        return {row: each if isinstance(each, str) else None for row, each in zip(rows, results, strict=True)}

    def misses_of(self, program: Term) -> dict[Inputs, str | None]:
        """What it gives for the examples that it gets wrong."""
        results = self.results_of(program, list(self._examples))
        return {row: each for row, each in results.items() if each != self._examples[row]}

    def near_misses(self) -> dict[Inputs, list[Term]]:
        """For each example that alone calls for some part of the best program, the programs without such a part."""
        found: dict[Inputs, list[Term]] = {}
        simpler = (
            each for each in dict.fromkeys(_with_a_part_left_out(self.best)) if each in self.problem.language
        )
        for program in itertools.islice(simpler, 4 * _RIVALS if len(self._examples) > 1 else 0):
            # Most are wrong on many examples, which the task's own show sooner.
            if self.problem.error_of(program) == 1:
                misses = self.misses_of(program)
                if len(misses) == 1:
                    found.setdefault(next(iter(misses)), []).append(program)
        return found

    def _search(self) -> list[Term]:
        """The smallest programs that behave differently, with the best first, or else the one that came nearest."""
        found: dict[int, Term] = {}

        def collect(run: Run) -> None:
            base = run.population("base")
            passing = base.members[base.members["error"] < 1]
            for root, size, behaviour in passing[["root", "size", "behaviour"]].tolist():
                if behaviour not in found or size < found[behaviour].size:
                    found[behaviour] = base.store.term(root)

        for seed in self._generator.integers(2**31, size=SEARCHES):
            result = evolve(
                self.problem, "untrained", stop="stall", seed=seed, time_limit=self._seconds, callback=collect
            )
            if result.stop_reason == "interrupted":
                raise KeyboardInterrupt
            self._seconds -= result.cpu_seconds
            if self._seconds <= 0 or not result.solved:
                break
        return self._ranked(list(found.values())) or [result.best]

    def _ranked(self, programs: list[Term]) -> list[Term]:
        """Among equally small ones, the best leaves the fewest rows empty and has the fewest counts and tests."""
        problem = self.problem
        right: list[Term] = []
        for program in sorted(programs, key=lambda each: each.size):
            # A large program may owe its size to chance, so its rivals may be a little larger.
            if len(right) == 4 * _RIVALS or (right and program.size > right[0].size * 6 // 5):
                break
            if not problem.error_of(program):
                right.append(program)

        def demerits(program: Term) -> tuple[int, int, int]:
            counts = sum(problem.task.functions[part.symbol].sort != STRING for part in program.subterms())
            return program.size, sum(not each for each in problem.run(program, problem.unlabelled)), counts

        return sorted(right, key=demerits)[:_RIVALS]


def _with_a_part_left_out(tree: Term) -> Iterator[Term]:
    """The trees in which one node has given way to a child."""
    yield from tree.children
    for place, child in enumerate(tree.children):
        for smaller in _with_a_part_left_out(child):
            yield Term(tree.name, [*tree.children[:place], smaller, *tree.children[place + 1 :]])


def _unlike(rows: Sequence[Inputs]) -> list[Inputs]:
    """Some rows, with as many patterns of words, numbers and marks among them as can be."""
    by_pattern: dict[str, Inputs] = {}
    for row in rows[:10_000]:
        by_pattern.setdefault(re.sub(r"\d+", "0", re.sub(r"[^\W\d_]+", "a", "\n".join(row))), row)
    return list(dict.fromkeys([*by_pattern.values(), *rows[:_OPEN_ROWS]]))[:_OPEN_ROWS]


@functools.cache
def _grammar() -> str:
    return (SHIPPED / "text.sl").read_text(encoding="utf-8")


def _task_text(columns: Sequence[str], examples: Mapping[Inputs, str]) -> str:
    taken = {*re.findall(r"\((?:define|synth)-fun (\w+)", _grammar()), *_RULES, "true", "false", "input"}
    names = [
        take_name(re.sub(r"\W+", "_", re.sub(r"^(?=\d)|^$", "column_", each)), taken) for each in columns
    ]
    parameters = " ".join(f"({name} String)" for name in names)
    lines = [_grammar().replace("program INPUTS", f"program ({parameters})")]
    for row, cell in examples.items():
        arguments = " ".join(str(Literal(STRING, each)) for each in row)
        lines.append(f"(constraint (= (program {arguments}) {Literal(STRING, cell)}))")
    return "\n".join([*lines, "(check-synth)"])
