"""Runs physical plans on pyarrow."""
