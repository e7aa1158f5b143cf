"""Census, sweeps, training, statistics, plots and reports."""
