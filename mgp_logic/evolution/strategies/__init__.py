"""The replaceable parts of a generation: selection, credit and admission."""
