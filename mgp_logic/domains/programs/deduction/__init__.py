"""Operators that work out from the examples what a part of a program must be."""
