"""The primitives. Each module here is imported on first use, and registers a family of them."""
