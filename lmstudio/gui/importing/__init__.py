"""Bringing texts and models in."""
