"""What DFSchema must equal: a plain list of (qualifier, field), searched by scanning."""

import string

import pyarrow as pa
import pytest

from dfschema import AmbiguousReferenceError, Column, DFSchema, FieldNotFoundError, TableReference
from dfschema.schema import views

_FOLD = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)

QUALIFIERS = [
    None,
    *map(TableReference.parse, ["t", "T", "u", "a.t", "b.t", "c.a.t", "d.a.t", '"a.t"']),
]
NAMES = [
    *["x", "X", "y", "", "t.x", "@", "`", "[", "{"],
    *["é", "É", "éa", "éA", "名a", "名A", "😀", "x\0"],
    *[
        "abcd",
        "aBcd",
        "long_name",
        "LONG_name",
        "gone_name",
        "sixteen_letters_",
        "Sixteen_letters_",
    ],
]


def numbered(pairs, first=0):
    """Fields for (qualifier, name) pairs, each with a type of its own to tell duplicates apart."""
    return [
        (qualifier, pa.field(name, pa.binary(number), nullable=number % 2 == 0))
        for number, (qualifier, name) in enumerate(pairs, first + 1)
    ]


def wide(width, qualifier="t", prefix="c"):
    names = [f"{prefix}{i}" for i in range(width)]
    return DFSchema.from_arrow(pa.schema([(name, pa.int64()) for name in names]), qualifier)


def same(a, b, case_sensitive):
    return a == b if case_sensitive else a.translate(_FOLD) == b.translate(_FOLD)


def qualifies(wanted, actual, case_sensitive=True):
    if wanted is None or actual is None:
        return wanted is None
    parts = [(getattr(wanted, p), getattr(actual, p)) for p in ("table", "schema", "catalog")]
    return all(a is None or b is None or same(a, b, case_sensitive) for a, b in parts)


def scan(rows, qualifier, name, case_sensitive=True):
    """`rows` are (qualifier, name)."""
    found = [
        i
        for i, (q, n) in enumerate(rows)
        if same(n, name, case_sensitive) and qualifies(qualifier, q, case_sensitive)
    ]
    return [i for i in found if rows[i][1] == name or (rows[i][0], name) not in rows]


def check_contents(schema, fields):
    assert list(schema) == fields
    assert schema.names == [field.name for _, field in fields]
    assert schema.columns() == [Column(q, field.name) for q, field in fields]
    assert schema.to_arrow() == pa.schema([field for _, field in fields])
    assert [views.type_at(schema, i) for i in range(len(schema))] == [f.type for _, f in fields]
    for wanted in QUALIFIERS[1:]:
        exactly = [field for q, field in fields if qualifies(wanted, q)]
        assert schema.fields_with_qualified(wanted) == exactly
        loosely = [i for i, (q, _) in enumerate(fields) if qualifies(wanted, q, False)]
        assert [i for run in views.qualifier_runs(schema, wanted) for i in range(*run)] == loosely


def check_lookups(schema, fields, requests):
    """Every lookup method, for each (qualifier, name), exactly and ignoring case."""
    rows = [(qualifier, field.name) for qualifier, field in fields]
    for qualifier, name in requests:
        assert (Column(qualifier, name) in schema) == bool(scan(rows, qualifier, name))
        assert views.identifier_matches(schema, name, qualifier) == scan(
            rows, qualifier, name, False
        )
        for case_sensitive in (True, False):
            found = scan(rows, qualifier, name, case_sensitive)
            case = {"case_sensitive": case_sensitive}
            _check_matches(schema, fields, qualifier, name, found, case)
            _check_resolution(schema, fields, qualifier, name, found, case)


def _check_matches(schema, fields, qualifier, name, found, case):
    assert schema.index_of_column_by_name(qualifier, name, **case) == min(found, default=None)
    assert schema.has_column(Column(qualifier, name), **case) == bool(found)
    if qualifier is not None:
        assert schema.has_column_with_qualified_name(qualifier, name, **case) == bool(found)
        return
    matches = [fields[i] for i in found]
    assert schema.has_column_with_unqualified_name(name, **case) == bool(found)
    assert schema.qualified_fields_with_unqualified_name(name, **case) == matches
    assert schema.fields_with_unqualified_name(name, **case) == [field for _, field in matches]
    columns = [Column(q, field.name) for q, field in matches]
    assert schema.columns_with_unqualified_name(name, **case) == columns


def _check_resolution(schema, fields, qualifier, name, found, case):
    chosen = found if len(found) == 1 else [i for i in found if fields[i][0] is None]
    if len(chosen) != 1:
        with pytest.raises(AmbiguousReferenceError if found else FieldNotFoundError):
            schema.resolve(name, qualifier, **case)
        return
    [position] = chosen
    field = fields[position][1]
    assert schema.resolve(name, qualifier, **case) == position
    assert schema.resolve_many([name, name], qualifier, **case) == [position, position]
    assert schema.index_of_column(Column(qualifier, name), **case) == position
    assert schema.field_with_name(qualifier, name, **case) == field
    if qualifier is None:
        assert schema.field_with_unqualified_name(name, **case) == field
        assert schema.qualified_field_with_unqualified_name(name, **case) == fields[position]
    else:
        assert schema.field_with_qualified_name(qualifier, name, **case) == field
