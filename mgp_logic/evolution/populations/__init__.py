"""The populations and edges of a graph while they are at work in a run."""
