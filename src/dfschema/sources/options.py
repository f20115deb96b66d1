"""What a user may say about files, where they do not say it themselves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa


@dataclass(frozen=True, slots=True)
class TextOptions:
    """How to read CSV and JSON Lines. None leaves a choice to what the file shows."""

    encoding: str | None = None
    delimiter: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    decimal: str | None = None
    date_format: str | None = None
    null_values: Sequence[str] | None = None
    types: Mapping[str, pa.DataType] | None = None
