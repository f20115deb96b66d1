"""The vector kernels, with each instruction set that this machine has, against DuckDB or Python."""

import math

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute
import pyarrow.parquet as pq
import pytest

from dfschema import ExecutionError, SessionContext
from dfschema.kernels._columns import INSTRUCTION_SETS, Columns, use_instruction_set
from dfschema.kernels._reduce import Combiner
from dfschema.kernels.buckets import Frames, Groups

LENGTHS = [1, 15, 17, 63, 64, 65, 129, 511, 513, 1_023, 1_025, 2_100]
INTEGERS = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32"]
TYPES = [*INTEGERS, "float32", "float64"]


@pytest.fixture(autouse=True)
def restored():
    yield
    use_instruction_set(INSTRUCTION_SETS[-1])


def on_each(compute):
    """What every instruction set gives, bit for bit."""
    found = []
    for name in INSTRUCTION_SETS:
        use_instruction_set(name)
        found.append(compute())
    assert len(set(map(repr, found))) == 1
    return found[0]


def column(rng, dtype, length, is_extreme=False):
    """A slice, so that its bitmap starts within a byte."""
    size = length + (skipped := int(rng.choice([0, 3, 8, 67])))
    if dtype.startswith("float"):
        values = rng.normal(5, 2, size).astype(dtype)
        if is_extreme:
            values[rng.random(size) < 0.1] = rng.choice([np.nan, np.inf, -0.0, 0.0])
    else:
        limits = np.iinfo(dtype)
        ends = (limits.min, limits.max) if is_extreme else (max(limits.min, -5), 9)
        values = rng.integers(*ends, size, dtype, endpoint=True)
    return pa.array(values, mask=rng.random(size) < rng.choice([0, 0.02, 0.6, 1]))[skipped:]


def columns_of(arrays):
    return Columns.of_record(pa.record_batch(arrays, [""] * len(arrays)))


def buckets_of(rng, length, width):
    """Some buckets of a block, and the cells of each."""
    match rng.integers(5):
        case 0:
            cells = [list(range(row, length * width, length)) for row in range(length)]
            return Groups.by_row(length, width), cells
        case 1:
            numbers = rng.integers(0, 3, length, np.int32)
            buckets, own = Groups(numbers, 3), [np.flatnonzero(numbers == n) for n in range(3)]
        case 2:
            stops = np.minimum(np.arange(length) + 1, length)[:200]
            starts = np.maximum(stops - rng.choice([1, 7, 70]), 0)
            order = rng.permutation(len(stops)) if rng.random() < 0.3 else slice(None)
            buckets = Frames(starts[order], stops[order], length)
            own = list(map(np.arange, starts[order], stops[order]))
        case _:
            bounds = np.sort([0, *rng.integers(0, length + 1, rng.choice([0, 2, 40])), length])
            buckets, own = Groups.of_runs(bounds), list(map(np.arange, bounds[:-1], bounds[1:]))
    cells = [(rows + length * at).tolist() for at in range(width) for rows in own]
    return buckets.for_each_column(width), cells


@pytest.mark.parametrize("seed", range(120))
def test_reductions(seed):
    rng = np.random.default_rng(seed)
    dtype, length, width = TYPES[seed % len(TYPES)], rng.choice(LENGTHS), rng.integers(1, 4)
    arrays = [column(rng, dtype, length, dtype in INTEGERS) for _ in range(width)]
    values = pa.concat_arrays(arrays).to_pylist()
    mask = rng.random(len(values)) < 0.7 if seed % 4 == 0 else None
    buckets, cells = buckets_of(rng, length, width)
    cells = [[c for c in e if values[c] is not None and (mask is None or mask[c])] for e in cells]
    members = [[values[cell] for cell in each] for each in cells]

    def reduced(how):
        states = on_each(
            lambda: [e.tolist() for e in buckets.reduce(how, [columns_of(arrays)], mask)]
        )
        assert states[1] == list(map(len, members))
        return states[0]

    if dtype in INTEGERS:
        totals = [(high << 64) + low % 2**64 for low, high in reduced(Combiner.INTEGER_SUM)]
        assert totals == list(map(sum, members))
    else:
        totals = np.array(reduced(Combiner.FLOAT_SUM)).view(np.float64).ravel()
        assert totals == pytest.approx(list(map(math.fsum, members)), rel=1e-13)
    for how, best in (Combiner.LEAST, min), (Combiner.GREATEST, max):
        for (_, cell), own in zip(reduced(how), cells, strict=True):
            assert not own or cell == best(own, key=values.__getitem__)
    moments = np.array(reduced(Combiner.SAMPLE_MOMENTS)).view(np.float64)
    for (count, _, _, squares, *_), own in zip(moments[:50], members, strict=False):
        assert not own or squares / count == pytest.approx(np.var(np.array(own, float)), rel=1e-9)


