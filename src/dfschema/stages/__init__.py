"""Cuts a physical plan into stages, and those into tasks that can run on different machines."""
