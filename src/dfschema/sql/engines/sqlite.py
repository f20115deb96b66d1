"""SQLite."""

from dfschema.sql.engines.record import Dialect, words

DIALECT = Dialect(
    "sqlite",
    allows_duplicate_names=True,
    has_implicit_recursion=True,
    default_schema="main",
    quotes_may_be_text=True,
    names_values_from_one=True,
    pseudo_columns=words("rowid oid _rowid_"),
    table_functions=dict.fromkeys(
        ("json_each", "json_tree"),
        ("key", "value", "type", "atom", "id", "parent", "fullkey", "path"),
    ),
    ungrouped="any",
    joins_see_later_tables=True,
    divides_integers=True,
    divides_by_zero_to_null=True,
    truncates_casts=True,
    likes_ignore_case=True,
    own_signatures=words("strftime max min"),
    is_writable=True,
    features=(
        words("BOOLEAN GROUPS RANGE FILTER") | {"FULL JOIN", "WITH RECURSIVE", "EXCLUDE in a frame"}
    ),
    functions=(words("length trim ltrim rtrim nth_value & |")),
    native=(
        {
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
