from collections.abc import Iterable
from enum import IntEnum
from typing import Any, final

import numpy as np
from numpy.typing import NDArray

CHUNK: np.dtype[np.void]

class Trait(IntEnum):
    DESCRIBED = 1
    HAS_DICTIONARY = 2
    ENCRYPTED = 4
    IN_ANOTHER_FILE = 8

class Shape(IntEnum):
    REQUIRED = 0
    OPTIONAL = 1
    NESTED = 2

class PastLimit(ValueError): ...

@final
class Footer:
    data: bytes
    names: list[str]
    columns: NDArray[Any]
    """A record for each column, and one for their end: start, first_element, first_leaf, kind."""
    leaves: NDArray[Any]
    """A record for each leaf: length, physical, shape, converted."""
    chunks: NDArray[Any]
    """A `CHUNK` for each row group and leaf."""
    row_counts: NDArray[np.int64]
    entries: list[tuple[bytes, memoryview]]
    writer: bytes
    orders: bytes
    """For each leaf, the id of its column order. Empty if the footer has none."""
    has_field_ids: bool
    def __init__(self, data: bytes, limit: int) -> None: ...
    def summaries(self, offsets: NDArray[np.int32]) -> NDArray[Any]: ...
    def statistics(self, offset: int) -> dict[int, Any]: ...

@final
class StoredSchema:
    width: int
    has_field_metadata: bool
    """Known after `kinds`."""
    def __init__(self, message: bytes) -> None: ...
    def kinds(self) -> NDArray[np.int32]: ...
    def narrowed(self, runs: Iterable[tuple[int, int]]) -> bytearray: ...
