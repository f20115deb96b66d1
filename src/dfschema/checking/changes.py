"""What has happened to the columns of a project since an older version of it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import pyarrow as pa

from dfschema.catalog.catalog import Catalog
from dfschema.catalog.declared import foreign_type
from dfschema.catalog.table import Table
from dfschema.checking.flows import Flow, Flows
from dfschema.schema import Column, views
from dfschema.sql.namespace import Namespace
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


def changes(older: Version, newer: Version, namespace: Namespace) -> Iterator[ColumnChange]:
    (old_tables, old_flows), (new_tables, new_flows) = older, newer
    for old in sorted(old_tables.entries(), key=lambda each: each.name):
        # `public.t` is `t`.
        named = new_tables.ending_as(old.name)
        new = named.get(namespace.resolve(tuple(old.name.split(".")), named, guesses=False) or "")
        if not isinstance(old, Table) or old is new:
            continue
        before, after = old_flows.writers(old.name), new_flows.writers(new.name if new else "")
        is_rewritten = [each.text for each in before] != [each.text for each in after]
        for field in old.schema.to_arrow():
            name, now = field.name, None
            if isinstance(new, Table) and (
                found := views.identifier_matches(new.schema, name, None)
            ):
                now = new.schema.field(found[0])
            elif getattr(new, "is_partial", False):
                continue
            if now is None or len({_type_of(field), _type_of(now)} - {""}) > 1:
                kind = "dropped" if now is None else "retyped"
            elif is_rewritten and _definitions(before, name) != _definitions(after, name):
                kind = "changed"
            else:
                continue
            reached = old_flows.downstream(old.name, name, True)
            reached |= new_flows.downstream((new or old).name, name, True)
            types = field.type, None if now is None else now.type
            yield ColumnChange(Column(old.name, name), kind, *types, frozenset(reached))


def _type_of(field: pa.Field) -> object:
    """Empty if nothing tells it."""
    return foreign_type(field) if is_null(field.type) else field.type


def _definitions(flows: list[Flow], name: str) -> list[list[object]]:
    return [own for each in flows if (own := each.definition(name))]
