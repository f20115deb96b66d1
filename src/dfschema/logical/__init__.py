"""Logical plans: what a query computes, over column ids."""
