import itertools
from dataclasses import replace

import pyarrow as pa
import pytest

from dfschema.sources import ScanRequest
from dfschema.sources.allowance import Allowance
from dfschema.sources.files import StoredFile
from dfschema.sources.formats.text import csv, json_lines, survey
from dfschema.sources.formats.text.pooling import CsvPool
from dfschema.sources.options import TextOptions
from dfschema.sources.protocol import read_records


class Reader:
    """Writes text to a file, and reads it with one of the two formats."""

    def __init__(self, folder, opener):
        self._paths = (folder / f"data{number}.txt" for number in itertools.count())
        self._opener = opener

    def open(self, content, **options):
        self.path = next(self._paths)
        self.path.write_bytes(content.encode() if isinstance(content, str) else content)
        return self._opener(StoredFile.local(str(self.path)), TextOptions(**options))

    @staticmethod
    def rows_of(source):
        batches = read_records(source, ScanRequest(range(len(source.schema))))
        table = pa.Table.from_batches(batches, source.schema)
        table.validate(full=True)
        assert table.num_rows == source.num_rows
        return table

    def table(self, content, **options):
        return self.rows_of(self.open(content, **options))

    def __call__(self, content, **options):
        return self.table(content, **options).to_pydict()


@pytest.fixture(params=[1 << 30, 0], ids=["kept", "parsed again"])
def read_csv(tmp_path, request):
    def opener(file, options):
        return CsvPool.of([file], replace(options, allowance=Allowance(request.param))).sources()[0]

    return Reader(tmp_path, opener)


@pytest.fixture
def read_json(tmp_path):
    return Reader(tmp_path, json_lines.open_json_lines)


@pytest.fixture
def small_blocks(monkeypatch):
    """Puts the fiftieth row as far down as the millionth of a real file."""
    for module in survey, json_lines:
        monkeypatch.setattr(module, "BLOCK_BYTES", 128)
        monkeypatch.setattr(module, "BLOCK_BYTES_PER_COLUMN", 0)
    monkeypatch.setattr(csv, "PIECE_ROWS", 20)
