"""Geometry, errors, atomic files, and the types that every layer shares."""
