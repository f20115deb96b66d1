"""Small seeded tables with NULLs, ties, NaN and both zeros."""

import random
from datetime import date, datetime
from decimal import Decimal

import pyarrow as pa

POOLS = {
    "k": (pa.int64(), [1, 2, 3, 4, 5]),
    "i": (pa.int32(), [-7, -2, 0, 1, 2, 3, 40]),
    "f": (pa.float64(), [-2.5, -0.0, 0.0, 0.5, 1.0, 3.25, float("nan"), float("inf")]),
    "x": (pa.float64(), [-2.5, 0.0, 0.5, 1.0, 3.25, 100.125]),
    "m": (pa.decimal128(9, 2), [Decimal(v) for v in ("-1.50", "0.00", "0.35", "2.00", "99.99")]),
    "s": (
        pa.string(),
        ["", "a", "A", "ab", "é", "a string of some length", "a string of some size"],
    ),
    "b": (pa.bool_(), [False, True]),
    "d": (
        pa.date32(),
        [date(1969, 12, 31), date(2024, 1, 31), date(2024, 2, 29), date(2025, 6, 1)],
    ),
    "ts": (pa.timestamp("us"), [datetime(1960, 5, 5, 1, 2, 3), datetime(2024, 2, 29, 12, 0, 0, 5)]),
}
_NUMBERS, _TEXTS = pa.list_(pa.int64()), pa.list_(pa.string())
_NESTED = pa.schema(
    {
        "id": pa.int64(),
        "k": pa.int64(),
        "xs": _NUMBERS,
        "ys": pa.large_list(pa.int32()),
        "ws": _TEXTS,
        "xss": pa.list_(_NUMBERS),
        "p": pa.struct({"a": pa.int32(), "b": _TEXTS}),
        "m": pa.map_(pa.string(), pa.int64()),
    }
)


def mixed(rows, seed, names=tuple(POOLS)):
    """A unique `id` in shuffled order, and columns drawn from `POOLS`."""
    rng = random.Random(seed)
    columns = {"id": pa.array(rng.sample(range(rows), rows), pa.int64())}
    for name in names:
        type, pool = POOLS[name]
        columns[name] = pa.array([rng.choice([*pool, None]) for _ in range(rows)], type)
    table = pa.table(columns)
    return pa.Table.from_batches(table.to_batches(max_chunksize=7), table.schema)


def nested(rows, seed):
    """Lists, structs and maps, with NULLs at every level. They start in the middle of buffers."""
    rng = random.Random(seed)

    def maybe(value):
        return None if rng.random() < 0.15 else value

    def some(pool):
        return maybe([maybe(rng.choice(pool)) for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 5]))])

    def row(id):
        return {
            "id": id,
            "k": maybe(rng.randint(-3, 4)),
            "xs": some([1, 2, 3]),
            "ys": some([2, 3, 4]),
            "ws": some(["", "a", "a\0", "b, c", "null", "it's"]),
            "xss": some([some([1, 2]) for _ in range(3)]),
            "p": maybe({"a": maybe(rng.randint(1, 2)), "b": some(["x", "y"])}),
            "m": maybe([(key, maybe(rng.randint(1, 3))) for key in rng.sample("abc", id % 4)]),
        }

    table = pa.Table.from_pylist(list(map(row, range(rows + 3))), _NESTED).slice(3)
    return pa.Table.from_batches(table.to_batches(max_chunksize=7), table.schema)


def standard():
    """The tables that the SQL files under tests/ read."""
    nulls = {"id": pa.array(range(4)), "k": pa.nulls(4, pa.int64()), "s": pa.nulls(4, pa.string())}
    return {
        "t": mixed(60, seed=1),
        "u": mixed(25, seed=2),
        "v": mixed(9, seed=3, names=("k", "x")).rename_columns(["vid", "k", "y"]),
        "nothing": mixed(0, seed=4),
        "nest": nested(40, seed=5),
        "blanks": pa.table(nulls),
    }


def wide_schema(width, prefix="c"):
    names = ["id", *(f"{prefix}{i}" for i in range(1, width))]
    return pa.schema([(name, pa.int64()) for name in names])
