"""The numbers on a slide, worked out: a softmax, a cross-entropy, a backward pass."""
