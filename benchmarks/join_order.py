"""The rows that our joins give over those that DuckDB's do, and the time to plan large graphs.

The tables are a snowflake after the Join Order Benchmark: films, with facts about them whose keys
are skewed, and dimensions that the queries filter by text. With a folder of TPC-DS queries as its
argument, it counts their rows too.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks import tpc_data
from benchmarks.report import print_table
from benchmarks.tpch import read_queries
from dfschema import SessionContext

DIMENSIONS = {"kind": 7, "info": 110, "role": 12, "link": 18, "firm_type": 4, "cast_type": 4}
DIMENSIONS |= {"keyword": 8_000, "firm": 12_000, "person": 120_000, "part": 90_000}
FILMS = 100_000
FACTS = {
    "cast_in": (700_000, ["film", "person", "part", "role"]),
    "film_info": (400_000, ["film", "info"]),
    "rating": (60_000, ["film", "info"]),
    "tag": (180_000, ["film", "keyword"]),
    "made_by": (110_000, ["film", "firm", "firm_type"]),
    "sequel": (3_000, ["film", "link"]),
    "complete": (8_000, ["film", "cast_type"]),
    "other_title": (15_000, ["film"]),
    "other_name": (30_000, ["person"]),
    "person_info": (100_000, ["person", "info"]),
}
WORDS = [f"{a}{b}{c}" for a in "bdgklmprst" for b in "aeiou" for c in "lnrst"]


def _skewed(rng, count, rows, power):
    weights = 1 / np.arange(1, count + 1) ** power
    return rng.choice(count, rows, p=weights / weights.sum())


def write_tables(folder):
    rng, sizes = np.random.default_rng(0), {**DIMENSIONS, "film": FILMS}
    places = {name: rng.permutation(count) for name, count in sizes.items()}
    shapes = {name: (count, ["kind"] * (name == "film")) for name, count in sizes.items()} | FACTS
    for name, (rows, keys) in shapes.items():
        first, second = (np.array(WORDS)[_skewed(rng, len(WORDS), rows, 1)] for _ in range(2))
        texts = (
            np.array(WORDS[:rows]) if rows < 200 else np.char.add(np.char.add(first, " "), second)
        )
        table = {"id": np.arange(rows), "text": texts, "year": 2020 - _skewed(rng, 100, rows, 0.7)}
        for key in keys:
            power = 0.45 if key in ("film", "person") else 1
            table[f"{key}_id"] = places[key][_skewed(rng, sizes[key], rows, power)]
        parquet.write_table(pa.table(table), folder / f"{name}.parquet")
    return shapes


def _filter(rng, alias, rows):
    if rows < 200:
        return f"{alias}.text IN {(*rng.sample(WORDS[:rows], rng.choice([1, 1, 2])), '')}"
    word, other = rng.choice(WORDS[:60]), rng.choice(WORDS[:20])
    tests = f"LIKE '%{word}%'", f"= '{word} {other}'", f"LIKE '{word[:1]}%'", f"NOT LIKE '%{word}'"
    return rng.choice([*(f"{alias}.text {each}" for each in tests), f"{alias}.year > 2005"])


def query(seed, shapes):
    rng = random.Random(seed)
    wanted, tables, terms = rng.randint(4, 17), {"film": "film"}, []
    for name in rng.sample(list(FACTS), len(FACTS)):
        first, *keys = FACTS[name][1]
        if len(tables) < wanted and first in tables:
            tables[name] = name
            terms.append(f"{name}.{first}_id = {first}.id")
            for key in keys[: max(wanted - len(tables), 0)]:
                tables[alias := key if key not in tables else f"{key}_{name}"] = key
                terms.append(f"{name}.{key}_id = {alias}.id")
    for alias, name in tables.items():
        if rng.random() < (0.4 if name in FACTS else 0.8):
            terms.append(_filter(rng, alias, shapes[name][0]))
    listed = ", ".join(
        f"{name} AS {alias}" for alias, name in rng.sample(list(tables.items()), len(tables))
    )
    return f"SELECT min(film.text) FROM {listed} WHERE {' AND '.join(terms)}"


def _joined_in_duckdb(node):
    kind = node.get("operator_type") or node.get("type") or ""
    own = node.get("operator_cardinality") or node.get("intermediate_rows") or 0
    children = [*node.get("children", ()), *node.get("operator", ())]
    return own * ("JOIN" in kind or "PRODUCT" in kind) + sum(map(_joined_in_duckdb, children))


def rows_out_of_joins(files, queries):
    ctx, rival = SessionContext(), duckdb.connect()
    for table, path in files.items():
        ctx.register(table, path)
        rival.execute(f"CREATE VIEW {table} AS FROM '{path}'")
    ratios = []
    for sql in queries:
        operators = ctx.sql(sql).analyze().operators
        ours = sum(each.rows for each in operators if "Join" in type(each.operator).__name__)
        profile = rival.execute(f"EXPLAIN (ANALYZE, FORMAT json) {sql}").fetchone()[1]
        ratios.append((ours + 100) / (_joined_in_duckdb(json.loads(profile)) + 100))
    figures = (
        f"{statistics.geometric_mean(ratios):.2f}x",
        f"{max(ratios):.1f}x",
        str(sum(e > 10 for e in ratios)),
    )
    print_table(("queries", "geometric mean", "worst", "over 10x"), [(str(len(ratios)), *figures)])


def large_graphs():
    shapes = {
        "chain of 500": [(each, each + 1) for each in range(499)],
        "star of 200": [(0, each) for each in range(1, 200)],
        "clique of 60": [(a, b) for a in range(60) for b in range(a)],
    }
    rows = []
    for title, pairs in shapes.items():
        ctx, count = SessionContext(), max(map(max, pairs)) + 1
        for each in range(count):
            ctx.register(f"t{each}", {"k": np.arange(10 + each), "v": np.arange(10 + each)})
        listed = ", ".join(f"t{each}" for each in random.Random(0).sample(range(count), count))
        terms = " AND ".join(f"t{a}.k = t{b}.k" for a, b in pairs)
        began = time.process_time()
        ctx.sql(f"SELECT t0.v FROM {listed} WHERE {terms} AND t0.k = 1").physical_plan()
        rows.append((title, f"{time.process_time() - began:.2f} s"))
    print_table(("graph", "planning"), rows)


if __name__ == "__main__":
    large_graphs()
    with tempfile.TemporaryDirectory() as name:
        shapes = write_tables(Path(name))
        files = {table: Path(name, f"{table}.parquet") for table in shapes}
        rows_out_of_joins(files, [query(seed, shapes) for seed in range(60)])
    for folder in sys.argv[1:]:
        rows_out_of_joins(tpc_data.tables("tpcds", 0.1), read_queries(Path(folder)).values())
