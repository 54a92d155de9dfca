"""The document that the user edits, the jobs that compute it, and its file."""
