"""Measuring models on a whole text, and comparing them fairly."""
