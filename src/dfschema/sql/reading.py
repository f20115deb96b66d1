"""Reads a text in any dialect."""

from collections.abc import Container

from dfschema.errors import PlanError
from dfschema.sql.syntax import tree
from dfschema.sql.syntax._parser import parse_type
from dfschema.sql.syntax.limits import check_text
from dfschema.sql.syntax.script import Parsed, parse
from dfschema.sql.syntax.statements import Block, Use


class Reader:
    """Parses the texts of one dialect, on any number of threads."""

    def __init__(self, dialect: str, follows_dialect: bool = True) -> None:
        self.dialect = dialect
        self._translator = None
        if dialect.lower() != "duckdb":
            # It imports sqlglot, which takes longer than all the rest of dfschema.
            from dfschema.sql.dialects import Translator

            self._translator = Translator(dialect, follows_dialect)

    def declared_type(self, text: str) -> tree.Type:
        """One that cannot be read has no name, and goes with any other."""
        if self._translator is not None:
            return self._translator.declared_type(text)
        try:
            return parse_type(text)
        except PlanError:
            return tree.TypeName("")

    def spans(self, text: str) -> list[list[range]]:
        """The offsets of each token of each statement, even of one that cannot be parsed."""
        from dfschema.sql.dialects import Translator

        return (self._translator or Translator(self.dialect, False)).spans(text)

    def read(
        self, text: str, errors: list[PlanError] | None = None, *, registered: Container[str] = ()
    ) -> list[Parsed]:
        """Raises at the first fault. Given `errors`, it reads for a check: adds each, and goes on.

        No dialect's function takes the place of one that is `registered`.
        """
        check_text(text)
        if self._translator is None:
            script = parse(text, errors)
        else:
            script = self._translator.parse(text, errors, registered)
        script = [
            Parsed(each, origin)
            for statement, origin in script
            for each in (statement.statements if type(statement) is Block else [statement])
        ]
        namespace = None
        for index, (statement, origin) in enumerate(script):
            if type(statement) is Use:
                namespace = (namespace or origin.namespace).after(statement)
            elif namespace is not None and not origin.namespace.path:
                script[index] = Parsed(statement, origin._replace(namespace=namespace))
        return script
