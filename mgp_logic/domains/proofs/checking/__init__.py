"""Theories and proofs in plain Python, and the checker that every proof must pass."""
