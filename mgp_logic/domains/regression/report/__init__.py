"""What a person reads about a table's model: lines for the command, and the first part of a report."""
