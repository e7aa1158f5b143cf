"""Populations, selection, credit, the graph, set-ups, the generation loop and checkpoints."""
