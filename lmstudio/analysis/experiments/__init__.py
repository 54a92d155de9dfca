"""Grids of runs: planning them, doing them here or on a cluster, and reading their results."""
