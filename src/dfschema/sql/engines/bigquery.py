"""BigQuery."""

from dfschema.sql.engines.record import DATE_FUNCTIONS, PAIRS, USUAL, Dialect, usual_features, words

DIALECT = Dialect(
    "bigquery",
    pseudo_columns=words("_table_suffix _partitiontime _partitiondate _file_name current_datetime"),
    ungrouped="none",
    loose_types=frozenset(),
    unnests_fields=True,
    own_functions=words("log concat greatest least regexp_replace regexp_extract"),
    own_signatures=DATE_FUNCTIONS,
    is_writable=True,
    features=(
        usual_features("EXCLUDE", "REPLACE", "WITH RECURSIVE", "a backslash in LIKE") - {"INTERVAL"}
    ),
    functions=(USUAL | PAIRS | words("starts_with bool_and bool_or random")),
    native=({"//": "DIV({0}, {1})", "round": "ROUND({0}, {1})"}),
)
