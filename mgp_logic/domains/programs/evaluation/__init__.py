"""Compiled evaluation of programs, on all of their cases at once."""
