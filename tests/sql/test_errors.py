"""Each query in errors/ raises what the comment before it says: `-- Class: part of the message`."""

import re
from pathlib import Path

import pytest

from dfschema import DFSchemaError, PlanError
from tests.support import oracle, tables
from tests.support.sql_files import statements


@pytest.fixture(scope="module")
def ctx():
    return oracle.context(tables.standard())


@pytest.mark.parametrize("case", statements(Path(__file__).parent / "errors"))
def test_error(case, ctx):
    name, fragment, sql = re.fullmatch(r"-- (\w+): ([^\n]*)\n(.*)", case, re.DOTALL).groups()
    with pytest.raises(DFSchemaError) as raised:
        ctx.sql(sql).to_arrow()
    error = raised.value
    assert type(error).__name__ == name
    assert fragment in str(error)
    assert len(str(error)) < 400
    if isinstance(error, PlanError):
        assert error.line >= 1
        assert error.column >= 1
