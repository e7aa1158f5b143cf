"""From a search's front to the formula that is reported."""
