"""SQLite."""

from dfschema.sql.engines.record import Dialect
from dfschema.text import word_set

# It has no NaN, and no plainer way to raise an error.
_FAIL = "JSON_EXTRACT('0', 'the result is not a number')"
_POWER = f"IIF({{0}} < 0 AND {{1}} <> ROUND({{1}}), {_FAIL}, POWER({{0}}, {{1}}))"

DIALECT = Dialect(
    "sqlite",
    refuses_last_commas=True,
    has_dotted_fields=False,
    allows_duplicate_names=True,
    has_implicit_recursion=True,
    default_schema="main",
    views_follow="renames",
    quotes_may_be_text=True,
    value_names=("column", 1),
    names_after_text=True,
    pseudo_columns=word_set("rowid oid _rowid_"),
    table_functions=dict.fromkeys(
        ("json_each", "json_tree"),
        ("key", "value", "type", "atom", "id", "parent", "fullkey", "path"),
    ),
    ungrouped="any",
    joins_see_later_tables=True,
    own_signatures=word_set("strftime max min"),
    meanings_file="sqlite",
    is_confirmed=True,
    booleans_are_numbers=True,
    fractions_are_floats=True,
    has_dynamic_types=True,
    compares_rows=True,
    intersects_first=False,
    aliases_first=(),
    types={
        **dict.fromkeys(word_set("tinyint smallint int bigint"), "bigint"),
        **dict.fromkeys(word_set("float double"), "double"),
        **dict.fromkeys(word_set("text char varchar"), "text"),
    },
    using_order="",
    is_writable=True,
    fence="LIMIT -1 OFFSET 0",
    features=(
        word_set("BOOLEAN GROUPS RANGE FILTER")
        | {"FULL JOIN", "WITH RECURSIVE", "EXCLUDE in a frame"}
    ),
    functions=(word_set("length trim ltrim rtrim nth_value & |")),
    own_aggregates={"string_agg": "op_string_agg", "first": ""},
    guarded={
        "/": f"CASE WHEN {{1}} <> 0 THEN CAST({{0}} AS REAL) / {{1}} WHEN {{0}} = {{1}} "
        f"THEN {_FAIL} WHEN {{1}} = 0 THEN {{0}} * 9e999 END",
        "//": f"({{0}} / IIF({{1}} = 0, {_FAIL}, {{1}}))",
        "%": f"({{0}} % IIF({{1}} = 0, {_FAIL}, {{1}}))",
        "sqrt": f"SQRT(IIF({{0}} < 0, {_FAIL}, {{0}}))",
        "ln": f"CASE WHEN {{0}} = 0 THEN -9e999 WHEN {{0}} < 0 THEN {_FAIL} ELSE LN({{0}}) END",
        **dict.fromkeys(("pow", "**"), _POWER),
    },
    native=(
        {
            "/": "(CAST({0} AS REAL) / {1})",
            "//": "({0} / {1})",
            "glob": "({0} GLOB {1})",
            "round": "ROUND({0}, {1})",
            "contains": "(INSTR({0}, {1}) > 0)",
            "strpos": "INSTR({0}, {1})",
            "starts_with": "(INSTR({0}, {1}) = 1)",
            "bool_and": "MIN({0})",
            "bool_or": "MAX({0})",
            "DATE": "DATE({0})",
            "TIMESTAMP": "DATETIME({0})",
            **{
                unit: f"CAST(STRFTIME('%{code}', {{0}}) AS INTEGER)"
                for unit, code in zip(
                    ("year", "month", "day", "hour", "minute"), "YmdHM", strict=True
                )
            },
        }
    ),
)
