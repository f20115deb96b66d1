"""Finds the type that holds all the JSON values at one place, without loss."""

import json
import math
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from decimal import Decimal
from itertools import chain
from typing import Any, TypeAlias

import pyarrow as pa

from dfschema import types
from dfschema.sources.formats.text.limits import check_width
from dfschema.text import fold_case

MAX_DEPTH = 50
# How doubles that JSON lacks are written as strings.
_NOT_FINITE = {"NaN", "Infinity", "-Infinity"}

Path: TypeAlias = tuple[str, ...]
"""The keys that lead to a value, in one letter case."""


class Values:
    """What has been seen under one key, or in the lists under it."""

    __slots__ = ("_has_words", "_high", "_items", "_kinds", "_low", "fields")

    def __init__(self) -> None:
        self.fields: dict[str, Values] = {}
        self._items: Values | None = None
        self._kinds: set[type] = set()
        self._low = self._high = 0
        self._has_words = False

    def add(self, values: list[Any], depth: int = 0) -> None:
        if depth > MAX_DEPTH:
            raise RecursionError
        kinds = set(map(type, values))
        self._kinds |= kinds - {type(None)}

        def of(kind: type) -> list[Any]:
            return values if len(kinds) == 1 else [each for each in values if type(each) is kind]

        if int in kinds:
            integers = of(int)
            self._low, self._high = min(self._low, min(integers)), max(self._high, max(integers))
        if float in kinds and not self._has_words:
            # No double holds 1e400.
            self._has_words = any(map(math.isinf, of(float)))
        if str in kinds and not self._has_words:
            self._has_words = not _NOT_FINITE.issuperset(of(str))
        if list in kinds:
            self._items = self._items or Values()
            self._items.add(list(chain.from_iterable(of(list))), depth + 1)
        if dict in kinds:
            for key, column in _by_key(of(dict)).items():
                if key not in self.fields:
                    self.fields[key] = Values()
                self.fields[key].add(column, depth + 1)

    def type(self) -> tuple[pa.DataType, bool]:
        """Also says whether pyarrow's reader can read the values as that type."""
        kinds, magnitude = self._kinds, max(-self._low, self._high)
        if kinds == {list} and self._items:
            item, is_plain = self._items.type()
            return pa.list_(item), is_plain
        if kinds == {dict} and self.fields:
            found, plain = zip(*(each.type() for each in self.fields.values()), strict=True)
            return pa.struct(map(pa.field, self.fields, found)), all(plain)
        if kinds == {dict}:
            return pa.struct([]), False
        if not kinds:
            return types.NULL_TYPE, False
        if kinds in ({bool}, {str}):
            return types.BOOLEAN if bool in kinds else types.VARCHAR, True
        if kinds == {int} and -(2**63) <= self._low <= self._high < 2**63:
            return types.BIGINT, True
        if kinds == {int} and magnitude < 10**types.MAX_PRECISION:
            return types.HUGEINT, False
        if kinds <= {int, float, str} and not self._has_words and magnitude <= 2**53:
            return types.DOUBLE, str not in kinds
        return types.VARCHAR, False


def object_paths(type: pa.DataType, path: Path) -> Iterator[Path]:
    """Where `type`, which is at `path`, has objects with keys."""
    if pa.types.is_struct(type) and type.num_fields:
        yield path
    for index in range(type.num_fields):
        field = type.field(index)
        yield from object_paths(field.type, (*path, fold_case(field.name)))


def without_empty_objects(type: pa.DataType, path: Path, known: Container[Path]) -> pa.DataType:
    """Objects that never have a key are text, except at the paths where other files have keys."""
    fields = [
        field.with_type(without_empty_objects(field.type, (*path, fold_case(field.name)), known))
        for field in map(type.field, range(type.num_fields))
    ]
    if pa.types.is_struct(type):
        return pa.struct(fields) if fields or path in known else types.VARCHAR
    return pa.list_(fields[0]) if fields else type


def _by_key(objects: Iterable[dict[str, Any]]) -> dict[str, list[Any]]:
    columns = defaultdict(list)
    for each in objects:
        for key, value in each.items():
            columns[key].append(value)
    check_width(len(columns))
    return columns


class Number(str):
    """A fraction as it is spelled."""

    __slots__ = ()


def conformed(value: Any, type: pa.DataType) -> Any:
    """A parsed value as `pa.array` takes it for the type that `Values` found."""
    if value is None:
        return None
    if types.is_string(type):
        return value if isinstance(value, str) else _json_text(value)
    if isinstance(value, list):
        return [conformed(item, type.value_type) for item in value]
    if isinstance(value, dict):
        return {key: conformed(item, type[key].type) for key, item in value.items()}
    if types.is_float(type):
        return float(value)
    return Decimal(value) if types.is_decimal(type) else value


def _json_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_json_text, value))}]"
    if isinstance(value, dict):
        return f"{{{','.join(f'{_json_text(k)}:{_json_text(v)}' for k, v in value.items())}}}"
    return value if isinstance(value, Number) else json.dumps(value, ensure_ascii=False)
