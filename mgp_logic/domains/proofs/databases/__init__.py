"""Metamath databases: reading them, checking their proofs, and finding shorter ones."""
