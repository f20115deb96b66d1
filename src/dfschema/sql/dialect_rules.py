"""How each dialect differs from DuckDB, beyond the syntax that sqlglot reads."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def _columns(**rows: str) -> dict[str, tuple[str, ...]]:
    return {name: tuple(row.split()) for name, row in rows.items()}


EVERY_TYPE = _set("number string time boolean")
_DATE_FUNCTIONS = _set(
    "date_add date_sub date_diff datediff date_part datepart date_trunc datetrunc last_day"
)


@dataclass(frozen=True, slots=True)
class DialectRules:
    """The defaults are for a dialect of which we know nothing, and raise no false alarm."""

    name: str

    # Names
    default_schema: str = ""
    """Without one it depends on the connection, so in a check any schema may be the current one."""
    uses_database: bool = False
    """Whether `USE x` names what holds schemas, and not a schema."""
    fold: Callable[[str], str] | None = None
    """What becomes of a name without quotes, where a name in quotes must match exactly."""
    quotes_may_be_text: bool = False
    """Whether "abc" is a string unless a column has that name."""
    names_after_functions: bool = False
    """Whether the column of `count(*)` is called `count`."""
    names_values_from_one: bool = False
    """Whether the columns of VALUES are `column1` and so on."""
    pseudo_columns: frozenset[str] = frozenset()
    """Bare words that have a value in any query."""
    table_functions: Mapping[str, tuple[str, ...]] = field(default_factory=dict, compare=False)
    """The columns of those that always have the same. One that lists none has its alias."""

    # What is allowed
    ungrouped: str = "determined"
    """Which columns may stand beside an aggregate: "none", those "determined" by keys, or "any"."""
    loose_types: frozenset[str] = EVERY_TYPE
    """The families of types that convert by themselves to what an operator needs."""
    joins_see_later_tables: bool = False
    recurs_unasked: bool = False
    """Whether a CTE may read itself without RECURSIVE."""
    filters_by_having: bool = False
    """Whether HAVING in a query that does not group is a WHERE."""
    allows_twins: bool = False
    """Whether a name that a subquery has twice means the first."""
    unnests_fields: bool = False
    """Whether the fields of an unnested struct are columns, and `FROM t.list` unnests."""
    inserts_fewer: bool = False
    """Whether INSERT without a list of columns may leave out the last ones."""

    # What a query means, under `semantics="dialect"`
    divides_integers: bool = False
    fractional_functions: frozenset[str] = frozenset()
    """Those that give an integer in DuckDB, but whose quotient is not truncated."""
    divides_by_zero_to_null: bool = False
    truncates_casts: bool = False
    """Whether a cast to an integer drops the fraction, and does not round."""
    likes_ignore_case: bool = False
    adds_strings: bool = False
    own_functions: frozenset[str] = frozenset()
    """Those that have a name of DuckDB's, and other answers."""
    own_signatures: frozenset[str] = frozenset()
    """Those that have a name of DuckDB's, and other arguments."""

    @property
    def is_duckdb(self) -> bool:
        return self is DUCKDB