EXPRESSIONS = [
    "abs(# - 5) * 2 + 1",
    "# + k - # * #",
    "-#",
    "# / k",
    "sqrt(abs(#)) + # ** 2",
    "# < k OR (# = 3 AND k IS NULL)",
    "NOT (# >= k) AND # <> 1",
    "CASE WHEN # > k THEN # WHEN # <= 2 THEN k END",
    "CASE WHEN # BETWEEN -5 AND 5 THEN # * 9 ELSE 0 END",
    "coalesce(nullif(#, k), k, 7)",
    "(# > 1)::INT + #::DOUBLE",
]


def as_texts(table):
    return [[repr(value) for value in each.to_pylist()] for each in table.columns]


@pytest.mark.parametrize("seed", range(2 * len(TYPES) * 3))
def test_programs(seed):
    rng = np.random.default_rng(seed)
    dtype, length = TYPES[seed % len(TYPES)], rng.choice(LENGTHS)
    table = pa.table({name: column(rng, dtype, length, seed % 2) for name in ("k", "a", "b", "c")})
    ctx, oracle = SessionContext(), duckdb.connect()
    ctx.register("t", table)
    oracle.register("t", table)
    for expression in rng.choice(EXPRESSIONS, 5, replace=False):
        if dtype.startswith("u") and expression == "-#":
            continue
        items = [expression.replace("#", name) for name in "abc"]
        template = ctx.sql(f"SELECT {expression.replace('#', 'COLUMNS(* EXCLUDE k)')} FROM t")
        plain = ctx.sql(f"SELECT {', '.join(items)} FROM t")
        try:
            expected = oracle.sql(f"SELECT {', '.join(items)} FROM t").to_arrow_table()
        except duckdb.OutOfRangeException:
            with pytest.raises(ExecutionError):
                template.to_arrow()
            continue
        found = on_each(lambda q=template: as_texts(q.to_arrow()))
        assert found == as_texts(plain.to_arrow())
        numbers = [each.cast(pa.float64(), safe=False).to_numpy() for each in template.to_arrow()]
        wanted = [each.cast(pa.float64(), safe=False).to_numpy() for each in expected]
        np.testing.assert_allclose(numbers, wanted, rtol=1e-6)
        assert [e.null_count for e in template.to_arrow()] == [e.null_count for e in expected]


@pytest.mark.parametrize("seed", range(40))
def test_takes_of_every_width_and_of_text(seed):
    rng = np.random.default_rng(seed)
    length = rng.choice(LENGTHS)
    arrays = [column(rng, dtype, length) for dtype in TYPES]
    words = pa.array(["", "a", "sixteen bytes ..", "é" * 20, None])
    arrays += [words.take(rng.integers(0, 5, length + 3))[3:], pa.compute.greater(arrays[0], 2)]
    kept = np.flatnonzero(rng.random(length) < rng.choice([0.01, 0.5, 1]))
    drawn = pa.array(rng.integers(0, length, length), mask=rng.random(length) < seed % 2 / 9)
    record = pa.record_batch(arrays, list(map(str, range(len(arrays)))))
    for rows in pa.array(kept), drawn:
        taken = on_each(
            lambda r=rows: columns_of(arrays).take(r).to_record(record.schema).to_pydict()
        )
        assert taken == record.take(rows).to_pydict()


@pytest.mark.parametrize("dtype", ["float64", "float32", "int16", "uint8", "int64"])
@pytest.mark.parametrize("shape", [(1, 1), (7, 3), (65, 33), (130, 1_030)])
def test_matrices_with_any_strides(dtype, shape):
    values = np.random.default_rng(0).integers(0, 99, shape).astype(dtype)
    for matrix in values, np.asfortranarray(values), values[::-2, ::2], values[:, ::-1]:
        ctx = SessionContext()
        ctx.register("t", matrix)
        copy = ctx.sql("FROM t").to_numpy()
        assert np.array_equal(copy, matrix)
        assert not np.shares_memory(copy, matrix)
        assert np.array_equal(ctx.sql("SELECT COLUMNS(*) + 1 FROM t").to_numpy(), matrix + 1)
        assert np.array_equal(ctx.sql("SELECT sum(COLUMNS(*)) FROM t").to_numpy()[0], matrix.sum(0))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(63, 9), (64, 70), (1_041, 131), (2_100, 600)])
