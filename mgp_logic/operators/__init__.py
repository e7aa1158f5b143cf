"""The primitives, and the one machine that runs operators made of them."""
