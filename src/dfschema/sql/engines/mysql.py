"""MySQL."""

from dfschema.sql.engines.record import DATE_FUNCTIONS, STATISTICS, USUAL, Dialect, words

DIALECT = Dialect(
    "mysql",
    filters_by_having=True,
    pseudo_columns=words("utc_date utc_time utc_timestamp _rowid"),
    divides_by_zero_to_null=True,
    own_functions=words("log concat greatest least length dayofweek to_days regexp_replace"),
    own_signatures=DATE_FUNCTIONS,
    is_writable=True,
    features=(words("BOOLEAN LATERAL RANGE") | {"WITH RECURSIVE", "a backslash in LIKE"}),
    functions=(USUAL - STATISTICS | words("reverse random")),
    native=(
        {
            "//": "({0} DIV {1})",
            "round": "ROUND({0}, {1})",
            **{name: f"{name.upper()}({{0}})" for name in STATISTICS},
        }
    ),
)
