"""Arithmetic written out, line by line."""
