"""Users' own models in the window: starting a file, following it, and checking it."""
