"""The tables and queries that planning is measured on.

`t` has the int64 columns `id, c1, c2, …` and `u` has `id, d1, d2, …`. A width counts `id` too.
"""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import pyarrow as pa

# Planning reads no rows, but an engine could plan an empty table away.
ROWS = 16
STACKED_CTES = 10


def table(name: str, width: int) -> pa.Table:
    prefix = {"t": "c", "u": "d"}[name]
    names = ["id", *(f"{prefix}{i}" for i in range(1, width))]
    return pa.Table.from_arrays([pa.array(np.arange(ROWS, dtype=np.int64))] * width, names)


def tables_of(shape: str) -> tuple[str, ...]:
    return ("t", "u") if shape == "join" else ("t",)


def texts(shape: str, width: int) -> Iterator[str]:
    """The shape's query without end, never twice in the same text, so that no cache can answer."""
    sql = SHAPES[shape](width)
    return (f"{sql} /* run {run} */" for run in count())


def _c(number: int, width: int) -> str:
    """The column `c<number>`, or the last one of a table too narrow to have it."""
    return f"c{min(number, width - 1)}"


def _star(width: int) -> str:
    return "SELECT * FROM t"


def _one(width: int) -> str:
    return f"SELECT {_c(5, width)} FROM t"


def _topk(width: int) -> str:
    return f"SELECT * EXCLUDE (c3) FROM t WHERE {_c(7, width)} > 1 ORDER BY c2 LIMIT 10"


def _ctes(width: int) -> str:
    layers = (
        f"s{k} AS (SELECT *, {_c(k, width)} + 1 AS x{k} FROM {f's{k - 1}' if k > 1 else 't'})"
        for k in range(1, STACKED_CTES + 1)
    )
    return f"WITH {', '.join(layers)} SELECT * FROM s{STACKED_CTES}"


def _join(width: int) -> str:
    return "SELECT * FROM t JOIN u USING (id)"


def _max200(width: int) -> str:
    return f"SELECT {', '.join(f'MAX(c{i})' for i in range(1, min(201, width)))} FROM t"


def _list(width: int) -> str:
    return f"SELECT {', '.join(f'c{i}' for i in range(width - 1, 0, -1))}, id FROM t"


SHAPES: dict[str, Callable[[int], str]] = {
    "star": _star,
    "one": _one,
    "topk": _topk,
    "ctes": _ctes,
    "join": _join,
    "max200": _max200,
    "list": _list,
}
MIN_WIDTH = 4
