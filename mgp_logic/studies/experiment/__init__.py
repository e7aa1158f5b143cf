"""Planning and running a study, and storing its runs."""
