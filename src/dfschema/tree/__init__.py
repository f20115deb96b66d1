"""Immutable trees, and walks over them that never recurse."""

from dfschema.tree.walk import post_order, transform

__all__ = ["post_order", "transform"]
