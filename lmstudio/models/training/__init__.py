"""Training by gradient descent. Its settings load without torch."""
