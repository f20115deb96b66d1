from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Words: TypeAlias = NDArray[np.int64]
_Bytes: TypeAlias = NDArray[np.uint8]
_Flags: TypeAlias = NDArray[np.bool_]

def decimals(
    offsets: _Words,
    data: _Bytes,
    scale: int,
    precision: int,
    any_radix: bool,
    out: _Words,
    ok: _Flags,
) -> None: ...
def dates(offsets: _Words, data: _Bytes, out: _Words, ok: _Flags) -> None: ...
def times(offsets: _Words, data: _Bytes, nanos: bool, out: _Words, ok: _Flags) -> None: ...
def timestamps(
    offsets: _Words, data: _Bytes, nanos: bool, zoned: bool, out: _Words, ok: _Flags
) -> None: ...
def blobs(offsets: _Words, data: _Bytes, out_offsets: _Words, out: _Bytes, ok: _Flags) -> None: ...
