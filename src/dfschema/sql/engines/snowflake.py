"""Snowflake."""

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
    "snowflake",
    has_implicit_recursion=True,
    default_schema="public",
    uses_database=True,
    fold=str.upper,
    names_values_from_one=True,
    pseudo_columns=words(
        "level connect_by_isleaf metadata$action metadata$isupdate metadata$row_id"
    ),
    table_functions=table_columns(
        flatten="seq key path index value this",
        split_to_table="seq index value",
        strtok_split_to_table="seq index value",
    ),
    ungrouped="none",
    loose_types=words("string boolean"),
    own_functions=words("concat greatest least regexp_replace"),
    own_signatures=DATE_FUNCTIONS | {"to_timestamp"},
    is_writable=True,
    features=(
        usual_features("EXCLUDE", "REPLACE", "LATERAL", "WITH RECURSIVE", "RANGE") - {"INTERVAL"}
    ),
    functions=(USUAL | PAIRS | words("~~* contains starts_with bool_and bool_or")),
    native=({"round": "ROUND({0}, {1})"}),
)
