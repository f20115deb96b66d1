"""Trino."""

from dfschema.sql.engines.record import (
    DATE_FUNCTIONS,
    PAIRS,
    USUAL,
    Dialect,
    type_names,
    usual_features,
)
from dfschema.text import word_set

DIALECT = Dialect(
    "trino",
    ungrouped="none",
    unnests_rows=True,
    loose_types=frozenset(),
    own_signatures=DATE_FUNCTIONS,
    meanings_file="trino",
    regex_flavor="java",
    intersects_first=True,
    value_names=("_col", 0),
    aliases_first=("ORDER BY",),
    types=type_names(
        tinyint="tinyint",
        int="int",
        float="float",
        decimal="decimal 38 0",
        varchar="text",
        timestamp="timestamp",
        time="time",
    ),
    is_writable=True,
    fence=f"LIMIT {2**62}",
    features=(
        usual_features("LATERAL", "WITH RECURSIVE", "GROUPS", "RANGE", "FILTER") - {"INTERVAL"}
    ),
    functions=(USUAL | PAIRS | word_set("starts_with strpos bool_and bool_or random")),
    native=({"/": "(CAST({0} AS DOUBLE) / {1})", "//": "({0} / {1})", "round": "ROUND({0}, {1})"}),
)
