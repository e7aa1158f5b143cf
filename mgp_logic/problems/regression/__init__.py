"""Symbolic regression: arithmetic formulas for a column of numbers."""
