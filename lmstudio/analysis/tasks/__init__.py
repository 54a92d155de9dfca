"""Putting a model to use: classifying, ranking and filling gaps."""
