"""Set-ups: the graph of populations and its budget, which say what to run and hold no run's state."""
