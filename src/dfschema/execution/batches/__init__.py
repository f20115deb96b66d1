"""Rows in flight, and where their columns are held."""
