"""Scalar functions and operators, a module for each family. `registry` has them by name."""
