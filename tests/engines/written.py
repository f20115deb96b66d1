"""Runs the fuzzer's queries in an engine, as `to_sql` writes them, beside DuckDB.

python -m tests.engines.written DIALECT [FIRST_SEED LAST_SEED]
"""

import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pyarrow.compute as pc

from dfschema import UnsupportedError
from tests.fuzz import data
from tests.fuzz.judge import Database
from tests.fuzz.queries import random_query
from tests.fuzz.scope import Dice
from tests.support import engines, oracle
from tests.support.servers import EngineError

# Each engine has its own idea of these.
_OWN_ERRORS = re.compile(r"(?i)by.zero|out of range|overflow")
# Spark refuses many correlated subqueries, among them any that reads a query two levels up.
_SPARK_LIMITS = re.compile(
    r"\[UNSUPPORTED_(SUBQUERY|EXPR_FOR)|\[UNRESOLVED_COLUMN.* `\w+`\.`\w+` cannot"
)


def _without_nan(table):
    values = pc.if_else(pc.is_finite(table["f"]), table["f"], None)
    return table.set_column(table.column_names.index("f"), "f", values)


def outcomes(dialect, seeds):
    """For each query, "agreed", "refused" or what went wrong."""
    tables = data.tables(0)
    if dialect in ("sqlite", "mysql"):
        tables = {name: _without_nan(table) for name, table in tables.items()}
    ctx = oracle.context(tables)
    with tempfile.TemporaryDirectory() as folder, engines.loaded(dialect, tables) as run:
        duckdb = Database(tables, Path(folder, "stored.parquet"))
        for seed in seeds:
            query = random_query(Dice(seed))
            try:
                written = ctx.sql(query.sql).to_sql(dialect, optimized=seed % 4 == 0)
            except UnsupportedError:
                yield "refused"
                continue
            if (expected := duckdb.ask_duckdb(query.sql, optimized=False)) is None:
                continue
            expected = engines.with_floats(expected)
            try:
                found = run(written, expected.schema)
                oracle.assert_same_rows(found, expected, ordered=query.ordered)
                yield "agreed"
            except (EngineError, AssertionError, TypeError, ValueError) as error:
                if not (_OWN_ERRORS.search(str(error)) or _SPARK_LIMITS.search(str(error))):
                    cause = " ".join(str(error).split())[:200]
                    yield f"seed {seed}: {cause}\n  {query.sql}\n  {' '.join(written.split())}"


if __name__ == "__main__":
    counts = Counter(outcomes(sys.argv[1], range(*map(int, sys.argv[2:] or [1000]))))
    print(*sorted(counts.keys() - {"agreed", "refused"}, key=len), sep="\n")
    print(counts["agreed"], "agreed,", counts["refused"], "refused, of", counts.total())