def test_both_orders_of_a_matrix_give_the_same_bits(dtype, shape):
    values = np.random.default_rng(0).normal(0, 1e3, shape).astype(dtype)
    values[1::2, 3], values[5, 4] = -values[: shape[0] // 2 * 2 : 2, 3], np.inf
    calls = [f"{name}(COLUMNS(*))" for name in ("sum", "avg", "min", "count")]
    calls += ["COLUMNS(*) - avg(COLUMNS(*)) OVER ()", "list_sum([*COLUMNS(*)])"]
    calls += ["sum(COLUMNS('[13579]$'))", "sum(COLUMNS(*)) OVER (ROWS 2 PRECEDING)"]
    found = []
    for matrix in values, np.asfortranarray(values):
        ctx = SessionContext(target_partitions=1)
        ctx.register("t", matrix)
        found.append([ctx.sql(f"SELECT {each} FROM t").to_numpy().tobytes() for each in calls])
    assert found[0] == found[1]
    assert np.allclose(np.frombuffer(found[0][0]), values.sum(0, np.float64), atol=1e-6)


def test_a_total_does_not_depend_on_the_strip():
    values = np.random.default_rng(0).normal(1e6, 1, (3_000, 700))
    ctx = SessionContext()
    ctx.register("t", values)
    for function in "sum", "stddev":
        together = ctx.sql(f"SELECT {function}(COLUMNS(*)) FROM t").to_numpy()
        assert together[0, 699] == ctx.sql(f"SELECT {function}(column699) FROM t").to_numpy().item()
    sql = "SELECT list_sum([*COLUMNS(*)]) FROM (FROM t LIMIT {})"
    assert ctx.sql(sql.format(2)).to_numpy()[1] == ctx.sql(sql.format(3_000)).to_numpy()[1]


def test_equal_values_have_no_spread():
    ctx = SessionContext()
    ctx.register("t", np.full((5_000, 2), 0.1))
    assert ctx.sql("SELECT var_pop(COLUMNS(*)) FROM t").to_numpy().tolist() == [[0, 0]]


@pytest.mark.parametrize("nan_as_null", [None, False, True])
def test_nan_as_null(nan_as_null):
    pandas = pytest.importorskip("pandas")
    matrix = np.array([[1, np.nan], [2, 3]])
    for given in matrix, {"a": matrix[:, 0], "b": matrix[:, 1]}, pandas.DataFrame(matrix):
        ctx = SessionContext()
        ctx.register("t", given, nan_as_null=nan_as_null)
        is_null = isinstance(given, pandas.DataFrame) if nan_as_null is None else nan_as_null
        assert ctx.sql("SELECT count(COLUMNS(*)) FROM t").to_numpy().tolist() == [[2, 2 - is_null]]


def test_a_shared_column_is_not_taken_for_a_slot():
    ctx = SessionContext()
    ctx.register("t", {"k": [2], "a": [6], "b": [8]})
    assert ctx.sql("SELECT COLUMNS('a|b') / k FROM t").to_numpy().tolist() == [[3, 4]]


@pytest.mark.parametrize("values", [3, 40, 5_000])
@pytest.mark.parametrize("is_file", [False, True])
def test_strings_as_blocks(values, is_file, tmp_path):
    rng = np.random.default_rng(values)
    words = pa.array([None, "", *(f"{'é' * (i % 11)}{i}" for i in range(values))])
    texts = {f"s{i}": words.take(rng.integers(0, len(words), 3_000)) for i in range(70)}
    table = pa.table({"id": np.arange(3_000), "g": rng.integers(0, 3, 3_000), **texts})
    pq.write_table(table, path := tmp_path / "t.parquet", row_group_size=1_100)
    ctx, oracle = SessionContext(), duckdb.connect()
    ctx.register("t", path if is_file else table)
    oracle.register("t", table)
    for sql in (
        "SELECT count(DISTINCT COLUMNS('^s')), max(COLUMNS('^s')) FROM t",
        "SELECT g, count(DISTINCT COLUMNS('^s')), count(s1) FROM t GROUP BY g ORDER BY 1",
        "SELECT COLUMNS('^s') = '0', upper(COLUMNS('^s')) FROM t WHERE id % 9 = 0 ORDER BY id",
        "FROM t WHERE g = 1 ORDER BY s3, id LIMIT 200",
    ):
        assert as_texts(ctx.sql(sql).to_arrow()) == as_texts(oracle.sql(sql).to_arrow_table())


@pytest.mark.parametrize(
    "values", [[1e308, -1e308] * 32, [1e16, -1e16, 1, 1] * 20, [1e16, -1e16, 1] * 48]
)
def test_neighbours_that_cancel_are_added_in_their_order(values):
    ctx = SessionContext()
    ctx.register("t", {"a": np.array(values)})
    assert ctx.sql("SELECT sum(a) FROM t").to_numpy().item() == np.cumsum(values)[-1]
