"""The `mgp` command, a thin layer over the public API."""
