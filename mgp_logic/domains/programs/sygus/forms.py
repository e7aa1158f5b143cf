"""S-expressions, whose parts know their lines."""

import re
from collections.abc import Callable, Generator
from typing import Any, TypeVar

from mgp_logic.errors import LineError

_TOKEN = re.compile(r';.*|"[^"]*(?:""[^"]*)*"|\|[^|]*\||[^\s()";|]+|[()"|\n]')
Result = TypeVar("Result")


class Atom(str):
    """A name or a literal, as it is written."""

    line: int


class Group(list["Form"]):
    """What stands between two brackets."""

    line: int

    @property
    def head(self) -> str:
        """Its first part, if that is an atom."""
        if self and isinstance(self[0], Atom):
            return self[0]
        return ""


Form = Atom | Group


def read_forms(text: str) -> Group:
    """
    >>> read_forms('(f "a ""b"" ; c" (- 1)) ; a comment')
    [['f', '"a ""b"" ; c"', ['-', '1']]]
    """
    line = 1
    unclosed = [_group_at(line)]
    for token in _TOKEN.findall(text):
        if token == "(":
            unclosed.append(_group_at(line))
        elif token == ")":
            if len(unclosed) == 1:
                raise LineError("a bracket is closed that was never opened; delete it", line)
            closed = unclosed.pop()
            unclosed[-1].append(closed)
        elif token in ('"', "|"):
            raise LineError(f"a {token} is never closed; look for a missing one here or above", line)
        elif token[0] not in ";\n":
            atom = Atom(token)
            atom.line = line
            unclosed[-1].append(atom)
        line += token.count("\n")
    if len(unclosed) > 1:
        raise LineError("what starts here lacks a closing bracket; add it", unclosed[1].line)
    return unclosed[0]


def _group_at(line: int) -> Group:
    group = Group()
    group.line = line
    return group


def unwound(visit: Callable[[Any], Generator[Any, Result, Result]], first: Any) -> Result:
    """Run a recursive function at any depth. It yields an argument to call itself, and is sent the result."""
    calls = [visit(first)]
    result: Any = None
    while calls:
        try:
            calls.append(visit(calls[-1].send(result)))
            result = None
        except StopIteration as end:
            calls.pop()
            result = end.value
    return result  # type: ignore[no-any-return]


def written(form: Form) -> str:
    def write(part: Form) -> Generator[Form, str, str]:
        if isinstance(part, Atom):
            return str(part)
        texts = []
        for each in part:
            texts.append((yield each))
        return f"({' '.join(texts)})"

    return unwound(write, form)


def shown(form: Form) -> str:
    """For a message."""
    text = " ".join(written(form).split())
    if len(text) <= 60:
        return text
    return f"{text[:57]}..."


def group_of(form: Form, shape: str, *lengths: int) -> Group:
    """The form, if it is a group of one of these lengths. `shape` shows a right one."""
    if isinstance(form, Atom) or (lengths and len(form) not in lengths):
        raise LineError(f"cannot read {shown(form)}; write it as {shape}", form.line)
    return form


def name_of(form: Form) -> str:
    if isinstance(form, Group) or form[0] in '"#':
        raise LineError(f"a name belongs where {shown(form)} stands", form.line)
    return form.strip("|")
