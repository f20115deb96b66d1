"""Rewrites a logical plan into a cheaper one that gives the same rows."""
