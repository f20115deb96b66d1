"""What a Parquet file's last bytes and its writer's name say, and pyarrow does not tell."""

import re
from typing import NamedTuple, Self

import pyarrow as pa
import pyarrow.parquet as pq

from dfschema.sources.files import StoredFile, file_error
from dfschema.types import is_decimal

# A footer takes about ten times its size in memory.
FOOTER_BYTES_LIMIT = 512 << 20
_SIGNATURE_BYTES = 28
# In Thrift: an empty struct in a union, then the ends of the union and of the footer.
_LAST_COLUMN_ORDER = re.compile(rb"[\x1c\x2c\x3c]\0\0\0")


class Ending(NamedTuple):
    footer_bytes: int
    has_column_orders: bool
    """They are the footer's last field. Without them, only the deprecated bounds have a meaning."""

    @classmethod
    def of(cls, file: StoredFile, stream: pa.NativeFile) -> Self:
        """Refuses a footer that is encrypted or too large."""
        last = stream.read_at(12, max(file.version.size - 12, 0))
        length, magic = int.from_bytes(last[4:8], "little"), last[8:]
        if magic == b"PARE":
            cause = "it is an encrypted Parquet file, and decryption is not supported"
            raise file_error(file.label, cause)
        if magic == b"PAR1" and FOOTER_BYTES_LIMIT < length < file.version.size:
            raise file_error(
                file.label,
                f"its footer takes {length >> 20:,} MiB, past the limit of "
                f"{FOOTER_BYTES_LIMIT >> 20} MiB. Write it with fewer row groups",
            )
        return cls(length, bool(_LAST_COLUMN_ORDER.match(last)))

    def is_signed(self, metadata: pq.FileMetaData) -> bool:
        """A plain footer is followed by a signature if the file has encrypted columns."""
        return bool(self.footer_bytes == metadata.serialized_size + _SIGNATURE_BYTES)


def writer_of(metadata: pq.FileMetaData) -> str:
    try:
        return str(metadata.created_by)
    except UnicodeDecodeError:
        return ""


def has_sound_byte_order(writer: str, ending: Ending, type: pa.DataType) -> bool:
    """Whether bounds that are stored as bytes were found in the order of `type`.

    The deprecated bounds compare bytes as signed, which is no type's order. parquet-mr knew no
    other before 1.10, and parquet-cpp did so for decimals until it was named parquet-cpp-arrow.
    """
    if not ending.has_column_orders or re.match(r"parquet-mr version (0|1\.\d)\.", writer):
        return False
    return not (is_decimal(type) and writer.startswith("parquet-cpp version"))
