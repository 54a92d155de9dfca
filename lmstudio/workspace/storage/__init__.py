"""The `.lmstudio` file."""
