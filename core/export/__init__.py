"""Exports: a result written as files that other programs read."""
