"""Models that others trained, run by `transformers`. The kind itself loads without it."""
