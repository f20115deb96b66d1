"""MySQL."""

from dfschema.sql.engines.record import (
    DATE_FUNCTIONS,
    STATISTICS,
    USUAL,
    Collation,
    Dialect,
    type_names,
)
from dfschema.text import word_set

# It has no NaN and no infinity, so an overflow stops the query.
_DIVISOR = "IF({1} = 0, 9223372036854775807 + ({1} = 0), {1})"
_BINARY = "(CONVERT({0} USING utf8mb4) COLLATE utf8mb4_0900_bin)"

DIALECT = Dialect(
    "mysql",
    refuses_last_commas=True,
    filters_by_having=True,
    upserts_see_source=True,
    creates_by_name=True,
    has_dotted_fields=False,
    outputs_settle_names=True,
    names_after_text=True,
    pseudo_columns=word_set("utc_date utc_time utc_timestamp _rowid"),
    own_signatures=DATE_FUNCTIONS,
    meanings_file="mysql",
    is_confirmed=True,
    regex_flavor="icu",
    booleans_are_numbers=True,
    compares_rows=True,
    intersects_first=True,
    value_names=("column_", 0),
    types=type_names(decimal="decimal 10 0", char="text", datetime="timestamp"),
    using_order="table",
    folds_constants=True,
    keeps_scales=True,
    is_writable=True,
    fence=f"LIMIT {2**64 - 1}",
    collation=Collation(_BINARY, _BINARY),
    groups_by_expressions=False,
    own_aggregates={"string_agg": "op_string_agg", "first": "any_value"},
    guarded={
        "/": f"(CAST({{0}} AS DOUBLE) / {_DIVISOR})",
        "//": f"({{0}} DIV {_DIVISOR})",
        "%": f"({{0}} % {_DIVISOR})",
        "sqrt": "SQRT(IF({0} < 0, EXP(710 - {0}), {0}))",
        "ln": "LN(IF({0} <= 0, EXP(710 - {0}), {0}))",
    },
    no_limit=str(2**64 - 1),
    features=(word_set("BOOLEAN LATERAL RANGE") | {"WITH RECURSIVE", "a backslash in LIKE"}),
    functions=(USUAL - STATISTICS | word_set("reverse random")),
    native=(
        {
            "/": "(CAST({0} AS DOUBLE) / {1})",
            "//": "({0} DIV {1})",
            "round": "ROUND({0}, {1})",
            **{name: f"{name.upper()}({{0}})" for name in STATISTICS},
        }
    ),
)
