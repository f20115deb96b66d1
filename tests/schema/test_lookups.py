"""Every lookup gives what a plain scan gives."""

from itertools import product
from random import Random

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfschema import AmbiguousReferenceError, Column, DFSchema, FieldNotFoundError, TableReference
from dfschema.schema import views
from tests.schema.model import (
    NAMES,
    QUALIFIERS,
    check_contents,
    check_lookups,
    numbered,
    qualifies,
    wide,
)

repeatable = settings(derandomize=True, deadline=None, database=None, max_examples=150)
qualifiers = st.sampled_from(QUALIFIERS)
pairs = st.tuples(qualifiers, st.sampled_from(NAMES) | st.text(max_size=20))


def random_pairs(random, count):
    return [(random.choice(QUALIFIERS), random.choice(NAMES)) for _ in range(count)]


def schema_of(*columns):
    parsed = map(Column.parse, columns)
    return DFSchema(numbered((column.qualifier, column.name) for column in parsed))


@pytest.mark.parametrize("width", [0, 1, 8, 9, 100])
def test_lookups_on_both_sides_of_the_scan_threshold(width):
    fields = numbered(random_pairs(Random(width), width))
    schema = DFSchema(fields)
    check_contents(schema, fields)
    check_lookups(schema, fields, product(QUALIFIERS, [*NAMES, "missing"]))


@repeatable
@given(st.lists(pairs, max_size=30), st.lists(pairs, max_size=5), st.sampled_from([0, 9]))
def test_lookups_of_any_names(present, others, padding):
    fields = numbered(present + [(None, f"pad{i}") for i in range(padding)])
    swapped = [(None, name.swapcase()) for _, name in present]
    check_lookups(DFSchema(fields), fields, present + swapped + others)


def apply(step, random, schema, fields):
    """One operation, on a schema and on its model."""
    width = len(fields)
    other = numbered(random_pairs(random, random.choice([0, 1, 3, 12, 70])), first=width)
    match step:
        case "join":
            return schema.join(DFSchema(other)), fields + other
        case "join small ones":
            return views.concat([schema, *(DFSchema([pair]) for pair in other)]), fields + other
        case "join itself":
            return schema.join(schema), fields + fields
        case "merge":
            new = [
                (wanted, field)
                for wanted, field in other
                if not any(f.name == field.name and qualifies(wanted, q) for q, f in fields)
            ]
            return schema.merge(DFSchema(other)), fields + new
        case "slice":
            start, stop = random.randint(-2, width // 2), random.randint(width // 2, width + 2)
            key = slice(start, stop, random.choice([1, 1, 2]))
            return schema[key], fields[key]
        case "select":
            positions = random.choices(range(-width, width), k=min(width, 40))
            return schema.select(positions), [fields[i] for i in positions]
        case "runs":
            runs = [sorted(random.choices(range(width + 1), k=2)) for _ in range(3)]
            return views.select_runs(schema, runs), [f for a, b in runs for f in fields[a:b]]
        case "requalify":
            qualifier = random.choice(QUALIFIERS)
            return schema.replace_qualifier(qualifier), [(qualifier, f) for _, f in fields]
        case "requalify each":
            fields = [(random.choice(QUALIFIERS), f) for _, f in fields]
            return schema.with_field_specific_qualified_schema(q for q, _ in fields), fields
        case "strip":
            return schema.strip_qualifiers(), [(None, f) for _, f in fields]
        case "nullable":
            return views.as_nullable(schema), [(q, f.with_nullable(True)) for q, f in fields]
    raise AssertionError(step)


STEPS = [
    *["join", "join small ones", "join itself", "merge", "slice", "select", "runs"],
    *["requalify", "requalify each", "strip", "nullable"],
]


@repeatable
@given(st.lists(st.sampled_from(STEPS), min_size=2, max_size=8), st.integers(0, 1_000))
def test_lookups_after_any_chain_of_operations(steps, seed):
    random = Random(seed)
    fields = numbered(random_pairs(random, random.choice([3, 9, 80])))
    schema = DFSchema(fields)
    for step in steps:
        schema, fields = apply(step, random, schema, fields)
        check_lookups(schema, fields, random_pairs(random, 2))
    check_contents(schema, fields)
    check_lookups(schema, fields, [(None, name) for name in NAMES])
    assert schema == DFSchema(fields)
    assert hash(schema) == hash(DFSchema(fields))


def test_duplicates_come_in_field_order():
    schema = schema_of("u.x", *"abcdefgh", "t.x", "x", "t.x")
    assert views.identifier_matches(schema, "x", None) == [0, 9, 10, 11]
    assert schema.index_of_column_by_name(None, "x") == 0
    assert schema.index_of_column_by_name("t", "x") == 9


def test_every_name_of_a_wide_schema_is_found():
    schema = wide(20_000, prefix="Sensor_reading_")
    positions = list(range(len(schema)))
    assert schema.resolve_many(schema.names) == positions
    assert schema.resolve_many(map(str.upper, schema.names), case_sensitive=False) == positions
    assert not any(name.upper() in schema for name in schema.names)


@pytest.mark.parametrize("prefix", ["", "abc", "abcdefgh", "名"])
def test_only_ascii_letters_fold(prefix):
    names = [f"{prefix}{chr(code)}" for code in range(256)]
    schema = views.from_columns(names, [pa.int8()] * 256)
    for code, name in enumerate(names):
        without = schema.exclude([name])
        folds = chr(code).isascii() and chr(code).isalpha()
        assert without.has_column_with_unqualified_name(name, case_sensitive=False) == folds


def test_a_bare_name_prefers_the_one_unqualified_field():
    assert schema_of("t.x", "x", "u.x").resolve("x") == 1
    with pytest.raises(AmbiguousReferenceError):
        schema_of("t.x", "x", "x").resolve("x")


def test_the_exact_spelling_wins_only_within_one_relation():
    assert schema_of("t.AB", "t.ab").resolve("ab", case_sensitive=False) == 1
    for schema, name in [(schema_of("t.AB", "t.ab"), "Ab"), (schema_of("t.AB", "u.ab"), "ab")]:
        with pytest.raises(AmbiguousReferenceError):
            schema.resolve(name, case_sensitive=False)


def test_strings_are_literal():
    schema = schema_of("t.x", '"t.x"', "a.t.y", '"a.t".y')
    assert schema.resolve("t.x") == 1
    assert schema.resolve("y", "a.t") == 3
    assert schema.resolve("y", "t") == schema.resolve("y", TableReference.parse("c.a.t")) == 2
    with pytest.raises(FieldNotFoundError):
        schema.resolve("t.x", "t")
