"""What has happened to the columns of a project since an older version of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from dfschema.catalog.catalog import Catalog
from dfschema.catalog.table import Table
from dfschema.checking.flows import Flow, Flows
from dfschema.schema import Column, views
from dfschema.types import is_null

Version: TypeAlias = tuple[Catalog, Flows]


@dataclass(frozen=True, slots=True)
class ColumnChange:
    column: Column
    kind: str
    """`dropped`, `retyped`, or `changed` for one that is computed otherwise."""
    old_type: pa.DataType
    new_type: pa.DataType | None
    downstream: frozenset[Column]
    """The columns that depend on it in either version, also by their filters and joins."""


def changes(older: Version, newer: Version) -> Iterator[ColumnChange]:
    (old_tables, old_flows), (new_tables, new_flows) = older, newer
    for old in sorted(old_tables.entries(), key=lambda each: each.name):
        new = new_tables.find(old.name)
        if not isinstance(old, Table) or old is new:
            continue
        before, after = old_flows.writers(old.name), new_flows.writers(old.name)
        is_rewritten = [each.text for each in before] != [each.text for each in after]
        for field in old.schema.to_arrow():
            name, type = field.name, None
            if isinstance(new, Table) and (
                found := views.identifier_matches(new.schema, name, None)
            ):
                type = views.type_at(new.schema, found[0])
            elif getattr(new, "is_partial", False):
                continue
            if type is None or (type != field.type and not (is_null(type) or is_null(field.type))):
                kind = "dropped" if type is None else "retyped"
            elif is_rewritten and _definitions(before, name) != _definitions(after, name):
                kind = "changed"
            else:
                continue
            reached = (each.downstream(old.name, name, True) for each in (old_flows, new_flows))
            downstream = frozenset().union(*reached)
            yield ColumnChange(Column(old.name, name), kind, field.type, type, downstream)


def _definitions(flows: list[Flow], name: str) -> list[list[object]]:
    return [own for each in flows if (own := each.definition(name))]
