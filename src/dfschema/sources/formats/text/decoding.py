"""A file's text as UTF-8, however it is compressed and encoded.

In this package, what is wrong with a file is a ValueError, to which `Text.open` adds its name.
"""

import codecs
import json
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse

import pyarrow as pa

from dfschema.sources.files import StoredFile, reading, shown
from dfschema.sources.formats.text.limits import MAX_ROW_BYTES
from dfschema.text import listing

CHUNK_BYTES = 1 << 20

_COMPRESSION = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P))|(?P<zstd>\x28\xb5\x2f\xfd)"
    rb"|(?P<lz4>\x04\x22\x4d\x18)"
)
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or an Excel workbook",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\xfd7zXZ\x00": "compressed with xz",
    b"PAR1\x15": "a Parquet file",
    b"ARROW1\x00": "an Arrow file",
}
_BINARY = "it has NUL bytes, so it is damaged or holds binary data"
_SAMPLE_BYTES = 1 << 16
# A few accents fit many code pages about equally well, and this one is by far the commonest.
_USUAL, _HEAD_START = "Windows-1252", 0.04


class Cursor:
    """A place in UTF-8 text, from which one can look ahead."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self.offset = 0
        self._chunks = chunks
        self._ahead = bytearray()

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or fewer at the end of the text."""
        while len(self._ahead) < size and (chunk := next(self._chunks, None)) is not None:
            self._ahead += chunk
        return bytes(memoryview(self._ahead)[:size])

    def skip(self, size: int) -> None:
        self.offset += size
        while size > len(self._ahead) and (chunk := next(self._chunks, None)) is not None:
            size -= len(self._ahead)
            self._ahead = bytearray(chunk)
        del self._ahead[:size]

    def peek_lines(self, size: int) -> tuple[bytes, bool]:
        """About `size` bytes of whole lines, and whether they are the last.

        A short remainder is included, so that the last lines of a file are always together.
        """
        while len(data := self.peek(2 * size)) == 2 * size:
            if end := data.rfind(b"\n", 0, size + 1) + 1 or data.rfind(b"\r", 0, size) + 1:
                return data[:end], False
            if size >= MAX_ROW_BYTES:
                raise ValueError(f"a line is longer than the limit of {MAX_ROW_BYTES >> 20} MiB")
            size = min(2 * size, MAX_ROW_BYTES)
        return data, True

    def skip_lines(self, count: int) -> None:
        while count and (data := self.peek_lines(1 << 16)[0]):
            lines = data.splitlines(keepends=True)[:count]
            self.skip(sum(map(len, lines)))
            count -= len(lines)


@dataclass(frozen=True, slots=True)
class Text:
    file: StoredFile
    encoding: str
    is_guessed: bool
    """Whether it is in a code page that the user did not name."""

    @classmethod
    def of(cls, file: StoredFile, encoding: str | None) -> "Text":
        with reading(file.label):
            file.check_unchanged()
            name = codecs.lookup(encoding or _encoding_of(file)).name
            return cls(file, name, not encoding and not name.startswith("utf"))

    @contextmanager
    def open(self) -> Iterator[Cursor]:
        with reading(self.file.label), _decompressed(self.file) as stream:
            self.file.check_unchanged()
            try:
                yield Cursor(self._utf8(stream))
            except UnicodeDecodeError as error:
                raise _undecodable(self.encoding, error) from error
            except (OSError, ValueError):
                self.file.check_unchanged()  # Which would be the true cause.
                raise
            self.file.check_unchanged()

    def _utf8(self, stream: pa.NativeFile) -> Iterator[bytes]:
        mark = codecs.BOM_UTF8
        for text in codecs.iterdecode(_chunks(stream), self.encoding):
            if "\0" in text:
                raise ValueError(_BINARY)
            yield text.encode().removeprefix(mark)
            mark = b""


