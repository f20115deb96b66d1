"""T-SQL."""

from dfschema.sql.engines.record import DATE_FUNCTIONS, Dialect, table_columns, words

DIALECT = Dialect(
    "tsql",
    has_implicit_recursion=True,
    default_schema="dbo",
    uses_database=True,
    pseudo_columns=words("system_user user"),
    table_functions=table_columns(string_split="value ordinal"),
    ungrouped="none",
    divides_integers=True,
    truncates_casts=True,
    adds_strings=True,
    own_functions=words("log"),
    own_signatures=DATE_FUNCTIONS,
    is_writable=True,
    features=(frozenset({"FULL JOIN", "GROUPING SETS", "WITH RECURSIVE"})),
    functions=(words("trim ltrim rtrim")),
    native=({"//": "({0} / {1})", "round": "ROUND({0}, {1})"}),
)
