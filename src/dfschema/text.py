"""Makes users' text safe and short enough for a plan, an error, a terminal or a notebook."""

import re
import string
from bisect import bisect_right
from collections.abc import Iterable
from html import escape
from itertools import islice

NAME_LIMIT = 60
_HTML_LINE_LIMIT = 400
_PASSWORD = re.compile(r"(?<=://)([^/:@\s]{0,256}):[^\s]{1,2048}@")
_TOKEN = re.compile(r"(https?://)[^/:@\s]{1,2048}(?=@)")
_URI = re.compile(r"://[^\s'\"]+")
_OPTION_VALUE = re.compile(r"([?&][\w.-]{1,64}=)[^&]+")
_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def without_secrets(text: str) -> str:
    """`text` without the password of any URI in it, or the options that may hold a signature."""
    if "://" not in text:
        return text
    text = _PASSWORD.sub(r"\1:…@", text)
    text = _TOKEN.sub(r"\1…", text)
    return _URI.sub(lambda uri: _OPTION_VALUE.sub(r"\1…", uri[0]), text)


def printable(text: str, limit: int | None = NAME_LIMIT) -> str:
    """A name or a message, `escaped` and `without_secrets`."""
    return escaped(without_secrets(text), limit)


def escaped(text: str, limit: int | None) -> str:
    """`text` on one line, with control characters escaped, cut to `limit` characters."""
    if limit is not None:
        text = text[: limit + 1]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    if limit is not None and len(text) > limit:
        return text[: limit - 1] + "…"
    return text


def quoted(text: str) -> str:
    """A name as error messages show it."""
    return f'"{printable(text)}"'


def fold_case(identifier: str) -> str:
    """SQL identifiers ignore the case of ASCII letters, and of no others."""
    return identifier.lower() if identifier.isascii() else identifier.translate(_ASCII_LOWER)


class Lines:
    """Finds the line and the column of an offset. It reads the text only when first asked."""

    __slots__ = ("_starts", "_text")

    def __init__(self, text: str) -> None:
        self._text = text
        self._starts: list[int] = []

    def place(self, offset: int) -> tuple[int, int]:
        """Both count from 1."""
        line = bisect_right(self._line_starts(), offset)
        return line, offset - self._starts[line - 1] + 1

    def offset(self, line: int, column: int) -> int:
        starts = self._line_starts()
        return starts[min(line, len(starts)) - 1] + column - 1

    def _line_starts(self) -> list[int]:
        if not self._starts:
            self._starts = [0, *(each.end() for each in re.finditer("\n", self._text))]
        return self._starts


def html_lines(lines: Iterable[str], limit: int = 60) -> str:
    """The first `limit` lines for a notebook, as text whatever they hold."""
    shown = [printable(line, _HTML_LINE_LIMIT) for line in islice(lines, limit + 1)]
    if len(shown) > limit:
        shown[limit] = "…"
    return "<pre>" + escape("\n".join(shown)) + "</pre>"


def listing(items: Iterable[str], total: int, limit: int = 8) -> str:
    """The first `limit` of `total` items, and how many were left out."""
    shown = ", ".join(islice(items, limit))
    return shown if total <= limit else f"{shown}, … {total - limit:,} more"


def byte_size(count: int) -> str:
    """As `memory_limit` is written."""
    power = min((len(str(count)) - 1) // 3, 4)
    return f"{count / 1000**power:.3g}{('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())
