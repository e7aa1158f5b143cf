"""Ways to choose parents. Each module here is imported when one is looked up by name."""
