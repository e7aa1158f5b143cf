"""What an operator language favours, and what its random operators do."""
