"""What a run remembers of its ancestors and operators, and how that is shown."""
