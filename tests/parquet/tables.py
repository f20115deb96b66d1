"""Seeded random tables, and the ways in which three writers store them."""

from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

INTEGERS = [getattr(pa, f"{sign}int{bits}")() for sign in ("", "u") for bits in (8, 16, 32, 64)]
TIMES = [pa.date32(), pa.time64("us"), *map(pa.timestamp, ("ms", "us", "ns"))]
TYPES = [
    *INTEGERS,
    *TIMES,
    *(pa.float32(), pa.float64(), pa.float64(), pa.bool_(), pa.timestamp("us", "Asia/Tokyo")),
    *(pa.decimal128(7, 2), pa.decimal128(15, 0), pa.decimal128(30, 4)),
    *(pa.string(), pa.list_(pa.int32()), pa.struct({"a": pa.int64(), "b": pa.string()})),
]


def random_column(random, type, rows):
    """With runs, few values or many, and with no NULLs, some or nothing else."""
    spread = int(random.choice([1, 3, 100, 2**62]))
    numbers = random.integers(-spread, spread, rows, endpoint=True)
    if random.random() < 0.3:
        numbers = numbers.repeat(11)[:rows]
    missing = random.random(rows) < random.choice([0, 0, 0.02, 0.5, 1])
    if type in INTEGERS:
        return pa.array(numbers.astype(type.to_pandas_dtype()), mask=missing)
    if pa.types.is_floating(type):
        floats = numbers / 7
        if random.random() < 0.3:
            floats[random.random(rows) < 0.1] = random.choice([np.nan, -0.0, np.inf])
        return pa.array(floats.astype(type.to_pandas_dtype()), mask=missing)
    if pa.types.is_temporal(type):
        days = type == pa.date32()
        ticks = (numbers % (50_000 if days else 86_400_000_000)).astype("i4" if days else "i8")
        return pa.array(ticks, mask=missing).view(type)
    return pa.array([_value(each, type) for each in numbers.tolist()], type, mask=missing)


def _value(number, type):
    if pa.types.is_decimal(type):
        digits = abs(number) ** 2 % 10**type.precision
        return Decimal(f"{'-' * (number < 0)}{digits}E-{type.scale}")
    if pa.types.is_list(type):
        return [number % 9] * (number % 3)
    if pa.types.is_struct(type):
        return {"a": number, "b": str(number)}
    return number % 2 == 0 if type == pa.bool_() else f"é{number}" * (1 + number % 7)


def random_table(random, most_rows=3_000):
    rows = int(random.choice([1, 9, 200, most_rows]))
    types = [TYPES[at] for at in random.integers(len(TYPES), size=random.integers(1, 12))]
    columns = [random_column(random, type, rows) for type in types * random.integers(1, 5)]
    fields = [
        pa.field(
            f"c{number}",
            column.type,
            nullable=bool(column.null_count or random.random() < 0.7),
            metadata={"unit": "m"} if random.random() < 0.02 else None,
        )
        for number, column in enumerate(columns)
    ]
    return pa.table(columns, pa.schema(fields))


def by_pyarrow(random, table, path):
    def one_of(*choices):
        return choices[random.integers(len(choices))]

    pq.write_table(
        table,
        path,
        compression=one_of("none", "none", "snappy", "snappy", "zstd", "gzip", "lz4"),
        data_page_version=one_of("1.0", "2.0"),
        use_dictionary=one_of(True, True, False),
        dictionary_pagesize_limit=one_of(None, 64),
        data_page_size=one_of(None, 100),
        write_batch_size=one_of(None, 13),
        row_group_size=one_of(None, max(table.num_rows // 3, 1)),
        write_statistics=one_of(True, True, False),
        write_page_checksum=one_of(False, False, True),
        store_decimal_as_integer=one_of(False, True),
        store_schema=one_of(True, True, False),
    )


def by_polars(random, table, path):
    pl.from_arrow(table).write_parquet(
        path,
        compression=str(random.choice(["uncompressed", "snappy", "zstd", "gzip"])),
        row_group_size=int(random.choice([70, 100_000])),
        data_page_size=int(random.choice([200, 1 << 20])),
    )


def by_duckdb(random, table, path):
    codec = random.choice(["uncompressed", "snappy", "zstd", "gzip"])
    version = random.choice(["V1", "V2"])
    # In V2 it may give these deltas of 33 bits, which pyarrow, the judge here, refuses.
    if {pa.int32(), pa.uint32()} & {*table.schema.types}:
        version = "V1"
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("t", table)
        connection.execute(
            f"COPY t TO '{path}' (FORMAT parquet, COMPRESSION {codec}, ROW_GROUP_SIZE 2048, "
            f"PARQUET_VERSION {version})"
        )


WRITERS = [by_pyarrow, by_pyarrow, by_polars, by_duckdb]


def random_file(seed, path, most_rows=3_000):
    random = np.random.default_rng(seed)
    WRITERS[seed % len(WRITERS)](random, random_table(random, most_rows), path)
    return random
