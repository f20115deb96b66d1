"""Aggregates, a module for each family. `registry` has them by name."""
