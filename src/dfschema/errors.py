"""Every error that bad input can raise."""

from collections.abc import Callable, Iterable
from typing import Any, ClassVar, Self

from dfschema.text import quoted

Suggestions = Iterable[str] | Callable[[], Iterable[str]]


class DFSchemaError(Exception):
    """The root of dfschema's errors."""


class PlanError(DFSchemaError):
    """Something is wrong with a query, a name or a plan.

    `line` and `column` are 1-based, and None when the fault has no place in SQL text.
    """

    code: ClassVar[str] = "invalid"

    def __init__(
        self,
        message: str,
        *,
        line: int | None = None,
        column: int | None = None,
        suggestions: Suggestions = (),
    ) -> None:
        super().__init__(message)
        self.line = line
        self.column = column
        self._suggestions = suggestions

    @property
    def message(self) -> str:
        """The cause, without the position and the suggestions."""
        return str(self.args[0])

    @property
    def suggestions(self) -> tuple[str, ...]:
        """A few names that may have been meant. Searched for only when asked."""
        found = self._suggestions
        self._suggestions = tuple(found() if callable(found) else found)
        return self._suggestions

    def at(self, line: int, column: int) -> Self:
        """Places the error in the SQL text, unless it has a more exact place already."""
        if self.line is None:
            self.line, self.column = line, column
        return self

    def __str__(self) -> str:
        text = self.message
        if self.line is not None:
            text += f" (line {self.line}, column {self.column})"
        if self.suggestions:
            text += f". Did you mean {', '.join(map(quoted, self.suggestions))}?"
        return text

    def __reduce__(self) -> tuple[Any, ...]:
        state = {**self.__dict__, "_suggestions": self.suggestions}
        return type(self), (self.message,), state


class SQLSyntaxError(PlanError):
    """The text is not SQL."""

    code = "syntax"


class TableNotFoundError(PlanError):
    """No table has this name."""

    code = "unknown-table"


class FieldNotFoundError(PlanError):
    """No column has this name."""

    code = "unknown-column"


class FunctionNotFoundError(PlanError):
    """No function has this name."""

    code = "unknown-function"


class AmbiguousReferenceError(PlanError):
    """Several columns have this name."""

    code = "ambiguous"


class TypeMismatchError(PlanError):
    """An operator, function or clause was given a type that it does not take."""

    code = "type"


class GroupingError(PlanError):
    """A column is not grouped, or an aggregate or a window function is where it cannot be."""

    code = "grouping"


class SetArityError(PlanError):
    """The sides of a set operation have different numbers of columns."""

    code = "arity"


class CycleError(PlanError):
    """Tables of a project are each made from the other."""

    code = "cycle"


class DependencyError(PlanError):
    """A change to a table breaks a view."""

    code = "dependency"


class UnsupportedError(PlanError):
    """Valid SQL that dfschema does not implement."""

    code = "unsupported"


class SourceError(DFSchemaError):
    """A file or another source could not be read or written. The message names it."""


class ExecutionError(DFSchemaError):
    """A value could not be computed: an overflow, a failed cast and the like."""
