"""Problem files in; formulas and proofs out."""
