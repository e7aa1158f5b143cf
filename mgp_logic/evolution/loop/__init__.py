"""The step from one generation to the next."""
