"""Reading SyGuS files: their syntax, their theories, their grammars and their specifications."""