def warn_of_guesses(texts: Iterable[Text]) -> None:
    """Once for all the files of a table."""
    if guessed := [each for each in texts if each.is_guessed]:
        files = listing((shown(each.file.label) for each in guessed), len(guessed), limit=3)
        encodings = list(dict.fromkeys(each.encoding for each in guessed))
        warnings.warn(
            f"read {files} as {' and '.join(encodings)}, which is a guess since the text is not "
            f"Unicode; pass encoding={encodings[0]!r} to confirm it, or the right encoding",
            stacklevel=2,
        )


def count_lines(data: bytes) -> int:
    """The number of line ends."""
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def first_characters(file: StoredFile) -> str:
    """Enough to tell one format from another."""
    with reading(file.label), _decompressed(file) as stream:
        head: bytes = stream.read(4096)
    return head.decode(_unicode_form(head), "replace")


def is_blank(file: StoredFile) -> bool:
    """Whether it is a few bytes that hold nothing, as pandas writes for an empty frame."""
    if not 0 < file.version.size <= 128:
        return not file.version.size
    return re.fullmatch(r'\s{0,128}(""\s{0,128})?', first_characters(file)) is not None


@contextmanager
def _decompressed(file: StoredFile) -> Iterator[pa.NativeFile]:
    with file.open() as stream:
        magic = _COMPRESSION.match(stream.read(10))
        stream.seek(0)
        yield pa.CompressedInputStream(stream, magic.lastgroup) if magic else stream


def _chunks(stream: pa.NativeFile) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def _encoding_of(file: StoredFile) -> str:
    with _decompressed(file) as stream:
        cursor = Cursor(_chunks(stream))
        head = cursor.peek(4096)
        for magic, what in _NOT_TEXT.items():
            if head.startswith(magic):
                raise ValueError(f"it is {what}, not text")
        if (encoding := _unicode_form(head)) != "utf-8":
            return encoding
        if b"\0" in head:
            raise ValueError(_BINARY)
        lines = _lines_beyond_ascii(cursor)
    # A line in a code page is seldom UTF-8 by chance. A mixed file fails at its first bad byte.
    if 4 * sum(map(_is_utf8, lines)) >= len(lines):
        return "utf-8"
    return _detect(b"\n".join([*lines, b""]))


def _unicode_form(head: bytes) -> str:
    """What a byte order mark or the NUL bytes show, or else UTF-8."""
    # chardet takes UTF-16 that is mostly digits and signs for binary data. The standard library
    # does not, but it needs a mark or a Latin letter at the start.
    encoding: str = json.detect_encoding(head)
    if encoding == "utf-8" and b"\0" in head:
        encoding = _detect(head)
    return encoding if encoding.startswith("utf") else "utf-8"


def _lines_beyond_ascii(cursor: Cursor) -> list[bytes]:
    """The first of them, however far down: no others tell one encoding from another."""
    lines: list[bytes] = []
    while sum(map(len, lines)) < _SAMPLE_BYTES and (data := cursor.peek_lines(_SAMPLE_BYTES)[0]):
        if not data.isascii():
            lines += filterfalse(bytes.isascii, data.splitlines())
        cursor.skip(len(data))
    return lines


def _is_utf8(line: bytes) -> bool:
    return line.decode(errors="ignore").encode() == line


def _detect(sample: bytes) -> str:
    import chardet

    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["big5"],  # It takes 20°C for Chinese.
        max_bytes=len(sample),
        prefer_superset=True,
    )
    scores = {
        each["encoding"]: each["confidence"] for each in reversed(guesses) if each["encoding"]
    }
    if "\ufffd" not in sample.decode(_USUAL, "replace"):
        scores[_USUAL] = scores.get(_USUAL, 0) + _HEAD_START
    return codecs.lookup(max(reversed(scores), key=scores.__getitem__, default=_USUAL)).name


def _undecodable(encoding: str, error: UnicodeDecodeError) -> ValueError:
    near = error.object[max(0, error.start - 10) : error.start + 10]
    return ValueError(
        f"its text is not all {encoding}, near {near!r}; "
        "name its encoding, as in encoding='cp1252' or encoding='shift_jis'"
    )
