"""Damages files at random: python -m tests.parquet.mutation FIRST COUNT runs that many seeds.

Each seed is one file and `MUTATIONS_A_FILE` damaged copies of it.
"""

import sys
import tempfile
import warnings
from pathlib import Path

import pyarrow as pa

from dfschema import SessionContext, SourceError
from tests.parquet.tables import random_file

MUTATIONS_A_FILE = 50
MOST_BYTES = 256 << 20
LARGE_NUMBERS = [b"\xff" * 9 + b"\x01", b"\xfe\xff\xff\xff\x0f", b"\xff\xff\xff\x7f", b"\0" * 4]
QUERIES = [
    "FROM t",
    "FROM t",
    "FROM t LIMIT 3 OFFSET 2",
    "FROM t ORDER BY (#1 IS NULL) DESC LIMIT 3",
    "SELECT count(COLUMNS(*)) FROM t",
]


def mutated(random, data):
    """Half of the damage is to the footer, and half to the pages."""
    footer = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    low, high = (footer, len(data) - 4) if random.random() < 0.5 else (4, footer)
    damaged = bytearray(data)
    for at in random.integers(low, high, size=random.integers(1, 4)).tolist():
        match random.integers(5):
            case 0 | 1:
                damaged[at] ^= 1 << int(random.integers(8))
            case 2:
                damaged[at] = int(random.integers(256))
            case 3:
                number = LARGE_NUMBERS[random.integers(len(LARGE_NUMBERS))]
                damaged[at : at + len(number)] = number
            case _:
                source = int(random.integers(low, high))
                damaged[at : at + 8] = data[source : source + 8]
    return damaged[: len(data)]


def check_seed(seed, folder):
    """How many of the copies were refused. The others gave valid arrays."""
    path, refused = Path(folder, "damaged.parquet"), 0
    random = random_file(seed, path, most_rows=60)
    data = path.read_bytes()
    for number in range(MUTATIONS_A_FILE):
        path.write_bytes(mutated(random, data))
        ctx = SessionContext(target_partitions=1)
        try:
            with warnings.catch_warnings(action="ignore"):
                ctx.register("t", path)
                table = ctx.sql(QUERIES[number % len(QUERIES)]).to_arrow()
        except SourceError as error:
            assert path.name in str(error), (seed, number)
            refused += 1
        else:
            table.validate()
            assert table.get_total_buffer_size() < MOST_BYTES, (seed, number)
    return refused


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    with tempfile.TemporaryDirectory() as scratch:
        total = sum(check_seed(each, scratch) for each in range(first, first + count))
    peak = pa.default_memory_pool().max_memory() >> 20
    print(f"{count * MUTATIONS_A_FILE:,} files, {total:,} refused, at most {peak:,} MiB in use")
