"""What a study stores: its plan, and a record per run. Later releases must still read these."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from mgp_logic.errors import InputError, unknown
from mgp_logic.operators.outcomes import REJECTIONS
from mgp_logic.presentation.numbers import AXES

FORMAT = "mgp-logic study"
VERSION = 2
# The first columns of a trace. The share of each of its cell's primitives follows.
TRACED = (
    *AXES,
    "best",
    "mean",
    "error",
    "size",
    "structural_variety",
    "behavioural_variety",
    "operator_size",
)
FACTS = (
    "solved",
    "error",
    "size",
    "stop_reason",
    "generations",
    "offspring",
    "probes",
    "evaluations",
    "fitness_calls",
    "cpu_seconds",
    "generations_to_solution",
    "offspring_to_solution",
    "evaluations_to_solution",
    "fitness_calls_to_solution",
    "cpu_seconds_to_solution",
    "individuals_to_solution",
    "mean_size",
    "structural_variety",
    "behavioural_variety",
    "first_operator_size",
    "operator_size",
    "operator_turnover",
    "by_evolving_operators",
    "unchanged",
    "rejected",
    *REJECTIONS,
)
TIMED_STOPS = ("time_limit", "cpu_limit")


class Cell(msgspec.Struct, kw_only=True):
    """One arm on one problem. Cells with the same `key` are the same experiment, and share their runs."""

    problem: str
    arm: str
    key: str
    family: str  # the name that the arm has in common with the others of its sweep
    twin_of: str | None = None  # for a control, the arm that it was made from
    against: str | None = None
    factors: dict[str, Any] = {}
    primitives: list[str] = []
    fitness_sign: float = 1.0  # the user knows the engine's fitness times this
    budget: dict[str, Any] = {}
    nodes: list[tuple[str, str, int]] = []  # name, class, members
    edges: list[tuple[str, str, float]] = []
    command: str = ""

    @property
    def control(self) -> str:
        return str(self.factors["control"])


# The number of its problem in the graph, its output, its rows as in `Term.to_rows`, and its error.
ScoredTree = tuple[int, str, list[tuple[str, Sequence[int], Any]], float]


class Record(msgspec.Struct, kw_only=True, omit_defaults=True, gc=False):
    key: str
    seed: int
    failure: str = ""
    facts: dict[str, Any] = {}
    trace: bytes = b""  # little-endian float32, a row per sampled generation
    operators: list[tuple[str, str, float | None]] = []  # the best: in prefix form, as written, and its score
    # What `reuse` checks: the run's time, the user's source, every generation's scores, and trees with their errors.
    seconds: float = 0.0
    source_digest: str = ""
    history_digest: str = ""
    trees: list[ScoredTree] = []

    def table(self, cell: Cell) -> NDArray[np.float32]:
        return np.frombuffer(self.trace, "<f4").reshape(-1, len(TRACED) + len(cell.primitives))


Records = dict[tuple[str, int], Record]


class Task(NamedTuple):
    """A run to make; or a stored one to check by scoring its trees again, and perhaps by replaying it."""

    key: str
    seed: int
    stored: Record | None = None
    replays: bool = False


def next_edition(key: str) -> str:
    """The key for a cell's runs once its code has changed."""
    first, _, edition = key.partition(".")
    return f"{first}.{int(edition or 0) + 1}"


def latest_editions(keys: Iterable[str]) -> dict[str, str]:
    """For each first key, the last of these that descends from it."""
    return {key.partition(".")[0]: key for key in sorted(set(keys), key=lambda key: (len(key), key))}


def upgraded(record: Record, cell: Cell) -> Record:
    """A record of version 1, which did not count fitness calls."""
    table = np.frombuffer(record.trace, "<f4").reshape(-1, len(TRACED) - 1 + len(cell.primitives))
    trace = np.insert(table, TRACED.index("fitness_calls"), np.nan, axis=1)
    return msgspec.structs.replace(record, trace=trace.tobytes())


class StudyPlan(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    release: str
    name: str
    seeds: list[int]
    cells: list[Cell]
    measure: str
    cost: str
    alpha: float
    notes: list[str] = []

    @property
    def problems(self) -> list[str]:
        return list(dict.fromkeys(cell.problem for cell in self.cells))

    def cells_of(self, problem: str | None) -> dict[str, Cell]:
        """The problem's cells by arm. With one problem, it need not be named."""
        problems = self.problems
        if problem is None and len(problems) > 1:
            raise InputError(f"the study has several problems; name one, as in problem={problems[0]!r}")
        if problem is not None and problem not in problems:
            raise InputError(unknown("problem", problem, problems))
        return {cell.arm: cell for cell in self.cells if problem in (None, cell.problem)}

    def cell(self, problem: str | None, arm: str) -> Cell:
        cells = self.cells_of(problem)
        if arm not in cells:
            raise InputError(unknown("arm", arm, cells))
        return cells[arm]

    def columns(self, records: Records) -> list[str]:
        """Those of runs.csv."""
        factors = dict.fromkeys(name for cell in self.cells for name in cell.factors)
        details = sorted({name for record in records.values() for name in record.facts}.difference(FACTS))
        primitives = sorted({name for cell in self.cells for name in cell.primitives})
        shares = [f"{stem}_{name}" for stem in ("first_share", "share") for name in primitives]
        sources = "failure", "key", "release", "command"
        return ["problem", "arm", "seed", *factors, *FACTS, *details, *shares, *sources]

    def rows(
        self, records: Mapping[tuple[str, int], Record], seeds: Iterable[int], key: str | None = None
    ) -> Iterator[dict[str, Any]]:
        """Rows of runs.csv, for every cell or for those with this key."""
        for cell in self.cells:
            if key not in (None, cell.key):
                continue
            for seed in seeds:
                record = records.get((cell.key, seed))
                if record:
                    yield self._row(cell, record)

    def _row(self, cell: Cell, record: Record) -> dict[str, Any]:
        row = {"problem": cell.problem, "arm": cell.arm, "seed": record.seed, **cell.factors, **record.facts}
        if record.trace:
            shares = record.table(cell)[[0, -1], len(TRACED) :].T.astype(float).round(5).tolist()
            for name, (first, last) in zip(cell.primitives, shares, strict=True):
                row |= {f"first_share_{name}": first, f"share_{name}": last}
        command = cell.command and f"{cell.command} --seed {record.seed}"
        if command and row.get("stop_reason") in TIMED_STOPS:
            command += f" --generations {row['generations']}"
        return row | {"failure": record.failure, "key": cell.key, "release": self.release, "command": command}
