"""Programs as SMT-LIB text, in the spelling of their task, and back."""

from collections.abc import Collection, Generator

from mgp_logic.domains.programs.sygus.forms import (
    Atom,
    Form,
    Group,
    read_forms,
    shown,
    unwound,
    written,
)
from mgp_logic.domains.programs.sygus.grammar import signed
from mgp_logic.domains.programs.sygus.theory import Operation, read_literal
from mgp_logic.domains.programs.task import CompiledTask
from mgp_logic.errors import InputError
from mgp_logic.terms.term import Term


def write_body(task: CompiledTask, tree: Term, holes: Collection[str] = ()) -> str:
    def spell(part: Term) -> list[str | Term]:
        if part.name in holes and not part.children:
            return [part.name]
        if part.symbol not in task.functions:
            raise InputError(f"{part!r} is outside the grammar of {task.read.name}")
        if part.value is not None:
            return [str(task.constant_of(part))]
        text = task.grammar.meanings[part.symbol].text
        if not part.children:
            return [text]
        return [f"({text}", *(piece for child in part.children for piece in (" ", child)), ")"]

    return tree.write(spell)


def read_program(task: CompiledTask, text: str) -> Term:
    """From a `define-fun` with the task's parameters, or from its body."""
    forms = read_forms(text)
    if len(forms) != 1:
        raise InputError(
            f"a program is one term or one define-fun, such as (define-fun {task.read.heading} ...)"
        )
    body = forms[0]
    if isinstance(body, Group) and body.head == "define-fun":
        body = body[-1]

    def read(form: Form) -> Generator[Form, Term, Term]:
        leaf = _leaf(task, form)
        if leaf:
            return leaf
        if isinstance(form, Atom) or not form or form.head == "_":
            raise InputError(f"the grammar of {task.read.name} has no {shown(form)}")
        children = []
        for part in form[1:]:
            children.append((yield part))
        sorts = tuple(task.functions[child.symbol].sort for child in children)
        for symbol, function in task.functions.items():
            if function.parameters == sorts and task.grammar.meanings[symbol].text == written(form[0]):
                return Term(symbol.name, children)
        raise InputError(f"the grammar of {task.read.name} has no {shown(form[0])} for {shown(form)}")

    return unwound(read, body)


def _leaf(task: CompiledTask, form: Form) -> Term | None:
    literal = read_literal(form)
    # A listed constant comes before one that can have any value.
    for symbol in sorted(task.functions, key=lambda symbol: symbol.valued):
        step = task.functions[symbol].steps[-1]
        if symbol.arity:
            continue
        if literal and step.operation == Operation.LITERAL and step.sort == literal.sort:
            if symbol.valued:
                return Term(symbol.name, (), signed(literal))
            if step.value == literal.value:
                return Term(symbol.name)
        elif isinstance(form, Atom) and task.grammar.meanings[symbol].text.strip("|") == form.strip("|"):
            return Term(symbol.name)
    return None
