"""Estimating people's poses, and steadying them through time."""
