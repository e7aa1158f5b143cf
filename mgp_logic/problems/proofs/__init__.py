"""Proof search as a problem: proofs and subgoals are the trees, and theorems their values."""
