"""Compiled work on one formula: its values, its gradients, its constants and its simplest form."""
