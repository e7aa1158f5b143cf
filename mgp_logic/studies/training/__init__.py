"""Learning operators from whole runs on a family of problems."""
