"""When the index is built, who shares it, and what stays lazy."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pyarrow as pa
import pytest

from dfschema import DFSchema
from dfschema._index import LINEAR_NAME_SCAN_MAX, index_bytes, slice_count
from dfschema.schema import views
from tests.schema.model import wide


def recording(width):
    """A lazy schema, and the positions whose fields it has fetched."""
    fetched = []

    def fetch(position):
        fetched.append(position)
        return pa.field(f"c{position}", pa.int64(), nullable=False)

    return views.from_names([f"c{i}" for i in range(width)], fetch, None), fetched


@pytest.mark.parametrize("width", [8, 9, 100])
def test_the_first_lookup_above_the_threshold_builds_the_index(width):
    schema = wide(width)
    for use in (repr, hash, list, pickle.dumps, DFSchema.to_arrow, DFSchema.check_names):
        use(schema)
    assert not schema.is_indexed
    assert schema.resolve("c3") == 3
    assert schema.is_indexed == (width > LINEAR_NAME_SCAN_MAX)


@pytest.mark.parametrize(
    "derive",
    [
        DFSchema.clone,
        copy.copy,
        DFSchema.strip_qualifiers,
        views.as_nullable,
        lambda schema: schema.replace_qualifier("u"),
        lambda schema: schema.with_field_specific_qualified_schema("tu"[i % 2] for i in range(100)),
        lambda schema: schema[10:60],
        lambda schema: schema.join(wide(3)),
    ],
)
def test_derived_schemas_share_an_index_built_later(derive):
    schema = wide(100)
    derived = derive(schema)
    assert not derived.is_indexed
    assert "c50" in derived
    assert schema.is_indexed


def test_merge_starts_afresh_and_its_operands_keep_their_indexes():
    left, right = wide(20), wide(30)
    assert "c1" in left and "c1" in right
    for merged in (left.merge(right), left.merge(DFSchema.empty())):
        assert (merged.is_indexed, slice_count(merged)) == (False, 1)
    assert left.is_indexed and right.is_indexed


def test_equality_hash_repr_and_pickle_ignore_the_index_and_the_slicing():
    plain = wide(100)
    pieced = wide(100)[:40].join(wide(200)[40:100])
    assert "c70" in pieced
    assert pieced == plain
    for view in (hash, repr, pickle.dumps):
        assert view(pieced) == view(plain)
    restored = pickle.loads(pickle.dumps(pieced))
    assert restored == plain
    assert not restored.is_indexed


@pytest.mark.parametrize("width", [9, 16, 17, 1_025, 10_240])
def test_the_index_takes_at_most_24_bytes_a_field(width):
    schema = wide(width)
    assert "c0" in schema
    assert 0 < index_bytes(schema) <= 24 * width


def test_threads_may_race_to_the_first_lookup():
    arrow, threads = wide(2_000).to_arrow(), 8
    schemas = [DFSchema.from_arrow(arrow) for _ in range(20)]
    start = Barrier(threads, timeout=60)

    def look_up(schema):
        start.wait()
        return schema.resolve_many(arrow.names[::-1]), schema.field(7).name

    with ThreadPoolExecutor(threads) as pool:
        for schema in schemas:
            for answer in pool.map(look_up, [schema] * threads):
                assert answer == (list(range(1_999, -1, -1)), "c7")


def test_fields_are_fetched_once_and_only_when_read():
    schema, fetched = recording(1_000)
    scattered = views.as_nullable(schema).select(range(0, 1_000, 7)).merge(schema[:5])
    assert scattered.resolve("c70") == 10
    assert hash(scattered) == hash(scattered.clone())
    assert views.same_types(schema, views.concat([schema[:300], schema[300:]]))
    assert fetched == []
    assert scattered.field(10).nullable and not schema.field(70).nullable
    assert views.type_at(scattered, 10) is views.type_at(schema, 70)
    assert fetched == [70]


def test_a_whole_block_converts_to_arrow_once():
    arrow = wide(20).to_arrow()
    assert DFSchema.from_arrow(arrow, "t").replace_qualifier("u").to_arrow() is arrow
    lazy, _ = recording(20)
    assert lazy.to_arrow() is lazy.clone().to_arrow()


def test_excluding_scattered_columns_keeps_the_wide_block():
    schema, _ = recording(100_000)
    rest = schema.exclude(f"c{i}" for i in range(500, 100_000, 1_000))
    assert rest.resolve("c99999") == 99_899
    assert index_bytes(rest) == index_bytes(schema)


def test_stacked_projections_stay_in_few_slices_and_keep_the_wide_block():
    table = schema = wide(5_000)
    for layer in range(200):
        computed = views.from_columns([f"x{layer}"], [pa.int8()])
        schema = schema.join(computed).replace_qualifier(f"layer{layer}")
        assert slice_count(schema) <= 16
    assert schema.resolve_many(["c9", "x0", "x199"], "layer199") == [9, 5_000, 5_199]
    assert table.is_indexed


def test_reading_a_field_does_not_recurse_through_compactions():
    schema = wide(20)
    for _ in range(20_000):
        schema = schema.merge(schema[:0])
    assert schema.field(3) == pa.field("c3", pa.int64())


def test_importing_dfschema_loads_no_planner():
    code = "import sys; from dfschema import DFSchema; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "dfschema.schema" in loaded
    assert not {"sqlglot", "dask", "distributed", "pandas", "pyarrow.compute"} & set(loaded)
