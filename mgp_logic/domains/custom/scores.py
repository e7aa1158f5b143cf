"""The scores of a fitness function's results, and the memory of them."""

import hashlib
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, WordTable

# Roughly what Python spends on one entry of a dictionary, with its key and its score.
BYTES_PER_ENTRY = 200


class Score(NamedTuple):
    """Lower is better, in the total and in the cases. The cases are floats, or bits if all are 0 or 1."""

    total: float
    behaviour: int
    cases: bytes = b""


REJECTED = Score(math.nan, 0)
WORST = Score(math.inf, 0)


class Scores(dict[int, Score]):
    """Scores by the digests of their trees. Trees that behave alike share one."""

    def __init__(self, maximise: Sequence[bool], goals: Sequence[float] | None, memory: int):
        """`maximise` and `goals` have an entry per objective. `memory` is in bytes."""
        self.signs = np.where(maximise, -1.0, 1.0)
        self.memory = memory
        self.width = len(maximise) if len(maximise) > 1 else None  # numbers per result
        if goals is None:
            signed = None
        else:
            signed = self.signs * goals
        # With several goals, the total is what the objectives fall short by.
        self.goals = signed if self.width else None
        if signed is None or self.width:
            self.goal = 0.0
        else:
            self.goal = float(signed[0])
        self._shared: dict[bytes | float, Score] = {}

    def check_width(self, result: Any) -> Any:
        """The result, if it has as many numbers as the others. A lone NaN or infinity may stand for any."""
        width = 1 if type(result) is float else len(result)
        if width != self.width and (width > 1 or math.isfinite(result)):
            if len(self.signs) > 1:
                raise ValueError(f"it returned {width} numbers, but `maximise` has {self.width} objectives")
            if self.width is not None:
                raise ValueError(f"it returned {width} numbers, after {self.width} before")
            self.width = width
        return result

    def of_results(self, results: Sequence[Any]) -> list[Score]:
        sign = float(self.signs[0])
        tables = [each for each in results if type(each) is not float]
        if not tables:
            return self._of_totals(np.array(results) * sign)
        table = np.array(tables)
        if not (self.signs > 0).all():
            table = table * self.signs
        scores = iter(self._of_table(table))
        if len(tables) == len(results):
            return list(scores)
        return [_not_finite(each * sign) if type(each) is float else next(scores) for each in results]

    def _of_totals(self, totals: Floats) -> list[Score]:
        totals += 0.0  # so that -0.0 behaves as 0.0
        return [
            self._shared.get(total) or self._share(total, Score(total, behaviour))
            for total, behaviour in zip(totals.tolist(), totals.view(np.uint64).tolist(), strict=True)
        ]

    def _of_table(self, table: Any) -> list[Score]:
        with np.errstate(invalid="ignore", over="ignore"):
            if self.goals is None:
                counted = table
            else:
                counted = np.maximum(table - self.goals, 0)
            totals = counted.sum(axis=1, dtype=np.float64).tolist()
        ones = table == 1
        are_bits = (ones == table).all(axis=1)
        if are_bits.all():
            rows = _packed(ones)
        else:
            rows = _rows(np.add(table, 0.0, dtype=np.float64))
        if 0 < are_bits.sum() < len(rows):
            packed = _packed(ones)
            for place in np.flatnonzero(are_bits).tolist():
                rows[place] = packed[place]
        return [
            self._shared.get(cases) or self._share(cases, Score(total, _hashed(cases), cases))
            for total, cases in zip(totals, rows, strict=True)
        ]

    def _share(self, key: bytes | float, score: Score) -> Score:
        if not math.isfinite(score.total):
            return _not_finite(score.total)
        self._shared[key] = score
        return score

    def table(self, scores: Sequence[Score]) -> WordTable | FloatTable:
        """The cases of these scores, as bits if they all are."""
        rows = [score.cases for score in scores]
        packed = ((self.width or 1) + 63) // 64 * 8
        if self.width and self.width > 1 and set(map(len, rows)) == {packed}:
            return np.frombuffer(bytearray().join(rows), np.uint64).reshape(len(rows), -1)
        return self.floats(scores)

    def floats(self, scores: Sequence[Score]) -> FloatTable:
        width = self.width or 1
        rows = (
            each.cases if len(each.cases) == 8 * width else self._unpacked(each, width) for each in scores
        )
        return np.frombuffer(bytearray().join(rows)).reshape(len(scores), width)

    @staticmethod
    def _unpacked(score: Score, width: int) -> bytes:
        if not score.cases:
            return np.full(width, math.inf if math.isnan(score.total) else score.total).tobytes()
        bits = np.unpackbits(np.frombuffer(score.cases, np.uint8), count=width, bitorder="little")
        return bits.astype(np.float64).tobytes()

    @property
    def is_full(self) -> bool:
        cases = len(next(reversed(self._shared.values()), WORST).cases)
        return len(self) * BYTES_PER_ENTRY + len(self._shared) * (BYTES_PER_ENTRY + cases) > self.memory

    def forget(self, living: Iterable[int]) -> None:
        """Drop the older half, except for these trees."""
        kept = {digest: self[digest] for digest in living if digest in self}
        kept |= itertools.islice(self.items(), (len(self) + 1) // 2, None)
        self.clear()
        self.update(kept)
        self._shared = {each.cases or each.total: each for each in kept.values() if math.isfinite(each.total)}


def _rows(table: Any) -> list[bytes]:
    rows: list[bytes] = table.view(f"V{table.strides[0]}").ravel().tolist()
    return rows


def _packed(flags: Any) -> list[bytes]:
    """Each row as bits, in whole words."""
    bits = np.zeros((len(flags), (flags.shape[1] + 63) // 64 * 8), np.uint8)
    bits[:, : (flags.shape[1] + 7) // 8] = np.packbits(flags, axis=1, bitorder="little")
    return _rows(bits)


def _hashed(cases: bytes) -> int:
    """Python's own hash of bytes differs from one process to the next."""
    return int.from_bytes(hashlib.blake2b(cases, digest_size=8).digest())


def _not_finite(total: float) -> Score:
    """Infinitely bad is the worst there is. Infinitely good is an overflow, and not a solution."""
    return WORST if total == math.inf else REJECTED
