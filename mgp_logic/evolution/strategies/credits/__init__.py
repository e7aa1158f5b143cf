"""Ways to score operators. Each module here is imported when one is looked up by name."""
