"""Writes a logical plan as SQL."""

from dfschema.sql.write.plans import write_sql

__all__ = ["write_sql"]
