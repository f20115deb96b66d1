"""How much a text file may hold. Past these, reading it would take minutes and gigabytes."""

MAX_COLUMNS = 250_000
MAX_ROW_BYTES = 64 << 20


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"it has {columns:,} columns, and the limit for text is {MAX_COLUMNS:,}")
