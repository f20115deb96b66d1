"""The errors for a name that stands for no field or for several. Both stay short at any width."""

from collections.abc import Iterable, Sequence

from dfschema._index import (
    Column,
    SchemaBase,
    TableReference,
    identifier_matches,
    name_at,
    qualifier_at,
    qualifier_runs,
    select_runs,
)
from dfschema.errors import AmbiguousReferenceError, FieldNotFoundError
from dfschema.schema._spelling import nearest
from dfschema.text import listing, printable, quoted

_MOST_SHOWN = 3
# Names are cut by characters, which take up to four bytes each.
_MOST_BYTES_SHOWN = 500


def field_not_found(
    schema: SchemaBase, name: str, qualifier: TableReference | None = None
) -> FieldNotFoundError:
    """The error for a missing name. It searches for near ones only when they are asked for."""
    message = f"no column named {quoted(_dotted(qualifier, name))}"
    if qualifier is None and "." in name:
        message += ", with the dot as a part of its name"
    if identifier_matches(schema, name, qualifier):
        message += ", though one differs only by case (case_sensitive=False finds it)"
    return FieldNotFoundError(
        message, suggestions=lambda: _few(_suggestions(schema, name, qualifier))
    )


def ambiguous(schema: SchemaBase, name: str, positions: Sequence[int]) -> AmbiguousReferenceError:
    """The error for a name that matches all of `positions`."""
    shown = _few(printable(str(column_at(schema, i))) for i in positions)
    candidates = listing(shown, len(positions), len(shown))
    return AmbiguousReferenceError(f"column {quoted(name)} is ambiguous: it matches {candidates}")


def column_at(schema: SchemaBase, position: int) -> Column:
    return Column(qualifier_at(schema, position), name_at(schema, position))


def _suggestions(schema: SchemaBase, name: str, qualifier: TableReference | None) -> list[str]:
    if qualifier is None:
        return nearest(name, schema.names)
    # The right name under another qualifier is the likeliest slip, then a typo within the table.
    elsewhere = identifier_matches(schema, name, None)[:_MOST_SHOWN]
    found = [_dotted(qualifier_at(schema, i), name_at(schema, i)) for i in elsewhere]
    table = select_runs(schema, qualifier_runs(schema, qualifier))
    found += [near for near in nearest(name, table.names) if near.lower() != name.lower()]
    return list(dict.fromkeys(found))


def _dotted(qualifier: TableReference | None, name: str) -> str:
    return name if qualifier is None else f"{qualifier}.{name}"


def _few(texts: Iterable[str]) -> list[str]:
    kept: list[str] = []
    size = 0
    for text in texts:
        size += len(printable(text).encode())
        if len(kept) == _MOST_SHOWN or size > _MOST_BYTES_SHOWN:
            break
        kept.append(text)
    return kept
