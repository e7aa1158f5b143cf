"""Proofs as one self-contained Metamath database: a lemma per distinct step, and a theorem per goal."""

import re
import textwrap
from collections.abc import Sequence

from mgp_logic.domains.proofs.checking.checker import Schema, Unifier, to_formula, to_schema
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.logic.formulas import atoms_of, format_infix
from mgp_logic.terms.term import Term

_RESERVED = ("wff", "not", "implies")
_SYNTAX = """\
w-not $a wff -. v.0 $.
w-implies $a wff ( v.0 -> v.1 ) $.
${
  mp-minor $e |- v.0 $.
  mp-major $e |- ( v.0 -> v.1 ) $.
  ax-mp $a |- v.1 $.
$}"""


def _comment(text: str) -> str:
    """Users' text cannot end the comment, or hold what Metamath does not read."""
    return "$( " + text.encode("unicode_escape").decode().replace("$", r"\x24") + " $)"


class _Database:
    """Labels hold a hyphen and our variables a full stop, so neither can clash with an atom's name."""

    def __init__(self, theory: Theory, goals: Sequence[Term]):
        self.theory = theory
        names = dict.fromkeys(theory.fixed_atoms + atoms_of(*goals))
        self.atoms = {
            name: name if re.fullmatch(r"\w+", name, re.ASCII) and name not in _RESERVED else f"atom.{number}"
            for number, name in enumerate(names, 1)
        }
        self.variables = 2
        self.statements: list[str] = []
        self.lemmas: dict[tuple[str, ...], str] = {}
        for leaf, (kind, statement, _) in theory.starts.items():
            schema = to_schema(statement.core, None if kind == "premise" else ())
            self.statements.append(_comment(f"{kind} {statement.name}: {format_infix(statement.formula)}"))
            self.statements.append(f"ax-{leaf.removeprefix('ax')} $a |- {self.formula(schema)} $.")

    def _term(self, schema: Schema) -> Term:
        self.variables = max(
            self.variables, *(token + 1 if isinstance(token, int) else 0 for token in schema)
        )
        spelt = tuple((self.atoms[token[0]],) if isinstance(token, tuple) else token for token in schema)
        return to_formula(spelt, "v.{}".format)

    def formula(self, schema: Schema) -> str:
        def spell(term: Term) -> list[str | Term]:
            if len(term.children) == 2:
                return ["( ", term.children[0], " -> ", term.children[1], " )"]
            return ["-. ", *term.children] if term.children else [term.name]

        return self._term(schema).write(spell)

    def syntax(self, schemas: Sequence[Schema]) -> str:
        """The proofs that these are formulas."""
        return "".join(self._term(each).write(lambda at: [*at.children, f"w-{at.name} "]) for each in schemas)

    def _claim(self, label: str, theorem: Schema, proof: str) -> None:
        text = f"{label} $p |- {self.formula(theorem)} $= {proof} $."
        self.statements.append(
            textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
        )

    def add(self, proof: Proof, label: str) -> None:
        labels: list[str] = []
        for source, uses, theorem in proof.lines:
            key = tuple(labels[use] for use in uses)
            if uses and key not in self.lemmas:
                self.lemmas[key] = f"step-{len(self.lemmas) + 1}"
                unifier = Unifier()
                major, minor = (unifier.add(proof.lines[use].theorem) for use in uses)
                conclusion = unifier.detach(major, minor)
                assert conclusion is not None
                # The conclusion goes first, so that its variables are numbered as in the theorem.
                result, needed = unifier.instance(conclusion), unifier.instance(minor)
                self._claim(
                    self.lemmas[key],
                    theorem,
                    f"{self.syntax([needed, result, *unifier.substitution(minor)])}{key[1]} "
                    f"{self.syntax(unifier.substitution(major))}{key[0]} ax-mp",
                )
            labels.append(self.lemmas[key] if uses else f"ax-{source.removeprefix('ax')}")
        unifier, goal = Unifier(), to_schema(proof.goal.core, None)
        last = unifier.add(proof.lines[-1].theorem)
        unifier.unify(last, unifier.add(goal))
        assumed = "".join(f", assuming {rule.name}" for rule in proof.assumptions)
        self.statements.append(
            _comment(
                f"{proof.goal.name}: {format_infix(proof.goal.formula)}, in {proof.steps} steps{assumed}"
            )
        )
        self._claim(label, goal, self.syntax(unifier.substitution(last)) + labels[-1])

    def text(self) -> str:
        fixed = [self.atoms[name] for name in self.theory.fixed_atoms]
        free = [f"v.{number}" for number in range(self.variables)] + list(self.atoms.values())[len(fixed) :]
        return "\n".join(
            [
                _comment("Proofs by mgp-logic. To check them: read this file, then verify proof *"),
                f"$c {' '.join(['( ) -> -. wff |-', *fixed])} $.",
                f"$v {' '.join(free)} $.",
                *(f"w-{name} $f wff {name} $." for name in free),
                *(f"w-{name} $a wff {name} $." for name in fixed),
                *(_comment(f"{spelt} is {name}") for name, spelt in self.atoms.items() if name != spelt),
                _SYNTAX,
                *self.statements,
                "",
            ]
        )


def to_metamath(proofs: Sequence[Proof | None], theory: Theory) -> str:
    """The Nth proof is the theorem `goal-N`. A goal without a proof is left out."""
    database = _Database(theory, [proof.goal.core for proof in proofs if proof])
    for number, proof in enumerate(proofs, 1):
        if proof:
            database.add(proof, f"goal-{number}")
    return database.text()
