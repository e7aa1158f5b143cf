"""Scoring whole populations, and the material and moves of the goal-directed primitives."""
