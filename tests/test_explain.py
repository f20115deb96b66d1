import re

import pyarrow as pa
import pytest

from dfschema import PlanError
from dfschema.cli import main
from tests.support import oracle, tables

HOSTILE = 'a"]; x --> y <b>`\\N&lt;'


def test_analyze_counts_each_operators_rows():
    ctx = oracle.context(tables.standard(), target_partitions=3, min_partition_rows=1)
    query = ctx.sql("SELECT id % 2, count(*) FROM t WHERE id < 10 GROUP BY 1")
    analysis = query.analyze()
    rows = {type(each.operator).__name__: each.rows for each in analysis.operators}
    assert (rows["DataSourceExec"], rows["FilterExec"], analysis.rows) == (60, 10, 2)
    assert all(each.seconds >= 0 for each in analysis.operators)
    assert re.sub(r"  \(rows=\d+ estimate=\d+ time=.*\)", "", str(analysis)) == query.explain()


@pytest.mark.parametrize(
    ("format", "label", "arrow"),
    [
        ("mermaid", r'  n\d\["([\w .,=]|#\d+;|<br/>)*"\]', "  n1 --> n0"),
        ("dot", r'  n\d \[label="([^"\\&]|\\["\\n]|&amp;)*"\];', "  n1 -> n0;"),
    ],
)
def test_names_stay_text_in_graphs(format, label, arrow):
    query = oracle.context({"t": pa.table({HOSTILE: [1]})}).sql("SELECT * FROM t")
    lines = query.explain(format).splitlines()
    assert sum(bool(re.fullmatch(label, line)) for line in lines) == 2
    assert arrow in lines


def test_an_unknown_format_is_refused():
    with pytest.raises(PlanError, match="text, mermaid, dot"):
        oracle.context({}).sql("SELECT 1").explain("png")


def test_the_command_analyzes_and_draws(capsys):
    assert main(["explain", "SELECT 1", "--analyze", "--format", "dot"]) == 0
    assert re.search(
        r"^digraph plan .*PlaceholderRowExec\\nrows=1 ", capsys.readouterr().out, re.DOTALL
    )
