"""Other dialects, which sqlglot rewrites in DuckDB's syntax. Nothing else imports it."""

from dfschema.sql.dialects.translator import Translator

__all__ = ["Translator"]
