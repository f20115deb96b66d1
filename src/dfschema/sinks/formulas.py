"""Keeps a spreadsheet from running the text in a CSV file."""

import warnings

import numpy as np
import pyarrow as pa

from dfschema import compute as pc
from dfschema.types.buffers import text_buffers

# Some spreadsheets trim a cell first, and some take the full-width signs too.
_FORMULA = r"^[\pZ\pC]*[=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}]"
_HARMLESS = r"^ *[+\-][\d\pZ.,:()/\-]*(\d[eE][+\-]?\d+)?[%\p{Sc}]? *$"
"""A signed number, a telephone number or a dash, none of which can name a cell or a function."""
_IS_PLAIN = np.array([bytes([byte]).isalnum() for byte in range(256)])


class FormulaEscaper:
    """Puts ' before text that could run, and counts how often."""

    def __init__(self) -> None:
        self._counts: list[int] = []

    def escape(self, texts: pa.Array) -> pa.Array:
        ends, data = text_buffers(texts)
        if not len(data) or _IS_PLAIN[data.take(ends[:-1], mode="clip")].all():
            return texts
        runs = pc.match_substring_regex(texts, _FORMULA)
        if not runs.true_count:
            return texts
        runs = pc.and_not(runs, pc.match_substring_regex(texts, _HARMLESS))
        self._counts.append(runs.true_count)
        return pc.if_else(runs, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)

    def warn(self, option: str) -> None:
        if count := sum(self._counts):
            cells = "1 cell" if count == 1 else f"{count:,} cells"
            message = f"put ' before {cells} that a spreadsheet could run as a formula"
            warnings.warn(f"{message}. {option} writes the exact text", stacklevel=3)
