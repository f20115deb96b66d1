"""Runs the SQL that `to_sql` writes: python -m tests.conformance.written FOLDER.

For each of DuckDB's queries that we answer, DuckDB must get the same rows from what we write of
the bound plan and of the optimized one, and so must we.
"""

import runpy
import sys
import threading
import warnings
from collections import Counter
from pathlib import Path

import duckdb
import pyarrow.parquet as pq

from dfschema import DFSchemaError, SessionContext, UnsupportedError

LEAST_SHARE = 0.97


def outcomes(case, suite, connection):
    ctx, expected = SessionContext(target_partitions=1), suite["table_of"](case["result"])
    for table in case["tables"]:
        ctx.register(table["name"], rows := suite["table_of"](table["ipc"]))
        connection.register(table["name"], rows)

    def is_right(found):
        return suite["same_result"](found, expected, case["ordered"])

    try:
        query = ctx.sql(case["sql"])
        if not is_right(query.to_arrow()):
            return
    except DFSchemaError:
        return
    for optimized in False, True:
        sql, alarm = "", threading.Timer(5, connection.interrupt)
        alarm.start()
        try:
            sql = query.to_sql(optimized=optimized)
            found = connection.sql(sql).to_arrow_table()
            yield ("right" if is_right(found) else "wrong"), sql
            if not is_right(ctx.sql(sql).to_arrow()):
                yield "read back wrong", sql
        except UnsupportedError as error:
            yield ("not read back" if sql else "unsupported"), f"{error}\n{sql}"
        except DFSchemaError as error:
            yield "not read back", f"{error}\n{sql}"
        except (duckdb.Error, OSError) as error:
            yield "refused", f"{error}\n{sql}"
        finally:
            alarm.cancel()


def main(folder):
    suite, counts = runpy.run_path(str(folder / "run.py")), Counter()
    database = duckdb.connect(config={"threads": 1})
    for case in pq.read_table(folder / "given.parquet").to_pylist():
        connection = database.cursor()
        connection.execute("SET TimeZone = 'UTC'")
        for outcome, detail in outcomes(case, suite, connection):
            counts[outcome] += 1
            if outcome != "right" and ("wrong" in outcome or "-v" in sys.argv):
                print(outcome, case["id"], " ".join(detail.split()), sep="\t")
    print(dict(counts))
    written = sum(counts[each] for each in ("right", "wrong", "unsupported", "refused"))
    return (
        counts["right"] >= LEAST_SHARE * written and not counts["wrong"] + counts["read back wrong"]
    )


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        sys.exit(not main(Path(sys.argv[1])))
