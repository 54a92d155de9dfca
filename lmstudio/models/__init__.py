"""The model interface, the registry of kinds, and the models themselves."""
