"""A proxy in front of a database. Each tenant's queries see only its rows, and no card number."""

import sqlite3
import tempfile
from pathlib import Path

from dfschema import PlanError, SessionContext

SCHEMA = """
CREATE TABLE orders (id INTEGER PRIMARY KEY, tenant TEXT, total INTEGER, card TEXT, note TEXT);
CREATE VIEW large AS SELECT id, total, card FROM orders WHERE total > 10;
"""
database = sqlite3.connect(":memory:")
database.executescript(SCHEMA)
database.executemany(
    "INSERT INTO orders VALUES (?, ?, ?, ?, 'for staff')",
    [(1, "north", 1, "40001111"), (2, "south", 20, "40002222"), (3, "north", 300, "40003333")],
)


def session_of(tenant: str, dump: Path) -> SessionContext:
    ctx = SessionContext(dialect="sqlite")
    ctx.load_schema(dump)
    ctx.add_policy(
        "orders",
        rows="tenant = $tenant",
        masks={"card": "'****' || substr(card, -4)"},
        hide=["note"],
        params={"tenant": tenant},
    )
    return ctx


def ask(ctx: SessionContext, sql: str) -> list[tuple[object, ...]]:
    print(rewritten := ctx.sql(sql).to_sql("sqlite"), end="\n\n")
    return database.execute(rewritten).fetchall()


with tempfile.TemporaryDirectory() as folder:
    (dump := Path(folder, "dump.sql")).write_text(SCHEMA)
    north = session_of("north", dump)

assert ask(north, "SELECT count(*), total(total) FROM orders") == [(2, 301.0)]
assert ask(north, "SELECT * FROM large") == [(3, 300, "****3333")]
for sql in "SELECT note FROM orders", "SELECT load_extension('x')", "DELETE FROM orders":
    try:
        ask(north, sql)
    except PlanError as error:
        print("refused:", error)
