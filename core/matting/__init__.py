"""Soft edges at the source's resolution."""
