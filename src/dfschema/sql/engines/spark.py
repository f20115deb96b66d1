"""Spark SQL."""

from dfschema.sql.engines.record import (
    DATE_FUNCTIONS,
    PAIRS,
    USUAL,
    Dialect,
    table_columns,
    usual_features,
    words,
)

DIALECT = Dialect(
    "spark",
    pseudo_columns=words("_metadata"),
    table_functions=table_columns(range="id"),
    ungrouped="none",
    loose_types=words("string boolean"),
    inserts_fewer=True,
    truncates_casts=True,
    own_functions=words("log concat dayofweek regexp_replace"),
    own_signatures=DATE_FUNCTIONS | {"trunc", "to_timestamp"},
    is_writable=True,
    features=(usual_features("LATERAL", "RANGE", "FILTER", "a backslash in LIKE") - {"INTERVAL"}),
    functions=(
        USUAL | PAIRS | words("~~* contains starts_with greatest least bool_and bool_or random")
    ),
    native=({"//": "({0} DIV {1})", "round": "ROUND({0}, {1})"}),
)
