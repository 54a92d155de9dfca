"""Lessons, sample texts, the corpus catalogue and the icon."""
