"""Writes Parquet: flat columns by our own encoder, and any other table by pyarrow's."""
