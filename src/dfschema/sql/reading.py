"""Reads a text in any dialect."""

from collections.abc import Container

from dfschema.errors import PlanError
from dfschema.sql.syntax.limits import check_text
from dfschema.sql.syntax.script import Parsed, parse


class Reader:
    """Parses the texts of one dialect, on any number of threads."""

    def __init__(self, dialect: str) -> None:
        self._translator = None
        if dialect.lower() != "duckdb":
            # It imports sqlglot, which takes longer than all the rest of dfschema.
            from dfschema.sql.dialects import Translator

            self._translator = Translator(dialect)

    def read(
        self, text: str, errors: list[PlanError] | None = None, *, registered: Container[str] = ()
    ) -> list[Parsed]:
        """Raises at the first fault. Given `errors`, it adds each there and goes on.

        No dialect's function takes the place of one that is `registered`.
        """
        check_text(text)
        if self._translator is None:
            return parse(text, errors)
        return self._translator.parse(text, errors, registered)
