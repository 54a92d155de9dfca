"""The maximum-entropy model, on features made by hand."""
