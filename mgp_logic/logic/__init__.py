"""Formulas, unification, rule files, soundness checks and proofs."""
