"""Snowflake."""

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
    "snowflake",
    has_implicit_recursion=True,
    default_schema="public",
    uses_database=True,
    uses_what_it_creates=True,
    has_stages=True,
    has_dotted_fields=False,
    joins_see_aliases=True,
    outputs_settle_names=True,
    fold=str.upper,
    value_names=("column", 1),
    pseudo_columns=word_set(
        """level connect_by_isleaf metadata$action metadata$isupdate metadata$row_id
        metadata$filename metadata$file_row_number metadata$file_last_modified nextval"""
    ),
    table_functions=table_columns(
        flatten="seq key path index value this",
        split_to_table="seq index value",
        strtok_split_to_table="seq index value",
    ),
    ungrouped="none",
    loose_types=word_set("string boolean"),
    own_signatures=DATE_FUNCTIONS | {"to_timestamp"},
    meanings_file="snowflake",
    exponents_are_exact=True,
    intersects_first=True,
    aliases_first=(),
    whole_frames=word_set("first_value last_value nth_value"),
    types=type_names(
        **dict.fromkeys(word_set("tinyint smallint int"), "bigint"),
        decimal="decimal 38 0",
        float="double",
        varchar="text",
        time="time",
        **dict.fromkeys(word_set("datetime timestamp timestampntz"), "timestamp"),
    ),
    is_writable=True,
    fence=f"LIMIT {2**62}",
    features=(
        usual_features("EXCLUDE", "REPLACE", "LATERAL", "WITH RECURSIVE", "RANGE") - {"INTERVAL"}
    ),
    functions=(USUAL | PAIRS | word_set("~~* contains starts_with bool_and bool_or")),
    native=({"/": "(CAST({0} AS DOUBLE) / {1})", "round": "ROUND({0}, {1})"}),
)
