"""Times stacked windows with PushDownLocalSort off and on: python -m benchmarks.windows"""

import numpy as np
import pyarrow as pa

from benchmarks.report import best_seconds, milliseconds, print_table
from dfschema import SessionContext

ROWS = 2_000_000
SQL = """
SELECT *, rank() OVER (PARTITION BY a ORDER BY b), rank() OVER (PARTITION BY a ORDER BY b, c) FROM t
"""


def table(keys: str, payload_columns: int) -> pa.Table:
    rng = np.random.default_rng(0)
    columns = {}
    for name, values in (("a", 1_000), ("b", 100), ("c", 10_000)):
        column = pa.array(rng.integers(0, values, ROWS))
        columns[name] = column.cast(pa.string()) if keys == "string" else column
    return pa.table(columns | {f"p{i}": rng.random(ROWS) for i in range(payload_columns)})


def main() -> None:
    rows = []
    for keys in ("integer", "string"):
        for payload_columns in (0, 30):
            data, queries = table(keys, payload_columns), []
            for enabled in (False, True):
                ctx = SessionContext(push_down_local_sort=enabled)
                ctx.register("t", data)
                queries.append(ctx.sql(SQL).to_arrow)
            off, on = best_seconds(queries)
            label = f"{keys} keys, {data.num_columns} columns"
            rows.append([label, milliseconds(off), milliseconds(on), f"{off / on:.2f}x"])
    print_table([f"{ROWS:,} rows", "off (ms)", "on (ms)", "gain"], rows)


if __name__ == "__main__":
    main()
