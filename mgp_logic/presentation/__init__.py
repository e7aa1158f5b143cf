"""What plots and HTML pages share, for one run and for a study alike."""
