"""Parses each assertion and its hypotheses by the database's own syntax axioms.

A pattern is a tree in prefix order. A code is the number of a syntax axiom, whose children follow in the order of
its hypotheses, or the inverse `~` of a variable's place among the hypotheses of the assertion.
"""

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, Words
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.database import NO_GROUP, Database, Statement
from mgp_logic.domains.proofs.databases.frames import AXIOM, FLOATING, Frames, row_length, row_of, variable_of

NO_PATTERN = 0
# A set of places is one word, so an assertion with more hypotheses is never put into a new proof.
MOST_PLACES = 63
_CHART_ROWS = 200_000
_CODES_PER_SYMBOL = 3
_NOTHING = -1
# The columns of a phrase, which is a whole parse of some symbols, and of a partial one.
_TYPE, _END, _CODE, _LAST = range(4)
_STATE, _, _PHRASE, _PREVIOUS = range(4)


class _Chart(Struct):
    """A trie of the syntax axioms, and what is known of the formula in hand."""

    by_constant: IntTable
    by_type: IntTable
    rules: Ints  # per state of the trie, the axiom that ends there
    phrases: IntTable
    phrase_count: int
    partials: IntTable
    partial_count: int
    # The phrases that start at position P are those from row `firsts[P + 1]` up to row `firsts[P]`.
    firsts: Ints
    pending: Ints

    def __init__(self, database: Database):
        edges: dict[tuple[int, int], int] = {}
        rules: dict[int, int] = {}
        for number, statement in enumerate(database.statements):
            if statement.keyword == "$a" and not database.is_logical(statement):
                state = 0
                for symbol in _right_side(database, statement):
                    state = edges.setdefault((state, symbol), len(edges) + 1)
                rules.setdefault(state, number)
        self.by_constant = np.zeros((len(edges) + 1, len(database.constants)), np.int32)
        self.by_type = np.zeros(self.by_constant.shape, np.int32)
        for (state, symbol), following in edges.items():
            if symbol >= 0:
                self.by_constant[state, symbol] = following
            else:
                self.by_type[state, ~symbol] = following
        self.rules = np.array([rules.get(state, _NOTHING) for state in range(len(edges) + 1)], np.int32)
        self.phrases = np.zeros((_CHART_ROWS, 4), np.int32)
        self.partials = np.zeros((_CHART_ROWS, 4), np.int32)
        self.firsts = np.zeros(max(len(each.symbols) for each in database.statements) + 2, np.int32)
        self.pending = np.zeros(_CHART_ROWS, np.int32)


def _right_side(database: Database, axiom: Statement) -> list[int]:
    """Its symbols, with the inverse of its typecode for each variable. None, if it is no rule of a grammar."""
    hypotheses = [database.statements[each] for each in axiom.hypotheses]
    types = {each.symbols[1]: ~each.symbols[0] for each in hypotheses if each.keyword == "$f"}
    if not len(types) == len(hypotheses) == sum(symbol < 0 for symbol in axiom.symbols):
        return []
    return [types.get(symbol, symbol) for symbol in axiom.symbols[1:]]


class Patterns(Struct):
    frames: Frames
    # Per code: where its subtree ends, and the places of the variables in that.
    codes: Ints
    ends: Ints
    variables: Words
    used: int
    # Per statement. An assertion has `NO_PATTERN` unless it and its hypotheses all parse.
    conclusions: Ints
    condition_counts: Ints
    # Per hypothesis of each assertion: its pattern, and the places of the variables that must be distinct from it.
    premises: Ints
    apart: Words
    places: Ints  # per variable, in the assertion in hand

    def __init__(self, database: Database, frames: Frames):
        self.frames = frames
        lengths = np.diff(frames.symbols.starts)
        room = _CODES_PER_SYMBOL * int(lengths.sum() + lengths[frames.hypotheses.items].sum())
        self.codes = np.zeros(room, np.int32)
        self.ends = np.zeros(room, np.int32)
        self.variables = np.zeros(room, np.uint64)
        self.used = 1
        self.conclusions = np.zeros(len(lengths), np.int32)
        self.condition_counts = np.zeros(len(lengths), np.int32)
        self.premises = np.zeros(len(frames.hypotheses.items), np.int32)
        self.apart = np.zeros(len(frames.hypotheses.items), np.uint64)
        self.places = np.full(frames.variables, _NOTHING, np.int32)
        _parse_all(self, _Chart(database))


@inlined
def bit(place: int) -> int:
    return 1 << min(place, MOST_PLACES - 1)


@inlined
def variables_in(patterns: Patterns, pattern: int) -> int:
    return int(np.int64(patterns.variables[pattern]))


@subroutine
def _add_partial(chart: _Chart, state: int, end: int, phrase: int, previous: int) -> None:
    if state and chart.partial_count < _CHART_ROWS:
        partial = chart.partials[chart.partial_count]
        partial[_STATE] = state
        partial[_END] = end
        partial[_PHRASE] = phrase
        partial[_PREVIOUS] = previous
        chart.partial_count += 1


@subroutine
def _add_phrase(chart: _Chart, start: int, kind: int, end: int, code: int, last: int) -> None:
    """Of several parses the first is kept. The phrase may in turn begin a longer one."""
    for phrase in chart.phrases[chart.firsts[start + 1] : chart.phrase_count]:
        if phrase[_TYPE] == kind and phrase[_END] == end:
            return
    if chart.phrase_count < _CHART_ROWS:
        phrase = chart.phrases[chart.phrase_count]
        phrase[_TYPE] = kind
        phrase[_END] = end
        phrase[_CODE] = code
        phrase[_LAST] = last
        _add_partial(chart, chart.by_type[0, kind], end, chart.phrase_count, _NOTHING)
        chart.phrase_count += 1


