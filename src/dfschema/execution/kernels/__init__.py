"""Algorithms over whole columns. They know nothing of plans, partitions or threads."""
