"""Truth tables in, and circuits out."""
