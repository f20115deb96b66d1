"""Typed expressions over column ids: their nodes, functions, coercion and evaluation."""
