"""Language Model Studio."""
