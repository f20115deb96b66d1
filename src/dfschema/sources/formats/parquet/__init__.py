"""Parquet files: the source, and what their footers say."""
