"""Lessons: their files, their numbers, and playing them in a workspace."""
