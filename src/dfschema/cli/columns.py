"""The tables that `dfschema schema` prints: columns, and how they differ between files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from dfschema.cli.arguments import UsageError
from dfschema.context import SessionContext
from dfschema.errors import PlanError
from dfschema.schema import DFSchema, views
from dfschema.sources.folders.drift import Drift
from dfschema.text import printable, quoted
from dfschema.types import sql_type, type_name
from dfschema.types.families import FAMILIES, TypeTest, type_test

_DRIFT = pa.schema(
    {
        "column": pa.string(),
        "type": pa.string(),
        "read_as": pa.string(),
        "files": pa.int64(),
        "first_file": pa.string(),
        "last_file": pa.string(),
    }
)


@dataclass(frozen=True, slots=True)
class Search:
    """What `--match` and `--type` ask for."""

    pattern: str | None
    has_type: TypeTest

    @classmethod
    def of(cls, pattern: str | None, type: str | None) -> "Search":
        search = cls(pattern, (lambda _: True) if type is None else _type_test(type))
        try:
            search.names_match([""])
        except pa.ArrowInvalid as error:
            raise UsageError(f"--match: {printable(str(error), 200)}") from error
        return search

    def names_match(self, names: list[str]) -> list[bool]:
        if self.pattern is None:
            return [True] * len(names)
        found = pc.match_substring_regex(pa.array(names, pa.string()), self.pattern)
        return list(found.to_pylist())


def _type_test(name: str) -> TypeTest:
    if family := type_test(name):
        return family
    wanted = type_name(_type_named(name))
    return lambda type: type_name(type) == wanted


def _type_named(name: str) -> pa.DataType:
    # Arrow's names come first, since they are what the listing shows: SQL's int8 has 64 bits.
    with suppress(ValueError):
        return pa.type_for_alias(name)
    with suppress(PlanError):
        return SessionContext().sql(f"SELECT CAST(NULL AS {name})").schema.field(0).type
    near = views.nearest(name.lower(), list(FAMILIES))
    advice = f"Did you mean {quoted(near[0])}?" if near else f"Families: {', '.join(FAMILIES)}"
    raise UsageError(f"--type {quoted(name)} is neither a type nor a family of types. {advice}")


def describe(schema: DFSchema, search: Search) -> pa.Table:
    """One row for each column."""
    pairs = zip(schema.to_arrow(), search.names_match(list(schema.names)), strict=True)
    fields = [field for field, matches in pairs if matches and search.has_type(field.type)]
    return pa.table(
        {
            "column": pa.array([field.name for field in fields], pa.string()),
            "type": pa.array([str(field.type) for field in fields], pa.string()),
            "nullable": pa.array([field.nullable for field in fields], pa.bool_()),
        }
    )


def describe_drift(drift: Drift, search: Search) -> pa.Table:
    """One row for each form of each column that has several, being absent among them."""
    rows = [dict(zip(_DRIFT.names, row, strict=True)) for row in _drift_rows(drift, search)]
    return pa.Table.from_pylist(rows, _DRIFT)


def _drift_rows(drift: Drift, search: Search) -> Iterator[tuple[object, ...]]:
    variants = [each.files for each in drift.variants]
    names = _short_names(drift.labels)
    otherwise = "string" if drift.has_guessed_types else "conflict"
    wanted = [n for n, matches in enumerate(search.names_match(drift.names)) if matches]
    # Conflicts first, so that a terminal shows them.
    for position in sorted(wanted, key=lambda n: drift.type_of(n) is not None):
        forms: dict[tuple[str, str], list[int]] = {}
        absent = set(range(len(variants)))
        for field, numbers in drift.columns[position]:
            forms.setdefault((field.name, str(field.type)), []).extend(numbers)
            absent.difference_update(numbers)
        if absent:
            forms[drift.names[position], "missing"] = list(absent)
        types = (sql_type(each.field.type) for each in drift.columns[position])
        if len(forms) > 1 and any(map(search.has_type, types)):
            common = drift.type_of(position)
            read_as = otherwise if common is None else str(common)
            for form, numbers in forms.items():
                groups = [variants[number] for number in numbers]
                first, last = min(each[0] for each in groups), max(each[-1] for each in groups)
                yield *form, read_as, sum(map(len, groups)), names[first], names[last]


def _short_names(labels: list[str]) -> list[str]:
    """Without the folder that they share, and fit for Arrow even if they are not UTF-8."""
    least, greatest = min(labels), max(labels)
    start = least.rfind("/") + 1
    while not greatest.startswith(least[:start]):
        start = least.rfind("/", 0, start - 1) + 1
    return [each[start:].encode(errors="backslashreplace").decode() for each in labels]
