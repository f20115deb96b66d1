"""CSV and JSON Lines as they are saved.

Opening a file reads all of it once, to settle its layout and its types. Scans then guess nothing.
"""

from dfschema.sources.text.csv import CsvSource, open_csv
from dfschema.sources.text.json_lines import JsonLinesSource, looks_like_json_lines, open_json_lines

__all__ = ["CsvSource", "JsonLinesSource", "looks_like_json_lines", "open_csv", "open_json_lines"]
