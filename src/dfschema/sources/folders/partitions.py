"""Makes columns of `key=value` folders."""

import re
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import unquote

import pyarrow as pa

from dfschema import compute as pc
from dfschema import types
from dfschema.errors import ExecutionError
from dfschema.sources.files import file_error, reading, shown
from dfschema.sources.folders.listing import Listed
from dfschema.sources.protocol import ColumnFilter
from dfschema.text import fold_case, listing, quoted
from dfschema.types.casts import cast_array

NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
_INTEGER = re.compile(r"0|-?[1-9][0-9]*")
_FRACTION = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]+)?")
_PADDED = re.compile(r"[0-9]{1,3}")
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_INFINITIES = {"infinity", "-infinity"}
# Here a leading zero is padding. Anywhere else it is part of a code, such as zip=01234.
_CALENDAR_KEY = re.compile(r"(.*_)?(quarter|month|week|day|hour|minute|second|mm|dd|hh)", re.I)
_COMPARISONS = {
    "=": "equal",
    "<": "less",
    "<=": "less_equal",
    ">": "greater",
    ">=": "greater_equal",
}


def partition_texts(files: Sequence[Listed]) -> dict[str, list[str | None]]:
    """For each key, its value at each file. All files must have the same keys."""
    found = [_keys(each) for each in files]
    first = found[0]
    for each, keys in zip(files, found, strict=True):
        if keys.keys() != first.keys():
            raise file_error(
                each.file.label,
                f"its folders give {_described(keys)}, "
                f"but those of {shown(files[0].file.label)} give {_described(first)}",
            )
    return {name: [keys[key][1] for keys in found] for key, (name, _) in first.items()}


def _keys(listed: Listed) -> dict[str, tuple[str, str | None]]:
    """Each key's name and value, by its folded name."""
    keys: dict[str, tuple[str, str | None]] = {}
    for folder in listed.partitions:
        with reading(listed.file.label):
            name, value = key_of(folder)
        if fold_case(name) in keys:
            raise file_error(listed.file.label, f"its folders give the key {quoted(name)} twice")
        keys[fold_case(name)] = name, value
    return keys


def key_of(folder: str) -> tuple[str, str | None]:
    name, value = map(_decoded, folder.split("=", 1))
    return name, None if value == NULL_VALUE else value


def _decoded(text: str) -> str:
    """Raises for a folder whose name is not UTF-8. An escape that is not stays as it is."""
    text.encode()
    try:
        return unquote(text, errors="strict")
    except UnicodeDecodeError:
        return text


def _described(keys: dict[str, tuple[str, str | None]]) -> str:
    names = listing((quoted(name) for name, _ in keys.values()), len(keys), limit=4)
    return f"the partition keys {names}" if keys else "no partition keys"


def inferred(name: str, texts: list[str | None]) -> pa.Array:
    """Numbers or dates if all of the values are, and otherwise strings."""
    values = {each for each in set(texts) if each is not None and not _is_null(each)}
    integer = _PADDED if _CALENDAR_KEY.fullmatch(name) else _INTEGER
    with suppress(pa.ArrowInvalid, ExecutionError):
        if values and all(_INTEGER.fullmatch(each) or integer.fullmatch(each) for each in values):
            return _converted(texts, types.BIGINT)
        if values and (type := _fraction_type(values)):
            return _converted(texts, type)
        if (finite := values - _INFINITIES) and all(map(_DATE.fullmatch, finite)):
            return _converted(texts, types.DATE)
    return pa.array(texts, pa.string())


def _fraction_type(values: set[str]) -> pa.DataType | None:
    """One that prints them as they are written, so that the versions 1.1 and 1.10 stay apart."""
    if not all(map(_FRACTION.fullmatch, values)):
        return None
    numbers = {float(each): each for each in values}
    is_shortest = all(repr(number) in (each, f"{each}.0") for number, each in numbers.items())
    if is_shortest and len(numbers) == len(values):
        return types.DOUBLE
    scale, *others = {len(each.partition(".")[2]) for each in values}
    is_decimal = not others and 0 < scale < types.MAX_PRECISION and "e" not in "".join(values)
    return pa.decimal128(types.MAX_PRECISION, scale) if is_decimal else None


def parsed(
    name: str, texts: list[str | None], type: pa.DataType, files: Sequence[Listed]
) -> pa.Array:
    """The values of a key whose type the files or the user give."""
    values = {}
    for text, each in zip(texts, files, strict=True):
        try:
            if text not in values:
                values[text] = _converted([text], type)
        except (pa.ArrowException, ExecutionError) as error:
            raise file_error(
                each.file.label,
                f"column {quoted(name)} is {types.type_name(type)}, "
                f"but its folder gives it the value {quoted(str(text))}",
            ) from error
    return pa.concat_arrays([values[text] for text in texts])


def _is_null(text: str | None) -> bool:
    """In a key that is not text. Older versions of DuckDB name a NULL's folder `k=NULL`."""
    return text is None or text.upper() == "NULL"


def _converted(texts: list[str | None], type: pa.DataType) -> pa.Array:
    """Raises for a value that `type` cannot hold exactly, where CAST would round it."""
    if types.is_string(type) or types.is_binary(type):
        return pa.array(texts, pa.string()).cast(type)
    array = pa.array([None if _is_null(each) else each for each in texts], pa.string())
    if types.is_numeric(type):
        return array.cast(type)
    values = cast_array(array, type)
    if types.is_time(type) or types.is_date(type) or types.is_timestamp(type):
        finest = pa.time64("ns") if types.is_time(type) else pa.timestamp("ns", "UTC")
        kept, given = (cast_array(each, finest, null_on_error=True) for each in (values, array))
        if pc.any(pc.not_equal(kept, given)).as_py():
            raise ExecutionError(f"{types.type_name(type)} would round the value")
    return values


def may_pass(values: pa.Array, filter: ColumnFilter) -> list[bool]:
    """For each file, whether the value of its key can pass the filter."""
    # pyarrow compares NaN and -0.0 in other ways than SQL does.
    if filter.value is None or types.is_float(values.type):
        passes = values.is_null() if filter.operator == "is_null" else values.is_valid()
    elif filter.operator == "in":
        passes = pc.is_in(values, filter.value)
    else:
        passes = pc.call_function(_COMPARISONS[filter.operator], [values, filter.value])
    return list(map(bool, passes.to_pylist()))
