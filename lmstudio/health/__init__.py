"""What the doctor checks on this computer, and the downloads that take room on it."""
