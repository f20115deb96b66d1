"""A schema with a compiled name index, and a SQL planner that costs what the query says."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dfschema.errors import (
    AmbiguousReferenceError,
    DFSchemaError,
    ExecutionError,
    FieldNotFoundError,
    PlanError,
    SourceError,
    UnsupportedError,
)

if TYPE_CHECKING:
    from dfschema.checking.diagnostics import Diagnostic
    from dfschema.checking.project import Project
    from dfschema.config import SessionConfig
    from dfschema.context import SessionContext
    from dfschema.query import Query
    from dfschema.schema import Column, DFSchema, TableReference
    from dfschema.sources import TableSource

__all__ = [
    "AmbiguousReferenceError",
    "Column",
    "DFSchema",
    "DFSchemaError",
    "Diagnostic",
    "ExecutionError",
    "FieldNotFoundError",
    "PlanError",
    "Project",
    "Query",
    "SessionConfig",
    "SessionContext",
    "SourceError",
    "TableReference",
    "TableSource",
    "UnsupportedError",
]

# Imported on first use, so that DFSchema alone does not load the planner.
_HOMES = {
    "Column": "schema",
    "DFSchema": "schema",
    "Diagnostic": "checking.diagnostics",
    "Project": "checking.project",
    "Query": "query",
    "SessionConfig": "config",
    "SessionContext": "context",
    "TableReference": "schema",
    "TableSource": "sources",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'dfschema' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"dfschema.{_HOMES[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
