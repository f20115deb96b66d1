"""A file's text as UTF-8, however it is compressed and encoded.

In this package, what is wrong with a file is a ValueError, to which `Text.open` adds its name.
"""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa

from dfschema.sources.files import StoredFile, reading
from dfschema.sources.formats.text._cells import SLACK, end_of_rows
from dfschema.sources.formats.text.limits import MAX_ROW_BYTES
from dfschema.sources.formats.text.records import LINES, Data, Dialect, count_lines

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
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


class BadLine(ValueError):
    """Its arguments are an offset in the text, and what to say after the number of its line."""


class Cursor:
    """A place in UTF-8 text, from which one can look ahead."""

    def __init__(self, stream: pa.NativeFile) -> None:
        self.offset = 0
        self._stream = stream
        self._room = memoryview(bytearray(SLACK))
        self._size = 0
        """How much of the room is text. `SLACK` more bytes follow."""

    def _fill(self, size: int) -> int:
        if self._size < size:
            room = memoryview(pa.allocate_buffer(size + 1 + SLACK)).cast("B")
            room[: self._size], self._room = self._room[: self._size], room
            while self._size < size and (count := self._stream.readinto(room[self._size : size])):
                self._size += count
        return min(self._size, size)

    def peek(self, size: int) -> bytes:
        """The next `size` bytes, or fewer at the end of the text."""
        size = self._fill(size)
        return bytes(self._room[:size])

    def skip(self, size: int) -> None:
        self.offset += size
        if size > self._size and self._stream.seekable():
            self._stream.seek(min(self._stream.tell() + size - self._size, self._stream.size()))
            size = self._size
        while passed := self._fill(min(size, max(self._size, CHUNK_BYTES))):
            self._room, self._size, size = self._room[passed:], self._size - passed, size - passed

    def peek_exactly(self, size: int) -> Data:
        """The rows that take so many bytes. The last line of a file gets the end that it lacks."""
        if (found := self._fill(size + 1)) <= size and found:
            self._room[found] = ord("\n")
        return self._room[: size + SLACK]

    def peek_rows(self, size: int, dialect: Dialect) -> tuple[Data, bool]:
        """About `size` bytes of whole rows, and whether they are the last.

        A short remainder is included, so that the last rows of a file are always together.
        """
        while (found := self._fill(most := size + size // 4 + min(size, 1 << 16))) == most:
            if end := end_of_rows(self._room[:size], dialect):
                return self.peek_exactly(
                    end + (bytes(self._room[end - 1 : end + 1]) == b"\r\n")
                ), False
            if size >= MAX_ROW_BYTES:
                limit = f"is longer than the limit of {MAX_ROW_BYTES >> 20} MiB"
                raise BadLine(self.offset, f"{limit}, or opens a quote that never closes")
            size = min(2 * size, MAX_ROW_BYTES)
        return self.peek_exactly(found + bool(found and self._room[found - 1] not in b"\r\n")), True

    def peek_lines(self, size: int) -> tuple[bytes, bool]:
        data, is_last = self.peek_rows(size, LINES)
        return bytes(data[:-SLACK]), is_last

    def skip_lines(self, count: int) -> None:
        while count and (data := self.peek_lines(1 << 16)[0]):
            lines = data.splitlines(keepends=True)[:count]
            self.skip(sum(map(len, lines)))
            count -= len(lines)


@dataclass(frozen=True, slots=True)
class Text:
    file: StoredFile
    encoding: str
    content: bytes | None = None
    """What stands for the file's bytes, if it is no text itself."""

    @classmethod
    def of(cls, file: StoredFile, encoding: str | None) -> "Text":
        head = _first_bytes(file)
        with reading(file.label):
            for what in (what for magic, what in _NOT_TEXT.items() if head.startswith(magic)):
                raise ValueError(f"it is {what}, not text")
        return cls(file, codecs.lookup(encoding or _marked_encoding(head)).name)

    @contextmanager
    def open(self) -> Iterator[Cursor]:
        with reading(self.file.label):
            try:
                with self._cursor() as cursor:
                    yield cursor
            except (OSError, ValueError) as error:
                self.file.check_unchanged()  # Which would be the true cause.
                if isinstance(error, BadLine):
                    offset, cause = error.args
                    raise ValueError(f"line {self._line_at(offset):,} {cause}") from None
                if type(error) in (UnicodeError, UnicodeDecodeError):
                    raise self._undecodable() from None
                raise
            self.file.check_unchanged()

    @contextmanager
    def _cursor(self) -> Iterator[Cursor]:
        with _decompressed(self.file, self.content) as stream:
            cursor = Cursor(pa.transcoding_input_stream(stream, self.encoding, "utf-8"))
            cursor.skip(3 * (cursor.peek(3) == codecs.BOM_UTF8))
            yield cursor

    def _line_at(self, offset: int) -> int:
        line = 1
        with self._cursor() as cursor:
            while data := cursor.peek(min(CHUNK_BYTES, offset - cursor.offset)):
                cursor.skip(len(data))
                line += count_lines(data) - (data[-1:] + cursor.peek(1) == b"\r\n")
        return line

    def _undecodable(self) -> ValueError:
        feeds = returns = 0
        cause = ""
        with _decompressed(self.file, self.content) as stream:
            texts = codecs.iterdecode(iter(lambda: stream.read(CHUNK_BYTES), b""), self.encoding)
            while not cause:
                try:
                    text, nul, _ = next(texts, "\0").partition("\0")
                    cause = nul and "has NUL bytes, so the file is damaged, binary or UTF-16"
                except UnicodeDecodeError as error:
                    text = error.object[: error.start].decode(error.encoding, "ignore")
                    near = error.object[max(0, error.start - 10) : error.start + 10]
                    cause = f"is not {self.encoding}, near {near!r}"
                except UnicodeError as error:
                    text, cause = "", f"is not {self.encoding}: {error}"
                feeds, returns = feeds + text.count("\n"), returns + text.count("\r")
        return ValueError(
            f"line {max(feeds, returns) + 1:,} {cause}; name its encoding, "
            "as in encoding='cp1252' or encoding='utf-16-le'"
        )


def first_characters(file: StoredFile) -> str:
    """Enough to tell one format from another."""
    head = _first_bytes(file)
    return head.decode(_marked_encoding(head), "replace").removeprefix("\ufeff")


def is_blank(file: StoredFile) -> bool:
    """Whether it is a few bytes that hold nothing, as pandas writes for an empty frame."""
    if not 0 < file.version.size <= 128:
        return not file.version.size
    return re.fullmatch(r'\s{0,128}(""\s{0,128})?', first_characters(file)) is not None


def _first_bytes(file: StoredFile) -> bytes:
    with reading(file.label), _decompressed(file) as stream:
        return bytes(stream.read(4096))


def _marked_encoding(head: bytes) -> str:
    return next((name for mark, name in _MARKS.items() if head.startswith(mark)), "utf-8")


@contextmanager
def _decompressed(file: StoredFile, content: bytes | None = None) -> Iterator[pa.NativeFile]:
    file.check_unchanged()
    with file.open() if content is None else pa.BufferReader(content) as stream:
        magic = _COMPRESSION.match(stream.read(10))
        stream.seek(0)
        yield pa.CompressedInputStream(stream, magic.lastgroup) if magic else stream
