"""The kind `transformer`. Start with network.py, which is the whole forward pass."""
