"""A new process loads only what it uses."""

import subprocess
import sys

import pyarrow as pa

READERS = ["pyarrow.csv", "pyarrow.dataset", "pyarrow.fs", "pyarrow.json", "pyarrow.parquet"]
OTHERS = ["distributed", "rich", "sqlglot"]


def loaded_by(code, packages):
    code += "\nimport sys; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    return sorted(set(packages) & set(modules))


def test_planning_loads_no_reader_executor_or_other_parser():
    code = """
import pyarrow as pa
from dfschema import SessionContext
ctx = SessionContext()
ctx.register("t", pa.schema({"a": pa.int64(), "b": pa.int64()}))
ctx.sql("SELECT a, sum(b + 1) AS s FROM t WHERE b > 5 GROUP BY a").explain()
"""
    ours = ["execution", "sinks", "sources.folders", "sources.formats"]
    unneeded = ["numpy.ma", "pandas", "pyarrow.compute", *(f"dfschema.{each}" for each in ours)]
    assert loaded_by(code, [*READERS, *OTHERS, *unneeded]) == []


def test_a_command_loads_only_the_formats_that_it_reads_and_writes(tmp_path):
    table, path = pa.table({"a": [1]}), tmp_path / "t.arrow"
    with pa.ipc.new_file(path, table.schema) as writer:
        writer.write_table(table)
    arguments = ["query", "FROM t", "-t", f"t={path}", "-o", str(tmp_path / "out.csv")]
    code = f"from dfschema.cli import main; assert main({arguments!r}) == 0"
    assert loaded_by(code, [*READERS, *OTHERS]) == []
