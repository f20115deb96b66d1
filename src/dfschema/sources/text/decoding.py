"""A file's text as UTF-8, however it is compressed and encoded.

In this package, what is wrong with a file is a ValueError, to which `Text.open` adds its name.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, filterfalse

import pyarrow as pa

from dfschema.sources.files import StoredFile, reading
from dfschema.sources.text.limits import MAX_ROW_BYTES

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
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Western words have an accent here and there, where those of other scripts are all high bytes.
# Nor do they have a sign inside them, as Polish or Czech read as Windows-1252 do.
_NOT_WESTERN = re.compile(
    rb"[\xc0-\xff]{4}|[\x81-\x9f\xa1-\xff]{5}|[a-z][\xb1\xb3\xb9\xbe\xbf][a-z]"
)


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

    @classmethod
    def of(cls, file: StoredFile, encoding: str | None) -> "Text":
        with reading(file.label):
            file.check_unchanged()
            return cls(file, codecs.lookup(encoding or _detect_encoding(file)).name)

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
        decode = codecs.getincrementaldecoder(self.encoding)().decode
        mark = codecs.BOM_UTF8
        while chunk := stream.read(CHUNK_BYTES):
            text = decode(chunk).encode().removeprefix(mark)
            if b"\0" in text:
                raise ValueError("it has NUL bytes, so it is damaged or holds binary data")
            yield text
            mark = b""
        yield decode(b"", True).encode()


def count_lines(data: bytes) -> int:
    """The number of line ends."""
    returns = data.count(b"\r") - data.count(b"\r\n") if b"\r" in data else 0
    return data.count(b"\n") + returns


def first_characters(file: StoredFile) -> str:
    """Enough to tell one format from another."""
    with reading(file.label), _decompressed(file) as stream:
        head: bytes = stream.read(4096)
    return head.decode(_evident_encoding(head) or "utf-8", "replace").removeprefix("\ufeff")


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


def _evident_encoding(head: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    # In UTF-16, separators and line ends have a zero byte, always on the same side.
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if max(even, odd) > 8 * min(even, odd) + len(head) // 16:
        encoding = "utf-16-be" if even > odd else "utf-16-le"
        if re.search("[\r\n,;\t|]", head.decode(encoding, "replace")):
            return encoding
    return None


def _detect_encoding(file: StoredFile) -> str:
    """UTF-8 if the whole file is, and else Windows-1252 if that gives plausible words."""
    with _decompressed(file) as stream:
        chunk = stream.read(CHUNK_BYTES)
        for magic, what in _NOT_TEXT.items():
            if chunk.startswith(magic):
                raise ValueError(f"it is {what}, not text")
        if encoding := _evident_encoding(chunk[:4096]):
            return encoding
        if len(re.findall(rb"[\x00\x02-\x08\x0e-\x19]", chunk[:4096])) > 4 + len(chunk[:4096]) / 20:
            raise ValueError("it holds binary data, not text")
        decode = codecs.getincrementaldecoder("utf-8")().decode
        is_ascii = True
        try:
            while chunk:
                is_ascii &= decode(chunk).isascii()
                chunk = stream.read(CHUNK_BYTES)
            decode(b"", True)
        except UnicodeDecodeError as error:
            rest = chain([chunk], iter(lambda: stream.read(CHUNK_BYTES), b""))
            if is_ascii and _is_windows_1252(rest):
                return "cp1252"
            raise _undecodable("UTF-8 or all Windows-1252", error) from error
    return "utf-8"


def _is_windows_1252(chunks: Iterable[bytes]) -> bool:
    """Such text is valid UTF-8 only here and there, by chance. With more of that, it is mixed."""
    faults = sound = 0
    for chunk in filterfalse(bytes.isascii, chunks):
        if _NOT_WESTERN.search(chunk):
            return False
        text = chunk.decode(errors="ignore")
        faults += len(chunk) - len(text.encode())
        sound += len(text) - len(text.encode("ascii", "ignore"))
    return sound * 20 <= faults


def _undecodable(encoding: str, error: UnicodeDecodeError) -> ValueError:
    near = error.object[max(0, error.start - 10) : error.start + 10]
    return ValueError(
        f"its text is not all {encoding}, near {near!r}; "
        "name its encoding, as in encoding='cp1252' or encoding='shift_jis'"
    )
