"""Count-based models: the shared counts and one module per smoother."""
