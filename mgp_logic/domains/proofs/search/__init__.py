"""The compiled search for proofs."""
