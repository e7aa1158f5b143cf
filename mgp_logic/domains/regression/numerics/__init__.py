"""Compiled work on one formula: its values, its slopes, its constants and its simplest form."""
