"""Writes other people's queries back in their own dialect, and runs both texts in the engine.

    python -m tests.engines.round_trip FILE [DIALECT …]

FILE has a project on each line: its dialect, its DDL and its statements.
"""

import datetime as dt
import gzip
import json
import random
import re
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import pyarrow as pa

from dfschema import DFSchemaError, SessionContext, types
from tests.engines.compare import plain, same
from tests.support.servers import EngineError, started

ROWS = 14
_CREATION = re.compile(r"(?i)^CREATE\s+(?:TABLE|VIEW)\s+\S+\s+AS\b")
_SCHEMA = re.compile(r"(?i)CREATE\s+(?:TABLE|VIEW)\s+(?:IF NOT EXISTS\s+)?(\w+)\.")
_EMPTYING = {
    "postgres": [
        "DROP SCHEMA public CASCADE",
        "CREATE SCHEMA public",
        "SET session_replication_role = replica",
        "SET statement_timeout = 500",
    ],
    "mysql": [
        "DROP DATABASE test",
        "CREATE DATABASE test",
        "USE test",
        "SET foreign_key_checks = 0",
    ],
}


def _value(type, texts, rng, row):
    if types.is_boolean(type):
        return rng.choice(["TRUE", "FALSE"])
    if types.is_numeric(type):
        return str(rng.choice([row, row, rng.randint(0, 9), 2021]))
    if pa.types.is_time(type):
        return f"'0{row % 10}:30:00'"
    if types.is_temporal(type):
        day = dt.date.today() - dt.timedelta(rng.choice([1, 3, 9, 20, 45, 100, 400]))
        return f"'{day}'" if types.is_date(type) else f"'{day} 1{row % 10}:15:00'"
    return rng.choice([*texts, *(f"'{each}'" for each in range(4))])


def _filled(engine, ctx, name, texts):
    """A row that the engine refuses is left out."""
    rng, fields = random.Random(name), ctx.scan(name).schema.to_arrow()
    for row in range(ROWS):
        values = (
            "NULL" if each.nullable and rng.random() < 0.1 else _value(each.type, texts, rng, row)
            for each in fields
        )
        with suppress(EngineError):
            engine.rows(f"INSERT INTO {name} VALUES ({', '.join(values)})")


def _session(dialect, ddl):
    ctx = SessionContext(dialect=dialect)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "dump.sql")).write_text(ddl)
        ctx.load_schema(path)
    return ctx


def outcome(engine, ctx, sql, expected):
    try:
        written = ctx.sql(sql).to_sql(ctx.config.dialect)
    except DFSchemaError as error:
        return f"refused: {error}"
    rows, names = expected
    try:
        found = engine.rows(written)
    except EngineError as error:
        return f"rejected: {error}"
    if engine.names != names:
        return f"renamed: {engine.names} for {names}"
    ours, theirs = (sorted(map(plain, each), key=str) for each in (found, rows))
    if same(ours, theirs, 1e-9):
        return "same"
    # Rows may tie at a limit, or be listed in any order, and the clock moves.
    is_open = re.search(r"(?i)limit|row_number|_agg|group_concat|now|current_time", sql)
    return "open" if is_open and len(ours) == len(theirs) else f"wrong: {ours[:3]} for {theirs[:3]}"


def outcomes(engine, project):
    """Each statement that the engine takes is tried as it is, and with a policy on its tables."""
    dialect, statements = project["dialect"], [each["sql"] for each in project["statements"]]
    whole = ";\n".join([project["ddl"], *filter(_CREATION.match, statements)])
    schemas = [f"CREATE SCHEMA {each}" for each in set(_SCHEMA.findall(whole))]
    for each in [*_EMPTYING.get(dialect, ()), *schemas, *re.split(r";\s*(?:\n|$)", project["ddl"])]:
        with suppress(EngineError):
            engine.rows(each)
    texts = sorted(set(re.findall(r"'[\w ]{1,12}'", " ".join(statements).replace("%", ""))))[:30]
    stored = _session(dialect, project["ddl"])
    for name in stored.tables():
        _filled(engine, stored, name, texts)
    queries, ctx = [], _session(dialect, whole)
    for sql in statements:
        with suppress(EngineError):
            rows = engine.rows(query := _CREATION.sub("", sql))
            yield query, outcome(engine, ctx, query, (rows, engine.names))
            queries.append(query)
            if query != sql:
                engine.rows(sql)
    yield from _with_policies(engine, stored, queries)
    for name in stored.tables() if dialect == "sqlite" else ():
        engine.rows(f"DROP TABLE {name}")


def _with_policies(engine, ctx, queries):
    tests = {}
    for name in ctx.tables():
        fields = ctx.scan(name).schema.to_arrow()
        if column := next((each.name for each in fields if types.is_integer(each.type)), None):
            tests[name] = f"coalesce({name.rpartition('.')[2]}.{column}, 0) % 3 <> 1"
            ctx.add_policy(name, rows=tests[name])
    engine.rows("BEGIN")
    for name, test in tests.items():
        engine.rows(f"DELETE FROM {name} WHERE NOT ({test})")
    expected = {}
    for sql in queries:
        engine.rows("SAVEPOINT asked")
        with suppress(EngineError, DFSchemaError):
            ctx.sql(sql)
            expected[sql] = engine.rows(sql), engine.names
        engine.rows("ROLLBACK TO asked")
    engine.rows("ROLLBACK")
    yield from ((sql, outcome(engine, ctx, sql, each)) for sql, each in expected.items())


def main(path, *dialects):
    with gzip.open(path, "rt") as lines:
        projects = list(map(json.loads, lines))
    for dialect in dialects or ("postgres", "mysql", "sqlite"):
        counts = Counter()
        with started(dialect, {}) as engine:
            for project in (each for each in projects if each["dialect"] == dialect):
                for sql, found in outcomes(engine, project):
                    counts[found.partition(":")[0]] += 1
                    if ":" in found:
                        print(" ".join(found.split())[:200], "|", " ".join(sql.split())[:300])
        print(dialect, dict(counts))
        if counts["wrong"] or counts["same"] + counts["open"] < 0.95 * counts.total():
            sys.exit(f"{dialect} does not come back as it went in")


if __name__ == "__main__":
    main(*sys.argv[1:])
