"""Ways to decide who lives on. Each module here is imported when one is looked up by name."""
