"""The functions that `import lmstudio` offers."""
