"""Reading tables of data, before any domain gives them a meaning."""
