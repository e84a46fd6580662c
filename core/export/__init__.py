"""Exports, and the review page."""
