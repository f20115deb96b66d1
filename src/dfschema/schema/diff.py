"""What changed from one schema to another."""

from collections import Counter
from dataclasses import dataclass

import pyarrow as pa

from dfschema._index import Column, SchemaBase, all_qualifiers, type_at
from dfschema.text import listing, printable


@dataclass(frozen=True, slots=True, repr=False)
class SchemaDiff:
    """The result of `old.diff(new)`. False when it is empty.

    `retyped` holds (column, old type, new type).
    """

    added: tuple[Column, ...]
    removed: tuple[Column, ...]
    retyped: tuple[tuple[Column, pa.DataType, pa.DataType], ...]

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.retyped)

    def __repr__(self) -> str:
        added = listing(map(_shown, self.added), len(self.added))
        removed = listing(map(_shown, self.removed), len(self.removed))
        changes = (f"{_shown(c)}: {_shown(old)} -> {_shown(new)}" for c, old, new in self.retyped)
        retyped = listing(changes, len(self.retyped))
        return f"SchemaDiff(added=[{added}], removed=[{removed}], retyped=[{retyped}])"


def diff(old: SchemaBase, new: SchemaBase) -> SchemaDiff:
    before, after = _types_by_occurrence(old), _types_by_occurrence(new)
    return SchemaDiff(
        added=tuple(key[0] for key in after if key not in before),
        removed=tuple(key[0] for key in before if key not in after),
        retyped=tuple(
            (key[0], was, after[key]) for key, was in before.items() if after.get(key, was) != was
        ),
    )


def _types_by_occurrence(schema: SchemaBase) -> dict[tuple[Column, int], pa.DataType]:
    """Numbers the repeats of each column, so that the nth on one side meets the other's nth."""
    seen: Counter[Column] = Counter()
    types = {}
    for position, column in enumerate(map(Column, all_qualifiers(schema), schema.names)):
        seen[column] += 1
        types[column, seen[column]] = type_at(schema, position)
    return types


def _shown(value: object) -> str:
    return printable(str(value))
