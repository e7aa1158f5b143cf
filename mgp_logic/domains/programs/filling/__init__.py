"""Filling in a column of text from a few of its rows."""
