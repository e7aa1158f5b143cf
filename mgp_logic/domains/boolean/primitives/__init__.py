"""What the goal-directed primitives do to Boolean formulas."""
