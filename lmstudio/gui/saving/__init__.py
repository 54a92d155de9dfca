"""Saving, opening and recovering work."""
