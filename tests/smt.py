"""cvc5 as an independent judge of programs. It reads the text of tasks itself, and shares no code with the package."""

import re

import cvc5

_RENAMED = {"int.to.str": "str.from_int", "str.to.int": "str.to_int"}


def forms(text):
    unclosed = [[]]
    for token in re.findall(r';.*|"(?:""|[^"])*"|\|[^|]*\||[()]|[^\s()]+', text):
        if token == "(":
            unclosed.append([])
        elif token == ")":
            closed = unclosed.pop()
            unclosed[-1].append(closed)
        elif not token.startswith(";"):
            unclosed[-1].append(token)
    return unclosed[0]


def written(form):
    """In the spelling of version 2."""
    if isinstance(form, list):
        return f"({' '.join(map(written, form))})"
    return f"(- {form[1:]})" if re.fullmatch(r"-\d+", form) else _RENAMED.get(form, form)


def size_of(form):
    """The nodes of a term, with each `let` written out."""

    def count(part, names):
        if isinstance(part, str):
            return names.get(part, 1)
        if part[0] == "let":
            return count(part[2], names | {name: count(term, names) for name, term in part[1]})
        if part[0] == "-" and len(part) == 2 and str(part[1]).isdigit():
            return 1
        # cvc5 merges nested uses of these, and the grammar has them as pairs.
        joints = (
            len(part) - 2 if part[0] in ("str.++", "+", "bvand", "bvor", "bvxor", "bvadd", "bvmul") else 1
        )
        return joints + sum(count(each, names) for each in part[1:])

    return count(form, {})


def replies(script, language=cvc5.InputLanguage.SMT_LIB_2_6, **options):
    solver = cvc5.Solver(cvc5.TermManager())
    for name, value in options.items():
        solver.setOption(name, value)
    parser = cvc5.InputParser(solver)
    escaped = re.sub(r"[^\0-~]", lambda found: f"\\u{{{ord(found[0]):x}}}", script)
    parser.setStringInput(language, escaped, "script")
    printed = []
    while not (command := parser.nextCommand()).isNull():
        printed.append(command.invoke(solver, parser.getSymbolManager()).strip())
    return [each for each in printed if each]


def meets(task, definition):
    """Whether the definition meets every constraint of the task, for all values. None if cvc5 gives up."""
    # The logic ALL would reserve names that tasks use, such as `store`.
    lines = ["(set-logic QF_BVSNIA)"]
    stated = {"assume": ["true"], "constraint": ["true"]}
    for command in forms(task):
        if command[0] == "check-synth":
            break
        if command[0] == "synth-fun":
            lines.append(written(forms(definition)[0]))
        elif command[0] == "declare-var":
            lines.append(written(["declare-const", *command[1:]]))
        elif command[0] in ("define-fun", "define-sort"):
            lines.append(written(command))
        elif command[0] in stated:
            stated[command[0]].append(command[1])
    claim = ["=>", ["and", "true", *stated["assume"]], ["and", *stated["constraint"]]]
    (reply,) = replies(
        "\n".join([*lines, written(["assert", ["not", claim]]), "(check-sat)"]), **{"tlimit-per": "10000"}
    )
    return {"unsat": True, "sat": False}.get(reply)


def is_in_grammar(task, definition):
    (synthesis,) = (command for command in forms(task) if command[0] == "synth-fun")
    if len(synthesis) == 4:
        return True
    rules = {name: terms for name, _, terms in synthesis[-1]}
    inputs = {name for name, _ in synthesis[2]}

    def derives(pattern, term):
        if isinstance(pattern, str):
            return (
                any(derives(each, term) for each in rules[pattern]) if pattern in rules else pattern == term
            )
        if pattern[0] == "Variable":
            return isinstance(term, str) and term in inputs
        if pattern[0] == "Constant":
            return re.fullmatch(r'\d+|\(- \d+\)|#\w+|".*"|true|false', written(term)) is not None
        is_alike = isinstance(term, list) and len(term) == len(pattern) and term[0] == pattern[0]
        return is_alike and all(map(derives, pattern[1:], term[1:]))

    return derives(synthesis[-1][0][0], forms(definition)[0][-1])
