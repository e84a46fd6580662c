"""Mattes, identities, poses and depth order for every person in a film."""