@subroutine
def _fill_chart(patterns: Patterns, chart: _Chart, symbols: Ints, hypotheses: Ints) -> None:
    """It goes from the right, so that all phrases at later positions are known."""
    frames = patterns.frames
    chart.phrase_count = 0
    chart.partial_count = 0
    chart.firsts[len(symbols)] = 0
    done = 0
    for start in range(len(symbols) - 1, 0, -1):
        if symbols[start] < 0:
            place = patterns.places[~symbols[start]]
            _add_phrase(
                chart, start, row_of(frames.symbols, hypotheses[place])[0], start + 1, ~place, _NOTHING
            )
        else:
            _add_partial(chart, chart.by_constant[0, symbols[start]], start + 1, _NOTHING, _NOTHING)
        while done < chart.partial_count:
            state = chart.partials[done, _STATE]
            end = chart.partials[done, _END]
            rule = chart.rules[state]
            if rule != _NOTHING:
                _add_phrase(chart, start, row_of(frames.symbols, rule)[0], end, rule, done)
            if end < len(symbols):
                if symbols[end] >= 0:
                    _add_partial(chart, chart.by_constant[state, symbols[end]], end + 1, _NOTHING, done)
                for row in range(chart.firsts[end + 1], chart.firsts[end]):
                    following = chart.by_type[state, chart.phrases[row, _TYPE]]
                    _add_partial(chart, following, chart.phrases[row, _END], row, done)
            done += 1
        chart.firsts[start] = chart.phrase_count


@subroutine
def _write_pattern(patterns: Patterns, chart: _Chart, phrase: int) -> int:
    frames = patterns.frames
    start = patterns.used
    end = start
    chart.pending[0] = phrase
    height = 1
    while height:
        if end == len(patterns.codes):
            return NO_PATTERN
        height -= 1
        code = chart.phrases[chart.pending[height], _CODE]
        partial = chart.phrases[chart.pending[height], _LAST]
        patterns.codes[end] = code
        end += 1
        if code < 0:
            continue
        hypotheses = row_of(frames.hypotheses, code)
        height += len(hypotheses)
        for symbol in row_of(frames.symbols, code)[:0:-1]:
            for place, hypothesis in enumerate(hypotheses):
                if variable_of(frames, hypothesis) == ~symbol:
                    chart.pending[height - 1 - place] = chart.partials[partial, _PHRASE]
            partial = chart.partials[partial, _PREVIOUS]
    patterns.used = end
    for at in range(end - 1, start - 1, -1):
        patterns.ends[at] = at + 1
        if patterns.codes[at] < 0:
            patterns.variables[at] = bit(~patterns.codes[at])
            continue
        for _ in range(row_length(frames.hypotheses, patterns.codes[at])):
            patterns.variables[at] |= patterns.variables[patterns.ends[at]]
            patterns.ends[at] = patterns.ends[patterns.ends[at]]
    return start


@subroutine
def _parse(patterns: Patterns, chart: _Chart, statement: int, hypotheses: Ints) -> int:
    symbols = row_of(patterns.frames.symbols, statement)
    _fill_chart(patterns, chart, symbols, hypotheses)
    if len(symbols) > 1:
        for row in range(chart.firsts[2], chart.firsts[1]):
            has_type = patterns.frames.is_logical[statement] or chart.phrases[row, _TYPE] == symbols[0]
            if has_type and chart.phrases[row, _END] == len(symbols):
                return _write_pattern(patterns, chart, row)
    return NO_PATTERN


@subroutine
def _note_conditions(patterns: Patterns, assertion: int) -> None:
    frames = patterns.frames
    group = frames.last_groups[assertion]
    while group != NO_GROUP:
        for one in row_of(frames.groups, group):
            for other in row_of(frames.groups, group):
                if one != other and patterns.places[~one] != _NOTHING and patterns.places[~other] != _NOTHING:
                    row = frames.hypotheses.starts[assertion] + patterns.places[~one]
                    patterns.apart[row] |= np.uint64(bit(patterns.places[~other]))
                    patterns.condition_counts[assertion] += 1
        group = frames.previous_groups[group]


@kernel
def _parse_all(patterns: Patterns, chart: _Chart) -> None:
    frames = patterns.frames
    for assertion, kind in enumerate(frames.kinds):
        if kind < AXIOM:
            continue
        hypotheses = row_of(frames.hypotheses, assertion)
        for place, hypothesis in enumerate(hypotheses):
            if frames.kinds[hypothesis] == FLOATING:
                patterns.places[variable_of(frames, hypothesis)] = place
        conclusion = _parse(patterns, chart, assertion, hypotheses)
        for place, hypothesis in enumerate(hypotheses):
            if frames.kinds[hypothesis] != FLOATING:
                premise = _parse(patterns, chart, hypothesis, hypotheses)
                patterns.premises[frames.hypotheses.starts[assertion] + place] = premise
                if premise == NO_PATTERN or not (
                    frames.is_logical[hypothesis] and frames.is_logical[assertion]
                ):
                    conclusion = NO_PATTERN
        patterns.conclusions[assertion] = conclusion
        _note_conditions(patterns, assertion)
        for hypothesis in hypotheses:
            if frames.kinds[hypothesis] == FLOATING:
                patterns.places[variable_of(frames, hypothesis)] = _NOTHING
