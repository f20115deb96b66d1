"""Bad input raises a short, helpful error and never crashes the interpreter."""

import pickle

import pyarrow as pa
import pytest

from dfschema import AmbiguousReferenceError, Column, DFSchema, FieldNotFoundError, TableReference
from dfschema.schema import unresolved, views
from tests.schema.model import wide

INT = pa.int64()


def error_of(schema, *request):
    with pytest.raises((FieldNotFoundError, AmbiguousReferenceError)) as caught:
        schema.resolve(*request)
    return caught.value


def named(names, qualifier=None):
    return views.from_columns(names, [INT] * len(names), qualifier)


def test_a_typo_among_100_000_columns_gets_the_nearest_names():
    error = error_of(named([f"sensor_{i}" for i in range(100_000)]), "snesor_98765")
    assert error.suggestions[0] == "sensor_98765"
    assert len(str(error)) < 200
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_suggestions_are_searched_for_only_when_asked(monkeypatch):
    searches = []
    monkeypatch.setattr(unresolved, "nearest", lambda name, _: searches.append(name) or ["c1"])
    error = error_of(wide(20), "d1")
    assert searches == []
    assert str(error) == 'no column named "d1". Did you mean "c1"?'
    assert searches == ["d1"]


def test_a_case_only_mismatch_is_pointed_out():
    error = error_of(named(["totals", "Total"]), "total")
    assert "only by case" in str(error)
    assert error.suggestions == ("Total", "totals")


def test_a_qualified_name_is_looked_for_in_other_tables_and_then_its_own():
    schema = named(["price", "prices"], "u").join(named(["prize"], "t"))
    assert error_of(schema, "price", "t").suggestions == ("u.price", "prize")


def test_errors_stay_under_a_kilobyte_whatever_the_names():
    long = "😀" * 5_000
    schema = named([f"{long}{i % 10}" for i in range(1_000)], long)
    for request in [(long,), (long, long), (f"{long}1",), (f"{long}1", "other")]:
        assert len(str(error_of(schema, *request)).encode()) < 1_000


def test_an_ambiguous_name_lists_a_few_candidates():
    schema = views.concat([named(["x"], f"t{i}") for i in range(50)])
    message = 'column "x" is ambiguous: it matches t0.x, t1.x, t2.x, … 47 more'
    assert str(error_of(schema, "x")) == message


@pytest.mark.parametrize(
    ("name", "candidates", "expected"),
    [
        ("totl", ["id", "total", "total"], ["total"]),
        ("sbu", ["sum", "sub"], ["sub"]),
        ("amount", ["amounts", "discount", "AMOUNT"], ["AMOUNT", "amounts"]),
        ("x", ["y", ""], []),
        ("", ["a"], []),
        ("a" * 500, ["b" * 500], []),
    ],
)
def test_nearest(name, candidates, expected):
    assert views.nearest(name, candidates) == expected


CALLS = [
    lambda s, bad: s.resolve(bad),
    lambda s, bad: s.resolve_many(bad),
    lambda s, bad: s.resolve_many([bad]),
    lambda s, bad: s.index_of_column_by_name(None, bad),
    lambda s, bad: s.index_of_column(bad),
    lambda s, bad: s.has_column(bad),
    lambda s, bad: s.has_column_with_qualified_name(bad, "c1"),
    lambda s, bad: s.field_with_qualified_name(bad, "c1"),
    lambda s, bad: s.fields_with_qualified(bad),
    lambda s, bad: s.fields_with_unqualified_name(bad),
    lambda s, bad: bad in s,
    lambda s, bad: s.field(bad),
    lambda s, bad: s[bad],
    lambda s, bad: s.select([bad]),
    lambda s, bad: s.exclude([bad]),
    lambda s, bad: s.join(bad),
    lambda s, bad: s.merge(bad),
    lambda s, bad: s.diff(bad),
    lambda s, bad: s.with_field_specific_qualified_schema(bad),
    lambda s, bad: DFSchema(bad),
    lambda s, bad: DFSchema([("t", bad)]),
    lambda s, bad: DFSchema.from_arrow(bad),
    lambda s, bad: DFSchema.resolve(bad, "c1"),
    lambda s, bad: Column("t", bad),
    lambda s, bad: Column.parse(bad),
    lambda s, bad: TableReference(bad),
    lambda s, bad: views.select_runs(bad, []),
    lambda s, bad: views.select_runs(s, [(0, bad)]),
    lambda s, bad: views.concat([s, bad]),
    lambda s, bad: views.from_columns([bad], [INT]),
    lambda s, bad: views.from_columns(["x"], [bad]),
    lambda s, bad: views.from_names(["x"], bad, None),
    lambda s, bad: views.from_names(["x"], lambda _: bad, None).field(0),
    lambda s, bad: views.as_nullable(bad),
    lambda s, bad: views.name_at(bad, 0),
    lambda s, bad: views.type_at(s, bad),
    lambda s, bad: views.identifier_matches(s, bad, None),
    lambda s, bad: views.qualifier_runs(s, bad),
    lambda s, bad: views.same_types(s, bad),
    lambda s, bad: views.nearest(bad, []),
    lambda s, bad: views.nearest("x", [bad]),
]


@pytest.mark.parametrize("call", CALLS)
def test_wrong_types_raise(call):
    for schema in (wide(3), wide(30)):
        assert "c1" in schema
        for bad in (None, 1.5, b"c1", object()):
            with pytest.raises(TypeError):
                call(schema, bad)


@pytest.mark.parametrize("bad", [1, b"t", ("s", "t")])
def test_wrong_qualifiers_raise(bad):
    schema = wide(30)
    for name in ("c1", "c2", "missing"):
        with pytest.raises(TypeError, match="qualifier"):
            schema.index_of_column_by_name(bad, name)
    with pytest.raises(TypeError, match="qualifier"):
        schema.replace_qualifier(bad)


def test_one_string_is_not_taken_for_a_list_of_letters():
    schema = named(["a", "b"])
    for call in (schema.resolve_many, schema.exclude, schema.with_field_specific_qualified_schema):
        with pytest.raises(TypeError, match="not one str"):
            call("ab")


def test_wrong_counts_raise():
    arrow = wide(3).to_arrow()
    with pytest.raises(ValueError, match="2 qualifiers for 3 fields"):
        DFSchema.from_arrow(arrow, qualifiers=["t", "t"])
    with pytest.raises(TypeError, match="not both"):
        DFSchema.from_arrow(arrow, "t", qualifiers=["t"] * 3)
    with pytest.raises(ValueError, match="0 types for 1 names"):
        views.from_columns(["x"], [])


@pytest.mark.parametrize("width", [0, 3, 30])
def test_positions_out_of_range_raise(width):
    schema = wide(width)
    for position in (width, -width - 1, 2**31, -(2**63), 2**80):
        for read in (schema.field, schema.qualified_field, schema.__getitem__):
            with pytest.raises(IndexError):
                read(position)
        with pytest.raises(IndexError):
            schema.select([position])
    for position in (-1, width):
        for read in (views.name_at, views.type_at, views.qualifier_at):
            with pytest.raises(IndexError):
                read(schema, position)
    for run in [(-1, 0), (0, width + 1), (1, 0), (0, 2**80)]:
        with pytest.raises(IndexError):
            views.select_runs(schema, [run])


@pytest.mark.parametrize("exportable", [INT, pa.field("x", INT)])
def test_a_type_or_a_field_is_no_schema(exportable):
    with pytest.raises(TypeError, match="expected an Arrow schema"):
        DFSchema.from_arrow(exportable)
