"""One folder per kind of problem, each with its record in `DOMAIN`. The engine imports none of them."""
