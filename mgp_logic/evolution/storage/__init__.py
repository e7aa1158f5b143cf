"""Saving a run in a folder, and restoring it."""
