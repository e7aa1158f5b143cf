"""Goals in, and proofs out."""
