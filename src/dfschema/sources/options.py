"""What a user may say about files, where they do not say it themselves."""

import codecs
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from dfschema import types as sql
from dfschema.errors import PlanError
from dfschema.sources.allowance import Allowance
from dfschema.text import printable, quoted

_SQL_TYPES = {
    "varchar": sql.VARCHAR,
    "text": sql.VARCHAR,
    "boolean": sql.BOOLEAN,
    "int": sql.INTEGER,
    "integer": sql.INTEGER,
    "bigint": sql.BIGINT,
    "hugeint": sql.HUGEINT,
    "date": sql.DATE,
    "time": sql.TIME,
    "timestamp": sql.TIMESTAMP,
    "timestamptz": sql.TIMESTAMPTZ,
}
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True, slots=True)
class TextOptions:
    """How to read CSV and JSON Lines. None leaves a choice to what the file shows."""

    encoding: str | None = None
    delimiter: str | None = None
    quote: str | None = None
    """The empty string for a file in which quotes are text like any other."""
    skip_rows: int | None = None
    """Lines above the header, blank ones included."""
    header: int | None = None
    """True, False, or the number of header rows, of which the first has the names."""
    skip_footer: int | None = None
    """Rows at the end, blank ones aside."""
    decimal: str | None = None
    date_format: str | None = None
    null_values: Sequence[str] | None = None
    types: Mapping[str, pa.DataType | str] | None = None
    keep_empty_rows: bool = False
    """Rows of separators alone, and blank lines in a file of one column, are rows of NULLs."""
    sheet: str | int | None = None
    """Of a workbook: its name, or its number from 0."""
    allowance: Allowance = field(default_factory=lambda: Allowance(0), compare=False)
    """The session's, and no option of the user's."""

    def __post_init__(self) -> None:
        for name, (is_valid, wanted) in _RULES.items():
            value = getattr(self, name)
            if value is not None and not is_valid(value):
                raise PlanError(f"{name} must be {wanted}, not {printable(repr(value))}")
        if self.delimiter == ('"' if self.quote is None else self.quote):
            raise PlanError("delimiter and quote must differ")
        self.column_types()

    def column_types(self) -> dict[str, pa.DataType]:
        return {name: _column_type(name, type) for name, type in (self.types or {}).items()}

    @classmethod
    def parse_value(cls, name: str, text: str) -> Any:
        """An option's value from command-line text, which may be quoted as messages quote it."""
        if name not in _RULES:
            raise PlanError(f"no option named {quoted(name)}; there are {', '.join(_RULES)}")
        if len(text) > 1 and text[0] == text[-1] == "'":
            text = text[1:-1]
        match name:
            case "delimiter":
                return _DELIMITER_NAMES.get(text.lower(), text)
            case "header" | "keep_empty_rows" if text.lower() in ("true", "false"):
                return text.lower() == "true"
            case "header" | "skip_rows" | "skip_footer" if text.isdecimal():
                return int(text)
            case "null_values":
                return [each.strip(" '") for each in text.strip("[]").split(",")]
            case "types":
                pairs = (each.rpartition(":") for each in re.split(r",(?! *\d+\))", text))
                return {key.strip(" {'"): type.strip(" }'") for key, _, type in pairs}
        return text


def _column_type(name: str, given: object) -> pa.DataType:
    type = given
    if isinstance(given, str):
        try:
            if shape := re.fullmatch(r"decimal\((\d\d?), *(\d\d?)\)", given.lower()):
                type = pa.decimal128(*map(int, shape.groups()))
            else:
                type = _SQL_TYPES.get(given.lower()) or pa.type_for_alias(given)
        except ValueError:
            pass
    if not isinstance(type, pa.DataType) or not sql.has_bounds(type) or sql.is_null(type):
        raise PlanError(f"types: column {quoted(name)} cannot be read as {printable(str(given))}")
    return type


def _is_encoding(value: object) -> bool:
    try:
        return isinstance(value, str) and codecs.lookup(value)._is_text_encoding
    except (LookupError, ValueError):
        return False


def _is_date_format(value: object) -> bool:
    codes = re.findall("%(.?)", value) if isinstance(value, str) else []
    parts = [code.translate(str.maketrans("ybBI", "YmmH")) for code in codes]
    return len(parts) == len(set(parts)) and set("Ymd") <= set(parts) <= set("YmdHMSfpz")


def _is_mark(value: object) -> bool:
    return (
        isinstance(value, str) and re.fullmatch(r"(?a)(?![\r\n\w])[\x01-\x7f]", value) is not None
    )


def _is_count(value: object) -> bool:
    return isinstance(value, int) and value >= 0


def _holds_text(kind: Any) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind) and all(isinstance(each, str) for each in value)


_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "encoding": (_is_encoding, "the name of an encoding, such as 'cp1252'"),
    "delimiter": (_is_mark, "one ASCII character that is no letter, digit or line end"),
    "quote": (lambda value: value in ('"', "'", ""), "a double or single quote, or empty"),
    "skip_rows": (_is_count, "a number of lines"),
    "header": (_is_count, "True, False or a number of rows"),
    "skip_footer": (_is_count, "a number of rows"),
    "decimal": (lambda value: value in (".", ","), "'.' or ','"),
    "date_format": (_is_date_format, "a format with a day, a month and a year, such as '%d/%m/%Y'"),
    "null_values": (_holds_text(list | tuple), "a list of strings"),
    "types": (_holds_text(Mapping), "a mapping from column names to types"),
    "keep_empty_rows": (lambda value: isinstance(value, bool), "True or False"),
    "sheet": (lambda value: isinstance(value, str) or _is_count(value), "a name or a number"),
}
TEXT_OPTIONS = tuple(_RULES)
