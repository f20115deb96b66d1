"""Finds the faults of SQL without running it."""
