"""Thin Prefect tasks: open, call the core, write."""
