"""Quick local timings of DFSchema's lookups: pytest benchmarks/test_lookups.py"""

import pytest

from benchmarks.asv_suite.lookups import arrow_schema, spread_names
from dfschema import DFSchema

WIDTH = 10_240
ARROW = arrow_schema(WIDTH)
NAMES = spread_names(WIDTH, WIDTH)
POSITIONS = list(range(WIDTH))

every_name = pytest.mark.benchmark(group="look up every name", max_time=0.2)
build = pytest.mark.benchmark(group="build", max_time=0.2)


@pytest.fixture
def schema():
    return DFSchema.from_arrow(ARROW, "t")


@every_name
@pytest.mark.parametrize("qualifier", [None, "t"])
def test_index_of_column_by_name(benchmark, schema, qualifier):
    found = benchmark(lambda: [schema.index_of_column_by_name(qualifier, name) for name in NAMES])
    assert found == POSITIONS


@every_name
@pytest.mark.parametrize("case_sensitive", [True, False])
def test_resolve_many(benchmark, schema, case_sensitive):
    names = NAMES if case_sensitive else [name.upper() for name in NAMES]
    assert benchmark(schema.resolve_many, names, case_sensitive=case_sensitive) == POSITIONS


@every_name
def test_dict_get(benchmark):
    positions = {name: i for i, name in enumerate(ARROW.names)}
    assert benchmark(lambda: [positions.get(name) for name in NAMES]) == POSITIONS


@every_name
def test_pyarrow_get_field_index(benchmark):
    assert benchmark(lambda: [ARROW.get_field_index(name) for name in NAMES]) == POSITIONS


@build
def test_from_arrow_and_first_lookup(benchmark):
    assert benchmark(lambda: DFSchema.from_arrow(ARROW, "t").resolve("c7")) == 7


@build
def test_dict_of_names(benchmark):
    assert benchmark(lambda: {name: i for i, name in enumerate(ARROW.names)}["c7"]) == 7
