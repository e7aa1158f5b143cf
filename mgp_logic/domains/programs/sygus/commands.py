"""The commands of a SyGuS file, in version 1 or 2, as a task."""

from dataclasses import dataclass, field

from mgp_logic.domains.programs.sygus.circuits import Circuit, CircuitStep, SmtFunction
from mgp_logic.domains.programs.sygus.forms import (
    Atom,
    Form,
    Group,
    group_of,
    name_of,
    read_forms,
    shown,
    written,
)
from mgp_logic.domains.programs.sygus.theory import BOOL, INT, STRING, Operation, Sort, bits, read_index
from mgp_logic.errors import InputError, LineError, unknown

_REFUSED = {
    "invariants are": ("synth-inv", "inv-constraint", "declare-primed-var"),
    "Horn clauses are": ("chc-constraint",),
    "datatypes are": ("declare-datatype", "declare-datatypes", "declare-sort"),
    "functions without a definition are": ("declare-fun", "declare-const"),
    "recursive functions are": ("define-fun-rec", "define-funs-rec"),
    "oracles are": ("oracle-assume", "oracle-constraint", "declare-oracle-fun"),
    "weights and objectives are": ("declare-weight", "optimize-synth"),
}
_IGNORED = ("set-option", "set-options", "set-info", "set-feature", "exit")


@dataclass
class SynthesisTask:
    """What a file says. The constraints are steps of one circuit.

    Attributes:
        heading: What a definition of the function has before its body, in the file's own spelling.
        inputs: The sort of each parameter, by its name.
        rules: The grammar as it is written, if there is one.
        definitions: The names of each defined function's parameters.
    """

    line: int = 0
    logic: str = "ALL"
    name: str = ""
    heading: str = ""
    inputs: dict[str, Sort] = field(default_factory=dict)
    sort: Sort = BOOL
    spellings: dict[str, str] = field(default_factory=dict)  # of the inputs
    rules: Group | None = None
    is_version_1: bool = False
    sorts: dict[str, Sort] = field(default_factory=lambda: {each.kind: each for each in (BOOL, INT, STRING)})
    functions: dict[str, SmtFunction] = field(default_factory=dict)
    definitions: dict[str, list[str]] = field(default_factory=dict)
    variables: dict[str, Sort] = field(default_factory=dict)
    constraints: dict[int, int] = field(default_factory=dict)  # each one's step, and its line
    assumptions: list[int] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.circuit = Circuit(self.functions)

    def read_sort(self, form: Form) -> Sort:
        if isinstance(form, Atom) and name_of(form) in self.sorts:
            return self.sorts[name_of(form)]
        if isinstance(form, Group) and form[:-1] in (["_", "BitVec"], ["BitVec"]):
            return bits(read_index(form[-1]), form.line)
        raise LineError(
            f"the sort {shown(form)} is not supported; use Bool, Int, String or (_ BitVec N)", form.line
        )


def read_task(text: str) -> SynthesisTask:
    task = SynthesisTask()
    is_checked = False
    for form in read_forms(text):
        command = group_of(form, "a command in brackets, or start its line with ; for a comment")
        if command.head == "check-synth":
            is_checked = True
        elif command.head in _IGNORED or (is_checked and command.head == "define-fun"):
            # Some suites put a known solution at the end.
            continue
        elif command.head not in _COMMANDS:
            raise LineError(_refusal(command), command.line)
        elif is_checked:
            raise LineError(f"{command.head} comes after (check-synth); move that to the end", command.line)
        else:
            _COMMANDS[command.head](task, command)
    if not task.name:
        raise InputError("it has no synth-fun, which names the function to find")
    if not task.constraints:
        raise InputError(f"it has no constraint; say what {task.name} must do")
    if not is_checked:
        raise InputError("it does not end with (check-synth), so it may have been cut short; add that")
    return task


def _refusal(command: Group) -> str:
    for what, names in _REFUSED.items():
        if command.head in names:
            return f"{what} not supported ({command.head})"
    if command.head == "assert":
        return "assert belongs to SMT-LIB; write constraint in its place"
    return unknown("command", command.head or shown(command), [*_COMMANDS, "check-synth"])


def _set_logic(task: SynthesisTask, command: Group) -> None:
    task.logic = name_of(group_of(command, "(set-logic NAME)", 2)[1]).upper()


