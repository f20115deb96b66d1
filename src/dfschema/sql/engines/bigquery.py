"""BigQuery."""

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
    "bigquery",
    refuses_repeated_names=True,
    pseudo_columns=word_set(
        "_table_suffix _partitiontime _partitiondate _file_name current_datetime"
    ),
    ungrouped="none",
    loose_types=frozenset(),
    unnests_fields=True,
    outputs_settle_names=True,
    own_signatures=DATE_FUNCTIONS,
    meanings_file="bigquery",
    fractions_are_floats=True,
    aliases_first=("GROUP BY", "HAVING", "QUALIFY", "ORDER BY"),
    types=type_names(
        **dict.fromkeys(word_set("tinyint smallint int"), "bigint"),
        decimal="decimal 38 9",
        time="time",
        timestamp="timestamp",
        datetime="timestamp",
        timestamptz="timestamptz",
    ),
    is_writable=True,
    fence=f"LIMIT {2**62}",
    groups_by_expressions=False,
    no_limit=str(2**62),
    features=(
        usual_features("EXCLUDE", "REPLACE", "WITH RECURSIVE", "a backslash in LIKE") - {"INTERVAL"}
    ),
    functions=(USUAL | PAIRS | word_set("starts_with bool_and bool_or random")),
    native=(
        {"/": "(CAST({0} AS FLOAT64) / {1})", "//": "DIV({0}, {1})", "round": "ROUND({0}, {1})"}
    ),
)
