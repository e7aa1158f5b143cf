"""Statistics over a study's runs, and its findings in words."""
