"""Immutable trees, and walks over them that never recurse."""
