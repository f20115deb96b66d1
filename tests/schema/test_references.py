import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfschema import Column, PlanError, TableReference


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("Total", Column(None, "Total")),
        ("orders.total", Column("orders", "total")),
        ("c.s.t.x", Column(TableReference("t", schema="s", catalog="c"), "x")),
        ('"a.b"."say ""hi"""', Column("a.b", 'say "hi"')),
        ('t.""', Column("t", "")),
        ('"1st"', Column(None, "1st")),
    ],
)
def test_spelling(text, column):
    assert Column.parse(text) == column
    assert str(column) == text


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text('aB."  é\n', max_size=4), min_size=2, max_size=4))
def test_references_survive_printing_and_pickling(parts):
    table = TableReference(*parts[1:])
    for reference in (table, Column(table, parts[0])):
        for again in (type(reference).parse(str(reference)), pickle.loads(pickle.dumps(reference))):
            assert again == reference
            assert hash(again) == hash(reference)


@pytest.mark.parametrize("text", ["", ".", "a.", ".a", "a..b", '"a', 'a"b"', '"a"b', "a.b.c.d.e"])
def test_malformed_text_is_rejected(text):
    for kind in (Column, TableReference):
        with pytest.raises(PlanError, match="is not a"):
            kind.parse(text)


def test_a_table_has_at_most_three_parts_and_none_missing():
    with pytest.raises(PlanError):
        TableReference.parse("a.b.c.d")
    with pytest.raises(ValueError, match="needs a schema"):
        TableReference("t", catalog="c")


def test_references_are_immutable():
    column = Column("t", "x")
    with pytest.raises(AttributeError):
        column.name = "y"
    with pytest.raises(AttributeError):
        column.qualifier.table = "u"
