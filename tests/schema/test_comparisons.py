"""Accessors by column, renaming, and the looser equalities."""

import pyarrow as pa
import pytest

from dfschema import AmbiguousReferenceError, Column, DFSchema, FieldNotFoundError, PlanError

ARROW = pa.schema([pa.field("a", pa.int8(), False, {"m": "1"}), ("b", pa.string())], {"k": "v"})
T, U = (DFSchema.from_arrow(ARROW, name) for name in "tu")
CODES = pa.dictionary(pa.int8(), pa.string())


@pytest.mark.parametrize(
    ("one", "other", "semantically", "logically"),
    [
        (pa.int8(), pa.int16(), False, False),
        (CODES, pa.string(), False, True),
        (CODES, pa.dictionary(pa.int32(), pa.string_view()), False, True),
        (pa.string(), pa.large_string(), False, False),
        (pa.decimal128(5, 2), pa.decimal128(9, 0), True, True),
        (pa.timestamp("s"), pa.timestamp("s", "UTC"), False, False),
        (pa.list_(pa.field("x", CODES, False)), pa.list_(CODES), True, True),
        (pa.list_(CODES, 2), pa.list_(CODES, 3), False, False),
        (pa.map_(pa.int8(), CODES), pa.map_(pa.int8(), pa.string()), False, True),
        (pa.struct({"a": CODES}), pa.struct({"b": CODES}), False, False),
    ],
)
def test_types(one, other, semantically, logically):
    left, right = (DFSchema.from_arrow(pa.schema({"x": each})) for each in (one, other))
    for a, b in (left, right), (right, left):
        assert a.has_equivalent_names_and_types(b) is semantically
        assert a.logically_equivalent_names_and_types(b) is logically


def test_names_and_qualifiers():
    assert T.has_equivalent_names_and_types(U.with_nullable())
    assert not T.logically_equivalent_names_and_types(U)
    assert T.matches_arrow_schema(ARROW) and not T[:1].matches_arrow_schema(ARROW)
    with pytest.raises(PlanError, match='"b" of type string, but it is "c"'):
        T.check_equivalent_names_and_types(T.rename({"b": "c"}))


def test_accessors():
    both = T.join(U.with_nullable())
    assert both.field_names() == ["t.a", "t.b", "u.a", "u.b"]
    assert (
        both.fields_indices_with_qualified("u") == [2, 3] != both.fields_indices_with_qualified("t")
    )
    assert [both.nullable(Column(each, "a")) for each in "tu"] == [False, True]
    assert T.data_type_and_nullable("a") == (pa.int8(), False)
    assert both.maybe_index_of_column(Column("v", "a")) is None
    assert T.with_nullable([1]) == T != T.with_nullable([0])


def test_rename_changes_only_names():
    keyed = T.with_functional_dependencies([(["a"], None)])
    swapped = keyed.rename({"a": "b", "b": "a"})
    assert swapped.names == ["b", "a"] and swapped.rename({"a": "b", "b": "a"}) == keyed
    with pytest.raises(FieldNotFoundError):
        T.rename({"c": "d"})
    with pytest.raises(AmbiguousReferenceError):
        T.join(U).rename({"a": "d"})
