"""CSV and JSON Lines as they are saved.

Opening a file reads all of it once, to settle its layout and its types. Scans then guess nothing.
"""

from dfschema.sources.formats.text.csv import CsvSource
from dfschema.sources.formats.text.decoding import is_blank
from dfschema.sources.formats.text.json_lines import (
    JsonLinesSource,
    looks_like_json_lines,
    open_json_files,
    open_json_lines,
)
from dfschema.sources.formats.text.pooling import CsvPool, open_csv

__all__ = [
    "CsvPool",
    "CsvSource",
    "JsonLinesSource",
    "is_blank",
    "looks_like_json_lines",
    "open_csv",
    "open_json_files",
    "open_json_lines",
]
