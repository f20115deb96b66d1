"""T-SQL."""

from dfschema.sql.engines.record import (
    DATE_FUNCTIONS,
    Collation,
    Dialect,
    table_columns,
    type_names,
)
from dfschema.text import word_set

_BINARY = "COLLATE Latin1_General_100_BIN2"

DIALECT = Dialect(
    "tsql",
    has_implicit_recursion=True,
    default_schema="dbo",
    uses_database=True,
    has_methods=True,
    pseudo_columns=word_set("system_user user"),
    table_functions=table_columns(string_split="value ordinal"),
    ungrouped="none",
    adds_strings=True,
    own_signatures=DATE_FUNCTIONS,
    meanings_file="tsql",
    intersects_first=True,
    aliases_first=(),
    types=type_names(
        int="int", utinyint="utinyint", decimal="decimal 18 0", datetime2="timestamp", time="time"
    ),
    folds_constants=True,
    pads_text=True,
    is_writable=True,
    fence=f"LIMIT {2**62}",
    # Every collation ignores spaces at the end.
    collation=Collation(f"(({{0}} + NCHAR(0)) {_BINARY})", f"({{0}} {_BINARY})"),
    features=(frozenset({"FULL JOIN", "GROUPING SETS", "WITH RECURSIVE"})),
    functions=(word_set("lower upper trim ltrim rtrim")),
    native=({"/": "(CAST({0} AS FLOAT) / {1})", "//": "({0} / {1})", "round": "ROUND({0}, {1})"}),
)
