"""Correspondence between the eyes and between frames."""
