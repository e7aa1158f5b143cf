"""Reads a Metamath database, and refuses one whose declarations break the rules of the language."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from mgp_logic.domains.proofs.databases.database import COMMENT, NO_GROUP, Database, Group, Source, Statement
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, read_text

MAX_MEGABYTES = 200
MAX_VARIABLES = 5000
MAX_FILES = 200
_KEYWORD = re.compile(rf"{COMMENT.pattern}|\$\S*")
_LABEL = re.compile(r"[\w.-]+", re.ASCII)
_LABELLED = ("$f", "$e", "$a", "$p")
_FIXED = re.compile(r"\(Proof\s+modification\s+is\s+discouraged\.\)")
_DISCOURAGED = re.compile(r"\(New\s+usage\s+is\s+discouraged\.\)")
_MATHBOX = re.compile(r"\$\(\s+#\*#\*\S*\s+Mathbox for ")


class _Keyword(NamedTuple):
    """With the text between it and the keyword before, less any comments."""

    name: str
    before: str
    position: int


@dataclass
class _Block:
    """What `${` began, and `$}` must undo."""

    source: Source
    position: int
    group: int
    essentials: int
    variables: list[str] = field(default_factory=list)
    hypotheses: list[Statement] = field(default_factory=list)


def read_database(path: AnyPath) -> Database:
    source = _source(path)
    reader = _Reader(source)
    reader.read(source)
    if len(reader.blocks) > 1:
        block = reader.blocks[-1]
        raise block.source.error("this ${ is never closed; add a $}", block.position)
    if not reader.database.statements:
        raise InputError("there is no statement in it; give a Metamath database, such as set.mm", path)
    return reader.database


def _source(path: AnyPath) -> Source:
    return Source(path, read_text(path, MAX_MEGABYTES, keeps_line_ends=True))


class _Reader:
    def __init__(self, source: Source):
        self.database = Database(source)
        self.blocks = [_Block(source, 0, NO_GROUP, 0)]
        self._files = {os.path.realpath(source.path)}
        self._declared: dict[str, int] = {}
        self._active: dict[str, int] = {}
        self._floating: dict[int, int] = {}  # by variable, the number of its $f
        self._essentials: list[int] = []
        self._group = NO_GROUP
        self._comments: list[str] = []  # since the last assertion
        self._mathbox = 0

    def _keywords(self, source: Source) -> Iterator[_Keyword]:
        text = source.text
        before = ""
        done = 0
        for found in _KEYWORD.finditer(text):
            start = found.start()
            name = found[0]
            before += text[done:start]
            done = found.end()
            if text[start - 1 : start].strip():
                raise source.error(f"put a space before {name[:2]}", start)
            if name.startswith("$(") and name.endswith("$)") and name[2].isspace():
                self._note(name, source, start)
            elif name == "$(":
                raise source.error("this comment is never closed; end it with $)", start)
            elif len(name) != 2:
                raise source.error(f"{name[:20]!r} is no keyword; put spaces round each keyword", start)
            else:
                yield _Keyword(name, before, start)
                before = ""
        yield _Keyword("the end of the file", before + text[done:], len(text.rstrip()))

    def _note(self, comment: str, source: Source, position: int) -> None:
        if comment.find("$(", 2) >= 0:
            raise source.error("this comment runs into the next; end it with $)", position)
        self._comments.append(comment)
        if _MATHBOX.match(comment):
            self._mathbox += 1

    def read(self, source: Source) -> None:
        keywords = self._keywords(source)
        for keyword in keywords:
            words = keyword.before.split()
            if len(words) != (keyword.name in _LABELLED):
                raise source.error(_misplaced(keyword.name, words), keyword.position)
            if keyword.name == "$[":
                self._include(_ended(keywords, keyword, "$]", source), source)
            elif keyword.name.startswith("$"):
                self._take(keyword, keywords, source)

    def _take(self, keyword: _Keyword, keywords: Iterator[_Keyword], source: Source) -> None:
        name = keyword.name
        words = []
        proof = None
        if name == "$p":
            formula = _ended(keywords, keyword, "$=", source)
            words = formula.before.split()
            proof = slice(formula.position + 2, _ended(keywords, keyword, "$.", source).position)
        elif name in ("$c", "$v", "$d", *_LABELLED):
            words = _ended(keywords, keyword, "$.", source).before.split()
        try:
            if name in _LABELLED:
                statement = Statement(
                    keyword.before.strip(), name, self._codes(words), source, keyword.position
                )
                statement.proof = proof
                self._state(statement)
            elif name in ("$c", "$v"):
                self._declare(words, name)
            elif name == "$d":
                self._keep_apart(self._codes(words))
            elif name == "${":
                self.blocks.append(_Block(source, keyword.position, self._group, len(self._essentials)))
            elif name == "$}" and len(self.blocks) > 1:
                self._close(self.blocks.pop())
            else:
                raise InputError(f"{name} is out of place; remove it, or add what it should close")
        except InputError as error:
            raise source.error(str(error), keyword.position) from None

    def _include(self, end: _Keyword, source: Source) -> None:
        path = Path(source.path).parent / end.before.strip()
        if not os.path.isfile(path):
            raise source.error(f"cannot find the included file {path}; put it there", end.position)
        if os.path.realpath(path) in self._files:
            return
        if len(self._files) == MAX_FILES:
            raise source.error(f"more than the limit of {MAX_FILES} files are included", end.position)
        self._files.add(os.path.realpath(path))
        self.read(_source(path))

    def _codes(self, words: list[str]) -> list[int]:
        active = self._active
        try:
            return [active[word] for word in words]
        except KeyError as error:
            raise InputError(
                f"the symbol {error.args[0][:40]} is not declared; add it to a $c or $v"
            ) from None

    def _declare(self, names: list[str], keyword: str) -> None:
        database = self.database
        for name in names:
            is_clash = name in self._active or (keyword == "$c" and name in self._declared)
            if is_clash or name in database.numbers:
                raise InputError(f"{name} is already declared; remove one of the two")
            if keyword == "$c":
                if len(self.blocks) > 1:
                    raise InputError("a $c stands within a block; move it outside every ${ and $}")
                self._declared[name] = len(database.constants)
                database.constants.append(name)
            else:
                self.blocks[-1].variables.append(name)
                if name not in self._declared:
                    self._declared[name] = ~len(database.variables)
                    database.variables.append(name)
            self._active[name] = self._declared[name]
        if len(database.variables) > MAX_VARIABLES:
            raise InputError(f"there are more than the limit of {MAX_VARIABLES:,} variables")

    def _keep_apart(self, variables: list[int]) -> None:
        if max(variables, default=0) >= 0 or len(set(variables)) < len(variables):
            raise InputError("a $d lists variables, each once; remove any constant or repeat")
        self.database.groups.append(Group(variables, self._group))
        self._group = len(self.database.groups) - 1

    def _close(self, block: _Block) -> None:
        self._group = block.group
        del self._essentials[block.essentials :]
        for name in block.variables:
            del self._active[name]
        for hypothesis in block.hypotheses:
            hypothesis.scope_end = len(self.database.statements)
            if hypothesis.keyword == "$f":
                del self._floating[hypothesis.symbols[1]]

    def _state(self, statement: Statement) -> None:
        database = self.database
        label = statement.label
        symbols = statement.symbols
        number = len(database.statements)
        if not _LABEL.fullmatch(label):
            raise InputError(f"the label {label[:40]!r} may only hold letters, digits, -, _ and .")
        if label in database.numbers or label in self._declared:
            raise InputError(f"the name {label} is taken; give the statement another label")
        if not symbols or symbols[0] < 0:
            raise InputError(f"{label} lacks a typecode; start it with a constant, such as |-")
        if statement.keyword == "$f":
            if len(symbols) != 2 or symbols[1] >= 0 or symbols[1] in self._floating:
                raise InputError(f"{label} must be a typecode and one variable that has no type yet")
            self._floating[symbols[1]] = number
        elif statement.keyword == "$e":
            self._types_of(symbols, label)
            self._essentials.append(number)
        else:
            self._complete_assertion(statement)
        if statement.keyword in ("$f", "$e"):
            self.blocks[-1].hypotheses.append(statement)
        database.numbers[label] = number
        database.statements.append(statement)

    def _complete_assertion(self, statement: Statement) -> None:
        symbols = set(statement.symbols)
        for essential in self._essentials:
            symbols.update(self.database.statements[essential].symbols)
        statement.hypotheses = tuple(
            sorted(self._types_of(list(symbols), statement.label) + self._essentials)
        )
        statement.group = self._group
        statement.mathbox = self._mathbox
        comments = "".join(self._comments)
        self._comments.clear()
        statement.is_fixed = bool(_FIXED.search(comments))
        statement.is_discouraged = bool(_DISCOURAGED.search(comments))

    def _types_of(self, symbols: list[int], label: str) -> list[int]:
        """The numbers of the variables' `$f` statements."""
        try:
            return [self._floating[symbol] for symbol in symbols if symbol < 0]
        except KeyError as error:
            name = self.database.spell([error.args[0]])
            raise InputError(f"the variable {name} in {label} has no type; add a $f for it") from None


def _ended(keywords: Iterator[_Keyword], start: _Keyword, wanted: str, source: Source) -> _Keyword:
    end = next(keywords)
    if end.name != wanted:
        raise source.error(
            f"this {start.name} statement has no {wanted} before {end.name}; add it", start.position
        )
    return end


def _misplaced(keyword: str, words: list[str]) -> str:
    if not words:
        return f"this {keyword} statement has no label; put one before it"
    return f"{words[0][:40]!r}, before {keyword}, is outside any statement; remove it, or put it between $( and $)"
