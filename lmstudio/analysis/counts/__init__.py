"""The counts behind a model, and what smoothing does to them."""
