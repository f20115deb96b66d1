"""A table or view that a checked or loaded script creates. It has a schema, and no rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from dfschema._runs import ColumnSet
from dfschema.catalog.table import UNKNOWN_ROWS, Table
from dfschema.schema import DFSchema, TableReference, views
from dfschema.sources.protocol import ColumnStatistics

ANY_TABLE = "*"
_MOST_SLICES = 64


@dataclass(eq=False)
class DeclaredTable(Table):
    name: str
    schema: DFSchema
    kind: str = "TABLE"
    keys: tuple[ColumnSet, ...] = ()
    is_partial: bool = False
    """Whether it may have other columns, of which nothing is known."""
    heeds_case: bool = False
    """Whether its names are spelled as a dialect that tells cases apart would store them."""
    generated: int = 0
    """How many of its columns an INSERT may leave out."""
    copied: frozenset[str] = frozenset()
    """The tables whose rows it may have, or `ANY_TABLE`."""
    estimated_rows: float = UNKNOWN_ROWS
    key_names: tuple[str, ...] = ()
    """The constraint's name for each of `keys`. A primary key's starts with `PRIMARY `."""
    reads: Mapping[str, ColumnSet] = field(default_factory=dict)
    """For a view: the positions of the columns that it reads, by table."""
    calls: frozenset[str] = frozenset()
    """For a view: the script's functions that it calls."""
    parents: frozenset[str] = frozenset()
    """The tables that it inherits from, or is a partition of."""
    is_partition: bool = False
    identity: object = field(default_factory=object)
    """What its altered versions share."""

    def statistics(self, position: int) -> ColumnStatistics:
        return ColumnStatistics()

    def __post_init__(self) -> None:
        self.schema = self.schema.replace_qualifier(TableReference(self.name))
        # Or each model of a long chain would have a slice for every one before it.
        if views.slice_count(self.schema) > _MOST_SLICES:
            self.schema = views.as_one_chunk(self.schema)


FOREIGN_TYPE = b"sql_type"
"""The key of a field's metadata for the name of a type that we lack."""


def foreign_type(field: pa.Field) -> str:
    name: bytes = (field.metadata or {}).get(FOREIGN_TYPE, b"")
    return name.decode()
