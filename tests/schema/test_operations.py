"""Construction, metadata, comparison and display."""

import pickle

import numpy as np
import pyarrow as pa
import pytest

from dfschema import AmbiguousReferenceError, Column, DFSchema, TableReference
from dfschema.schema import views
from tests.schema.model import wide

A, B = pa.field("a", pa.int64(), nullable=False), pa.field("b", pa.string(), metadata={"k": "v"})


def test_any_arrow_schema_round_trips():
    arrow = pa.schema([A, B], {"owner": "me"})
    schema = DFSchema.from_arrow(DFSchema.from_arrow(arrow), qualifiers=["t", None])
    assert list(schema) == [(TableReference("t"), A), (None, B)]
    assert schema == DFSchema([("t", A), (None, B)], {"owner": "me"})
    assert pa.schema(schema).equals(arrow, check_metadata=True)
    assert pickle.loads(pickle.dumps(schema)) == schema


def test_the_other_schema_wins_on_metadata_keys():
    left = DFSchema([("t", A)], {"both": "left", "left": "1"})
    right = DFSchema([("t", B)], {"both": "right"})
    for combined in (left.join(right), left.merge(right), left.join(right[:0])):
        assert combined.metadata == {b"both": b"right", b"left": b"1"}
        assert combined.to_arrow().metadata == combined.metadata
    assert left.to_arrow().metadata == {b"both": b"left", b"left": b"1"}


def test_nothing_handed_out_can_change_a_schema():
    schema = DFSchema([("t", A)], {"k": "v"})
    schema.names.clear()
    schema.metadata.clear()
    schema.__init__([])
    with pytest.raises(AttributeError):
        schema.names = []
    assert (schema.names, schema.metadata) == (["a"], {b"k": b"v"})


@pytest.mark.parametrize(
    "other",
    [
        DFSchema([("u", B)]),
        DFSchema([(TableReference("t", "s"), B)]),
        DFSchema([("t", B.with_name("B"))]),
        DFSchema([("t", B.with_type(pa.binary()))]),
        DFSchema([("t", B.with_nullable(False))]),
        DFSchema([("t", B.remove_metadata())]),
        DFSchema([("t", B)], {"k": "v"}),
        DFSchema.empty(),
        pa.schema([B]),
    ],
)
def test_every_part_counts_for_equality(other):
    assert DFSchema([("t", B)]) != other


def test_the_order_of_metadata_does_not_count():
    one, other = DFSchema([("t", A)], {"x": "", "y": ""}), DFSchema([("t", A)], {"y": "", "x": ""})
    assert len({one, other}) == 1


def test_check_names_rejects_only_a_repeated_qualifier_and_name():
    DFSchema([("t", A), ("u", A), (None, A)]).check_names()
    for qualifier in ("t", None):
        with pytest.raises(AmbiguousReferenceError, match='"a"'):
            DFSchema([(qualifier, A), ("u", B), (qualifier, A)]).check_names()


def test_exclude_resolves_each_column():
    schema = DFSchema([("t", A), ("t", B), ("u", A)])
    assert schema.exclude([Column("u", "a"), "b", "b"]) == schema[:1]
    assert schema.exclude(["B"], case_sensitive=False) == schema[::2]
    with pytest.raises(AmbiguousReferenceError):
        schema.exclude(["a"])


def test_numpy_names_and_positions_serve():
    schema = wide(20)
    assert schema.resolve_many(np.array(["c3", "c11"]), np.str_("t")) == [3, 11]
    assert schema.select(np.array([3, -1])).names == ["c3", "c19"]


def test_diff_pairs_columns_by_qualifier_name_and_occurrence():
    old = DFSchema([("t", A), ("t", B), ("t", A)])
    new = DFSchema([("u", B), ("t", B.with_type(pa.binary())), ("t", A)])
    diff = old.diff(new)
    assert diff.added == (Column("u", "b"),)
    assert diff.removed == (Column("t", "a"),)
    assert diff.retyped == ((Column("t", "b"), pa.string(), pa.binary()),)
    assert diff and not old.diff(old[::-1])


def test_same_types_compares_position_by_position():
    schema = DFSchema([("t", A), ("t", B), ("t", A)])
    assert views.same_types(schema[:2], views.from_columns(["x", "y"], [A.type, B.type]))
    assert views.same_types(schema, views.as_nullable(schema[::-1]))
    assert not views.same_types(schema[:2], schema[1:])
    assert not views.same_types(schema, schema[:2])


def test_displays_are_bounded():
    schema = wide(5_000)
    assert repr(DFSchema([("t", A), (None, B)])) == "DFSchema(t.a: int64 not null, b: string)"
    assert repr(schema).endswith("t.c7: int64, … 4,992 more)")
    html = schema._repr_html_()
    assert "c4999" in html and "4,975 more" in html and len(html) < 4_000
    assert len(repr(schema.diff(DFSchema.empty()))) < 200


def test_displays_escape_and_shorten_names():
    name = "<script>\x1b[2J\n" + "x" * 10_000
    schema = DFSchema([(name, pa.field(name, pa.struct([(name, pa.int8())])))])
    for text in (repr(schema), schema._repr_html_(), repr(schema.columns())):
        assert text.isprintable() and len(text) < 1_000
    assert "<script>" not in schema._repr_html_()
