"""What a tree means and how good it is."""