def _define_sort(task: SynthesisTask, command: Group) -> None:
    group_of(command, "(define-sort NAME SORT)", 3, 4)
    task.sorts[name_of(command[1])] = task.read_sort(command[-1])


def _new_name(task: SynthesisTask, form: Form) -> str:
    name = name_of(form)
    if name in task.functions:
        raise LineError(f"{name} is declared twice; rename one", form.line)
    return name


def _parameters(task: SynthesisTask, form: Form) -> dict[str, Sort]:
    parameters: dict[str, Sort] = {}
    for each in group_of(form, "((NAME SORT) ...)"):
        name, sort = group_of(each, "(NAME SORT)", 2)
        if name_of(name) in parameters:
            raise LineError(f"two parameters are named {name}; rename one", each.line)
        parameters[name_of(name)] = task.read_sort(sort)
    return parameters


def _declare_var(task: SynthesisTask, command: Group) -> None:
    _, written_name, written_sort = group_of(command, "(declare-var NAME SORT)", 3)
    name = _new_name(task, written_name)
    sort = task.read_sort(written_sort)
    task.functions[name] = SmtFunction((), (CircuitStep(Operation.VARIABLE, sort, (), len(task.variables)),))
    task.variables[name] = sort


def _define_fun(task: SynthesisTask, command: Group) -> None:
    _, name, listed, sort, body = group_of(command, "(define-fun NAME ((NAME SORT) ...) SORT TERM)", 5)
    parameters = _parameters(task, listed)
    sorts = list(parameters.values())
    circuit = Circuit(task.functions)
    result = circuit.term(body, dict(zip(parameters, circuit.parameters(sorts), strict=True)))
    function = circuit.function(sorts, result)
    if function.sort != task.read_sort(sort):
        raise LineError(f"the body of {name} is of the sort {function.sort}, not {shown(sort)}", command.line)
    task.functions[_new_name(task, name)] = function
    task.definitions[name_of(name)] = list(parameters)


def _define_const(task: SynthesisTask, command: Group) -> None:
    group_of(command, "(define-const NAME SORT TERM)", 4)
    command.insert(2, Group())
    _define_fun(task, command)


def _synth_fun(task: SynthesisTask, command: Group) -> None:
    if task.name:
        raise LineError(
            f"several functions to synthesise are not supported, and line {task.line} has one already",
            command.line,
        )
    _, name, listed, sort, *grammar = group_of(
        command, "(synth-fun NAME ((NAME SORT) ...) SORT GRAMMAR)", 4, 5, 6
    )
    task.line = command.line
    task.name = _new_name(task, name)
    task.heading = f"{name} {written(listed)} {written(sort)}"
    task.inputs = _parameters(task, listed)
    task.spellings = {name_of(each[0]): str(each[0]) for each in listed if isinstance(each, Group)}
    task.sort = task.read_sort(sort)
    task.is_version_1 = len(grammar) == 1
    if grammar:
        # Version 2 first lists the rules' names, which the rules repeat.
        task.rules = group_of(grammar[-1], "((NAME SORT (TERM ...)) ...)")
    circuit = Circuit({})
    sorts = list(task.inputs.values())
    call = circuit.add(CircuitStep(Operation.CALL, task.sort, tuple(circuit.parameters(sorts))))
    task.functions[task.name] = circuit.function(sorts, call)


def _statement(task: SynthesisTask, command: Group) -> int:
    place = task.circuit.term(group_of(command, f"({command.head} TERM)", 2)[1], {})
    if task.circuit.steps[place].sort != BOOL:
        raise LineError("this must be true or false; compare it to something with =", command.line)
    return place


def _constraint(task: SynthesisTask, command: Group) -> None:
    pending = [_statement(task, command)]
    seen = set()
    while pending:
        place = pending.pop()
        step = task.circuit.steps[place]
        if step.operation != Operation.AND:
            task.constraints.setdefault(place, command.line)
        elif place not in seen:
            seen.add(place)
            pending += reversed(step.operands)


def _assume(task: SynthesisTask, command: Group) -> None:
    task.assumptions.append(_statement(task, command))


_COMMANDS = {
    "set-logic": _set_logic,
    "define-sort": _define_sort,
    "declare-var": _declare_var,
    "define-fun": _define_fun,
    "define-const": _define_const,
    "synth-fun": _synth_fun,
    "constraint": _constraint,
    "assume": _assume,
}
