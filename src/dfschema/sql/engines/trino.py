"""Trino."""

from dfschema.sql.engines.record import DATE_FUNCTIONS, PAIRS, USUAL, Dialect, usual_features, words

DIALECT = Dialect(
    "trino",
    ungrouped="none",
    loose_types=frozenset(),
    divides_integers=True,
    own_functions=words("concat greatest least regexp_replace"),
    own_signatures=DATE_FUNCTIONS,
    is_writable=True,
    features=(
        usual_features("LATERAL", "WITH RECURSIVE", "GROUPS", "RANGE", "FILTER") - {"INTERVAL"}
    ),
    functions=(USUAL | PAIRS | words("starts_with strpos bool_and bool_or random")),
    native=({"//": "({0} / {1})", "round": "ROUND({0}, {1})"}),
)
