"""Weights, runtimes and network graphs."""
