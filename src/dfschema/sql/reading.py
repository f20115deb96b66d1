"""Reads a text in any dialect."""

from dfschema.errors import PlanError
from dfschema.sql.syntax.limits import check_text
from dfschema.sql.syntax.script import Parsed, parse


class Reader:
    """Parses the texts of one dialect, on any number of threads."""

    def __init__(self, dialect: str) -> None:
        self._parse = parse
        if dialect.lower() != "duckdb":
            # It imports sqlglot, which takes longer than all the rest of dfschema.
            from dfschema.sql.dialects import Translator

            self._parse = Translator(dialect).parse

    def read(self, text: str, errors: list[PlanError] | None = None) -> list[Parsed]:
        """Raises at the first fault. Given `errors`, it adds each there and goes on."""
        check_text(text)
        return self._parse(text, errors)
