"""Neural networks. Their kinds, settings and parameter counts load without torch."""
