"""A sheet of a workbook. It is written as CSV, whose reader then finds the table in it."""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Any

from dfschema.sources.extras import library
from dfschema.sources.files import StoredFile, reading
from dfschema.sources.formats.base import Opener
from dfschema.sources.formats.text.decoding import Text
from dfschema.sources.formats.text.headers import kind_of
from dfschema.sources.formats.text.marks import needs_quotes
from dfschema.sources.formats.text.pooling import CsvPool
from dfschema.sources.options import TextOptions
from dfschema.text import listing, quoted

MOST_CELLS = 100_000_000


def opener(files: Sequence[StoredFile], options: TextOptions) -> Opener:
    texts = [Text(each, "utf-8", _as_csv(_rows(each, options.sheet))) for each in files]
    return CsvPool(texts, options).sources().__getitem__


def _rows(file: StoredFile, wanted: str | int | None) -> list[list[Any]]:
    calamine = library("python_calamine", "excel", file.label, "a workbook")
    with reading(file.label), file.open() as stream:
        book = calamine.CalamineWorkbook.from_filelike(stream)
        names, load = book.sheet_names, partial(book.get_sheet_by_name, load_merged_cells=False)
        if wanted is None:
            is_shown = calamine.SheetVisibleEnum.Visible
            shown = (each.name for each in book.sheets_metadata if each.visible == is_shown)
            sheet = next((e for e in map(load, shown) if e.start), None)
        elif wanted in names or (isinstance(wanted, int) and wanted < len(names)):
            sheet = load(names[wanted] if isinstance(wanted, int) else wanted)
        else:
            known = listing(map(quoted, names), len(names))
            raise ValueError(f"it has no sheet {quoted(str(wanted))}, only {known}")
        if sheet is None or sheet.start is None:
            raise ValueError("the sheet is empty")
        if sheet.height * sheet.width > MOST_CELLS:
            raise ValueError(f"its cells span more than the limit of {MOST_CELLS:,}")
        rows: list[list[Any]] = sheet.to_python()
    # A title may start further left than the table does.
    tabular = [row for row in rows if row.count("") < len(row) - 1]
    margin = min((next(at for at, e in enumerate(row) if e != "") for row in tabular), default=0)
    for row in rows if margin else ():
        row[: margin + 1] = [next((each for each in row[: margin + 1] if each != ""), "")]
    return [[]] * sheet.start[0] + rows


def _as_csv(rows: list[list[Any]]) -> bytes:
    """Text such as 1.10 is quoted, and so stays text, unless its column has real numbers too."""
    filled = [row for row in rows if row]
    # The numbers and dates of titles and names do not count.
    gaps = [row.count("") for row in filled]
    most = len(filled[0]) - min(gaps)
    top = next(at for at, count in enumerate(gaps) if len(filled[0]) - count >= most * 2 / 3)
    is_text = [all(type(e) is str for e in each[top + 1 :]) for each in zip(*filled, strict=True)]
    return "".join(",".join(map(_field, row, is_text)) + "\n" for row in rows).encode()


def _field(cell: Any, is_text: bool) -> str:
    if type(cell) is str:
        cell = cell.strip()
        if cell and (needs_quotes(cell) or (is_text and kind_of(cell) not in ("text", None))):
            return '"{}"'.format(cell.replace('"', '""'))
    elif type(cell) is float and cell.is_integer() and abs(cell) < 1e15:
        return str(int(cell))
    elif type(cell) is timedelta:
        return repr(cell.total_seconds())
    return str(cell)