DUCKDB = DialectRules(
    "duckdb",
    default_schema="main",
    loose_types=frozenset(),
    pseudo_columns=_set("rowid user"),
)
_POSTGRES = DialectRules(
    "postgres",
    default_schema="public",
    fold=str.lower,
    names_after_functions=True,
    names_values_from_one=True,
    pseudo_columns=_set("ctid xmin xmax cmin cmax tableoid user system_user"),
    table_functions=_columns(
        json_each="key value",
        json_each_text="key value",
        jsonb_each="key value",
        jsonb_each_text="key value",
        json_array_elements="value",
        json_array_elements_text="value",
        jsonb_array_elements="value",
        jsonb_array_elements_text="value",
    )
    | dict.fromkeys(
        _set(
            """json_object_keys jsonb_object_keys jsonb_path_query regexp_matches
            regexp_split_to_table string_to_table generate_subscripts"""
        ),
        (),
    ),
    loose_types=frozenset(),
    inserts_fewer=True,
    divides_integers=True,
    fractional_functions=_set("date_part round floor ceil ceiling trunc sign"),
    own_signatures=_set("to_timestamp"),
)
_MYSQL = DialectRules(
    "mysql",
    filters_by_having=True,
    pseudo_columns=_set("utc_date utc_time utc_timestamp _rowid"),
    divides_by_zero_to_null=True,
    own_functions=_set("log concat greatest least length dayofweek to_days regexp_replace"),
    own_signatures=_DATE_FUNCTIONS,
)
_SQLITE = DialectRules(
    "sqlite",
    allows_twins=True,
    recurs_unasked=True,
    default_schema="main",
    quotes_may_be_text=True,
    names_values_from_one=True,
    pseudo_columns=_set("rowid oid _rowid_"),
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
    own_signatures=_set("strftime max min"),
)
_BIGQUERY = DialectRules(
    "bigquery",
    pseudo_columns=_set("_table_suffix _partitiontime _partitiondate _file_name current_datetime"),
    ungrouped="none",
    loose_types=frozenset(),
    unnests_fields=True,
    own_functions=_set("log concat greatest least regexp_replace regexp_extract"),
    own_signatures=_DATE_FUNCTIONS,
)
_SNOWFLAKE = DialectRules(
    "snowflake",
    recurs_unasked=True,
    default_schema="public",
    uses_database=True,
    fold=str.upper,
    names_values_from_one=True,
    pseudo_columns=_set(
        "level connect_by_isleaf metadata$action metadata$isupdate metadata$row_id"
    ),
    table_functions=_columns(
        flatten="seq key path index value this",
        split_to_table="seq index value",
        strtok_split_to_table="seq index value",
    ),
    ungrouped="none",
    loose_types=_set("string boolean"),
    own_functions=_set("concat greatest least regexp_replace"),
    own_signatures=_DATE_FUNCTIONS | {"to_timestamp"},
)
_TSQL = DialectRules(
    "tsql",
    recurs_unasked=True,
    default_schema="dbo",
    uses_database=True,
    pseudo_columns=_set("system_user user"),
    table_functions=_columns(string_split="value ordinal"),
    ungrouped="none",
    divides_integers=True,
    truncates_casts=True,
    adds_strings=True,
    own_functions=_set("log"),
    own_signatures=_DATE_FUNCTIONS,
)
_SPARK = DialectRules(
    "spark",
    pseudo_columns=_set("_metadata"),
    table_functions=_columns(range="id"),
    ungrouped="none",
    loose_types=_set("string boolean"),
    inserts_fewer=True,
    truncates_casts=True,
    own_functions=_set("log concat dayofweek regexp_replace"),
    own_signatures=_DATE_FUNCTIONS | {"trunc", "to_timestamp"},
)
_TRINO = DialectRules(
    "trino",
    ungrouped="none",
    loose_types=frozenset(),
    divides_integers=True,
    own_functions=_set("concat greatest least regexp_replace"),
    own_signatures=_DATE_FUNCTIONS,
)
_KNOWN = (DUCKDB, _POSTGRES, _MYSQL, _SQLITE, _BIGQUERY, _SNOWFLAKE, _TSQL, _SPARK, _TRINO)
_RULES = {each.name: each for each in _KNOWN} | {
    "redshift": replace(
        _POSTGRES, fold=None, loose_types=EVERY_TYPE, own_signatures=_DATE_FUNCTIONS
    ),
    "databricks": _SPARK,
    "presto": _TRINO,
    "athena": _TRINO,
}


def rules_of(dialect: str) -> DialectRules:
    """A name may have sqlglot's settings after a comma."""
    name = dialect.partition(",")[0].strip().lower()
    return _RULES.get(name) or DialectRules(name)


@cache
def vocabulary(dialect: str) -> Mapping[str, bool]:
    """The names of its functions, and whether each is an aggregate."""
    from importlib.resources import files

    listed = files("dfschema.sql") / "vocabulary" / f"{dialect}.txt"
    aggregates, _, others = (listed.read_text() if dialect in _RULES else "").partition("\n\n")
    return dict.fromkeys(others.split(), False) | dict.fromkeys(aggregates.split(), True)
