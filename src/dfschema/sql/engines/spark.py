"""Spark SQL."""

from dfschema.sql.engines.record import (
    DATE_FUNCTIONS,
    PAIRS,
    USUAL,
    Dialect,
    table_columns,
    type_names,
    usual_features,
)
from dfschema.text import word_set

DIALECT = Dialect(
    "spark",
    pseudo_columns=word_set("_metadata"),
    table_functions=table_columns(range="id"),
    ungrouped="none",
    loose_types=word_set("string boolean"),
    inserts_fewer=True,
    own_signatures=DATE_FUNCTIONS | {"trunc", "to_timestamp"},
    meanings_file="spark",
    is_confirmed=True,
    regex_flavor="java",
    intersects_first=True,
    value_names=("col", 1),
    aliases_first=("HAVING", "ORDER BY"),
    types=type_names(
        tinyint="tinyint",
        int="int",
        float="float",
        decimal="decimal 10 0",
        varchar="text",
        binary="blob",
        time="time",
        **dict.fromkeys(word_set("timestamp timestamptz timestampltz timestampntz"), "timestamp"),
    ),
    is_writable=True,
    features=(usual_features("LATERAL", "RANGE", "FILTER", "a backslash in LIKE") - {"INTERVAL"}),
    functions=(
        USUAL | PAIRS | word_set("~~* contains starts_with greatest least bool_and bool_or random")
    ),
    guarded={"ln": "IF({0} = 0, DOUBLE('-inf'), IF({0} < 0, DOUBLE('nan'), LN({0})))"},
    native=(
        {"/": "(CAST({0} AS DOUBLE) / {1})", "//": "({0} DIV {1})", "round": "ROUND({0}, {1})"}
    ),
)
