"""Proofs as one self-contained Metamath database: a lemma per distinct step, and a theorem per goal."""

import os
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from mgp_logic.domains.proofs.checking.checker import (
    Schema,
    Unifier,
    rule_schema,
    start_schema,
    to_formula,
    to_schema,
)
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.syntax import connectives_of, is_unknown, leaves_of, pattern_of, show
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.terms.term import Symbol, Term

_SIGNS = {("not", 1): "-.", ("implies", 2): "->", ("and", 2): "/\\", ("or", 2): "\\/", ("iff", 2): "<->"}


def is_database(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".mm"


def _comment(text: str) -> str:
    """Users' text cannot end the comment, or hold what Metamath does not read."""
    return "$( " + text.encode("unicode_escape").decode().replace("$", r"\x24") + " $)"


class _Database:
    """Labels hold a hyphen and our variables a full stop, so neither can clash with a user's names."""

    def __init__(self, theory: Theory, goals: Sequence[Term]):
        self.theory = theory
        stated = [*(start.statement.core for start in theory.starts.values()), *goals]
        self.connectives = list(dict.fromkeys(theory.signature + connectives_of(*stated)))
        atoms = dict.fromkeys(theory.fixed_atoms + leaves_of(*goals))
        self.atoms = [Symbol(name, 0) for name in atoms if not is_unknown(name)]
        self.names: dict[Symbol, str] = {}
        taken = {"wff"}
        for number, symbol in enumerate([*self.connectives, *self.atoms], 1):
            name = symbol.name.removesuffix("()")
            if re.fullmatch(r"\w+", name, re.ASCII) and name not in taken:
                self.names[symbol] = name
            else:
                self.names[symbol] = f"s.{number}"
            taken.add(name)
        self.variables = 1
        self.statements: list[str] = []
        self.lemmas: dict[tuple[str, ...], str] = {}
        for connective in self.connectives:
            self._state(f"w-{self.names[connective]} $a wff", to_schema(pattern_of(connective)))
        # Metamath's custom is to state the minor premise first.
        self.rules = {
            name: rule_schema(rule._replace(premises=rule.premises[::-1]))
            for name, (rule, _) in theory.rules.items()
        }
        for name, schema in self.rules.items():
            self._state_rule(name, schema)
        for leaf, start in theory.starts.items():
            self.statements.append(
                _comment(f"{start.kind} {start.statement.name}: {show(start.statement.formula)}")
            )
            self._state(f"ax-{leaf.removeprefix('ax')} $a |-", start_schema(start))

    def _state(self, opening: str, schema: Schema) -> None:
        self.statements.append(f"{opening} {self.formula(self._term(schema))} $.")

    def _state_rule(self, name: str, schema: Schema) -> None:
        *premises, conclusion = self._term(schema).children
        roles = ["minor", "major"] if name == "mp" else range(1, len(premises) + 1)
        self.statements += [
            _comment(f"rule {self.theory.rules[name].inference.name}"),
            "${",
            *(
                f"  {name}-{role} $e |- {self.formula(each)} $."
                for role, each in zip(roles, premises, strict=True)
            ),
            f"  ax-{name} $a |- {self.formula(conclusion)} $.",
            "$}",
        ]

    def _term(self, schema: Schema) -> Term:
        for token in schema:
            if isinstance(token, int):
                self.variables = max(self.variables, token + 1)
        return to_formula(schema, "?{}".format)

    def _name(self, term: Term) -> str:
        return self.names.get(term.symbol) or f"v.{term.name[1:]}"

    def _token(self, symbol: Symbol) -> str:
        return _SIGNS.get(symbol[:2], self.names[symbol])

    def formula(self, formula: Term) -> str:
        def spell(term: Term) -> list[str | Term]:
            if not term.children:
                return [self._name(term)]
            token = self._token(term.symbol)
            first, *rest = term.children
            if token == "-.":
                return ["-. ", first]
            if token in _SIGNS.values():
                return ["( ", first, f" {token} ", *rest, " )"]
            return [f"( {token}", *(piece for child in term.children for piece in (" ", child)), " )"]

        return formula.write(spell)

    def syntax(self, schemas: Sequence[Schema]) -> str:
        """The proofs that these are formulas."""
        return "".join(
            self._term(each).write(lambda at: [*at.children, f"w-{self._name(at)} "]) for each in schemas
        )

    def _claim(self, label: str, theorem: Schema, proof: str) -> None:
        text = f"{label} $p |- {self.formula(self._term(theorem))} $= {proof} $."
        self.statements.append(
            textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False, break_long_words=False)
        )

    def _add_step(self, source: str, premises: Sequence[Schema], labels: Sequence[str]) -> str:
        if (source, *labels) not in self.lemmas:
            label = f"step-{len(self.lemmas) + 1}"
            self.lemmas[source, *labels] = label
            unifier = Unifier()
            rule, *used = (unifier.add(each) for each in (self.rules[source], *premises))
            conclusion = unifier.infer(rule, used)
            assert conclusion is not None
            # The conclusion goes first, so that its variables are numbered as in the theorem.
            theorem = unifier.instance(conclusion)
            proof = self.syntax(unifier.substitution(rule))
            for premise, known in zip(used, labels, strict=True):
                proof += f"{self.syntax(unifier.substitution(premise))}{known} "
            self._claim(label, theorem, f"{proof}ax-{source}")
        return self.lemmas[source, *labels]

    def add(self, proof: Proof, label: str) -> None:
        labels: list[str] = []
        for source, uses, _ in proof.replayed:
            premises = [proof.replayed[use].theorem for use in uses[::-1]]
            known = [labels[use] for use in uses[::-1]]
            labels.append(
                self._add_step(source, premises, known) if uses else f"ax-{source.removeprefix('ax')}"
            )
        unifier = Unifier()
        last = unifier.add(proof.replayed[-1].theorem)
        goal = unifier.add(to_schema(proof.goal.core, None))
        unifier.unify(last, goal)
        assumed = "".join(f", assuming {rule.name}" for rule in proof.assumptions)
        self.statements.append(
            _comment(f"{proof.goal.name}: {show(proof.goal.formula)}, in {proof.steps} steps{assumed}")
        )
        self._claim(label, unifier.instance(goal), self.syntax(unifier.substitution(last)) + labels[-1])

    def text(self) -> str:
        atoms = [self.names[atom] for atom in self.atoms]
        fixed = atoms[: len(self.theory.fixed_atoms)]
        free = [f"v.{number}" for number in range(self.variables)] + atoms[len(fixed) :]
        renamed = (f"{name} is {symbol.name}" for symbol, name in self.names.items() if name.startswith("s."))
        return "\n".join(
            [
                _comment("Proofs by mgp-logic. To check them: read this file, then verify proof *"),
                f"$c {' '.join(['( )', *map(self._token, self.connectives), 'wff |-', *fixed])} $.",
                f"$v {' '.join(free)} $.",
                *(f"w-{name} $f wff {name} $." for name in free),
                *(f"w-{name} $a wff {name} $." for name in fixed),
                *map(_comment, renamed),
                *self.statements,
                "",
            ]
        )


def to_metamath(proofs: Sequence[Proof | None], theory: Theory, warning: str = "") -> str:
    """The Nth proof is the theorem `goal-N`. A goal without a proof is left out. Any warning comes first."""
    database = _Database(theory, [proof.goal.core for proof in proofs if proof])
    for number, proof in enumerate(proofs, 1):
        if proof:
            database.add(proof, f"goal-{number}")
    if warning:
        return f"{_comment(warning)}\n{database.text()}"
    return database.text()
