"""Immutable, shared trees: the store that kernels work on, and their form in Python."""
