"""Models that users write, each in one Python file. docs/your-own-model.md has the interface."""
