"""Writes folders of files, and queries them."""

import json
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from dfschema import SessionContext
from tests.support import oracle


def write(root: Path, files: dict, **options) -> Path:
    """Each file is bytes, or columns to write in the format of its extension."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, bytes):
            path.write_bytes(content)
            continue
        table = pa.table(content)
        match path.suffix.lower():
            case ".csv":
                pyarrow.csv.write_csv(table, path)
            case ".jsonl":
                path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
            case ".arrow" | ".arrows" as kind:
                new = pa.ipc.new_file if kind == ".arrow" else pa.ipc.new_stream
                with new(path, table.schema) as writer:
                    writer.write_table(table, max_chunksize=2)
            case _:
                pq.write_table(table, path, **options)
    return root


def session(source, partitions=3, **options) -> SessionContext:
    ctx = SessionContext(target_partitions=partitions, min_partition_rows=1)
    ctx.register("t", source, **options)
    return ctx


def rows(source, sql="SELECT * FROM t", **options) -> list[tuple]:
    return oracle.rows_of(session(source, **options).sql(sql).to_arrow())
