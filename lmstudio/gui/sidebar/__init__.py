"""The cards of datasets and models."""
