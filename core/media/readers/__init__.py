"""Readers of movies, image sequences and single pictures."""
