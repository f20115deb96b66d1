"""Fetches a Parquet file's footer, and names the numbers in it."""

from enum import IntEnum

from dfschema.sources.files import StoredFile, file_error, reading
from dfschema.sources.formats.parquet._footer import Footer, PastLimit

FOOTER_BYTES_LIMIT = 512 << 20
ENTRY_LIMIT = 1_000_000
"""The most row groups, and the most columns, with each nested field counted."""
_GUESSED_BYTES = 64 << 10
"""Most footers come with the first request."""

ENCRYPTED = "it has encrypted Parquet columns, and decryption is not supported"


class Physical(IntEnum):
    BOOLEAN = 0
    INT32 = 1
    INT64 = 2
    INT96 = 3
    FLOAT = 4
    DOUBLE = 5
    BYTE_ARRAY = 6
    FIXED_BYTES = 7


class Converted(IntEnum):
    ENUM = 4
    DATE = 6
    TIMESTAMP_MILLIS = 9
    TIMESTAMP_MICROS = 10
    INTERVAL = 21


def read_footer(file: StoredFile) -> Footer:
    size = file.version.size
    with reading(file.label):
        with file.open() as stream:
            tail = stream.read_at(min(size, _GUESSED_BYTES), max(size - _GUESSED_BYTES, 0))
            length = _footer_length(file, tail)
            is_in_tail = length + 8 <= len(tail)
            start = size - 8 - length
            data = tail[-8 - length :] if is_in_tail else stream.read_at(length + 8, start)
        file.check_unchanged()
        file.rely_on(start, data)
        try:
            return Footer(data, ENTRY_LIMIT)
        except PastLimit:
            cause = f"it is corrupt, or past the limit of {ENTRY_LIMIT:,} columns or row groups"
        except UnicodeDecodeError:
            cause = "a name in its schema is not UTF-8, so it is damaged"
    raise file_error(file.label, cause)


def _footer_length(file: StoredFile, tail: bytes) -> int:
    length, magic = int.from_bytes(tail[-8:-4], "little"), tail[-4:]
    if magic == b"PARE":
        cause = "it is an encrypted Parquet file, and decryption is not supported"
    elif magic != b"PAR1" or len(tail) < 8:
        cause = "it has no Parquet footer, so it is truncated or not a Parquet file"
    elif length > file.version.size - 8:
        cause = "its footer claims more bytes than the file has, so it is truncated or corrupt"
    elif length > FOOTER_BYTES_LIMIT:
        cause = (
            f"its footer takes {length >> 20:,} MiB, past the limit of "
            f"{FOOTER_BYTES_LIMIT >> 20} MiB. Write it with fewer row groups"
        )
    else:
        return length
    file.check_unchanged()
    raise file_error(file.label, cause)
