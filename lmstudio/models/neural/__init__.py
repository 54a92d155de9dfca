"""Models trained by gradient descent. Their settings load without torch."""
