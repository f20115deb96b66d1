"""All that we know of a dialect, for reading it, checking it and writing it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from dfschema.errors import UnsupportedError
from dfschema.text import word_set

if TYPE_CHECKING:
    from dfschema.sql.engines.meanings import Meanings


def table_columns(**rows: str) -> dict[str, tuple[str, ...]]:
    return {name: tuple(row.split()) for name, row in rows.items()}


def type_names(**renamed: str) -> dict[str, str]:
    return {**CORE_TYPES, **renamed}


CORE_TYPES = {name: name for name in word_set("boolean smallint bigint double decimal date text")}
EVERY_TYPE = word_set("number string time boolean")
DATE_FUNCTIONS = word_set(
    "date_add date_sub date_diff datediff date_part datepart date_trunc datetrunc last_day"
)


SHARED_FUNCTIONS = word_set(
    """abs acos acosh age any any_value arg_max arg_min argmax argmin ascii asin asinh atan atan2
    atanh avg bit_length bool_and bool_or case cast cbrt ceil ceiling century char_length
    character_length chr coalesce columns concat concat_ws contains corr cos cosh cot count count_if
    countif covar_pop covar_samp cume_dist current_date date_add date_diff date_part date_sub
    date_trunc datediff datepart datesub datetrunc day dayname dayofmonth dayofweek dayofyear decade
    degrees dense_rank ends_with epoch epoch_ms epoch_ns epoch_us era exists exp extract first_value
    floor get_current_timestamp greatest grouping grouping_id hour if ifnull ilike_escape instr
    is_distinct_from is_not_distinct_from is_not_null is_null isfinite isinf isnan isodow isoyear
    julian lag last_day last_value lcase lead least left len length like_escape ln log log10 log2
    lower lpad ltrim make_date make_time make_timestamp max max_by mean median microsecond
    millennium millisecond min min_by minute mod month monthname nanosecond negate not now nth_value
    ntile nullif ord overlay percent_rank pi position pow power prefix quantile quantile_cont
    quantile_disc quarter radians random rank regexp_extract regexp_full_match regexp_matches
    regexp_replace repeat replace reverse right round row_number rpad rtrim second sign sin sinh
    split_part sqrt starts_with stddev stddev_pop stddev_samp strftime strlen strpos strptime
    struct_extract substr substring suffix sum tan tanh timezone timezone_hour timezone_minute
    to_centuries to_days to_decades to_hours to_microseconds to_millennia to_milliseconds to_minutes
    to_months to_quarters to_seconds to_timestamp to_weeks to_years today transaction_timestamp trim
    trunc try_cast try_strptime typeof ucase unicode unpack upper var_pop var_samp variance week
    weekday weekofyear xor year yearweek"""
)
_WRITTEN_EVERYWHERE = word_set(
    """= <> < <= > >= is_distinct_from is_not_distinct_from not is_null is_not_null + - * / % negate
    || ~~ abs ceil floor nullif replace sign substring sqrt exp ln pow ** year month day
    count sum min max avg row_number rank dense_rank percent_rank cume_dist ntile lag lead
    first_value last_value"""
)
STATISTICS = word_set("stddev_samp stddev_pop var_samp var_pop")
USUAL = STATISTICS | word_set("lower upper length trim ltrim rtrim hour minute quarter nth_value")
PAIRS = word_set("corr covar_samp covar_pop")


def usual_features(*names: str) -> frozenset[str]:
    return frozenset({"FULL JOIN", "BOOLEAN", "INTERVAL", "GROUPING SETS", *names})


class Collation(NamedTuple):
    """The forms that make an engine compare text by its bytes."""

    key: str
    """A value to compare, sort and group by."""
    value: str
    """One that is also the same text."""
    usual: str = "{0}"
    """Takes the collation off a result, for the sake of `upper` and `lower`."""
    changes_equality: bool = True


@dataclass(frozen=True)
class Dialect:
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
    names_after_text: bool = False
    """Whether it is called `count(*)`, as it was typed."""
    value_names: tuple[str, int] = ("col", 0)
    """What the columns of VALUES are called, and the number of the first."""
    aliases_first: tuple[str, ...] = ("HAVING",)
    """The clauses in whose expressions an alias hides the column of its name."""
    outputs_settle_names: bool = False
    """Whether from GROUP BY on, a name that several tables have means the output of that name."""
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
    joins_see_aliases: bool = False
    has_dotted_fields: bool = True
    """Whether the `a` of `a.b` may be a column, and not a table."""
    has_methods: bool = False
    has_stages: bool = False
    """Whether FROM may name `@files`, of whose columns nothing is known."""
    has_implicit_recursion: bool = False
    """Whether a CTE may read itself without RECURSIVE."""
    filters_by_having: bool = False
    """Whether HAVING in a query that does not group is a WHERE."""
    allows_duplicate_names: bool = False
    """Whether a name that a subquery has twice means the first."""
    unnests_fields: bool = False
    """Whether the fields of an unnested struct are columns, and `FROM t.list` unnests."""
    unnests_rows: bool = False
    """Whether an unnested struct is only its fields."""
    upserts_see_source: bool = False
    """Whether the UPDATE of an upsert may read the tables that its SELECT does."""
    creates_by_name: bool = False
    """Whether `CREATE TABLE t (a INT) SELECT b` has both columns."""
    inserts_fewer: bool = False
    """Whether INSERT without a list of columns may leave out the last ones."""

    uses_what_it_creates: bool = False
    """Whether a new schema or database becomes the current one."""
    refuses_last_commas: bool = False
    refuses_repeated_names: bool = False
    """In a table or a view that is made from a query."""
    has_strict_ddl: bool = False
    """Whether even with IF EXISTS, a statement must name the kind of its object rightly."""
    views_follow: str = "nothing"
    """What a view keeps hold of: "nothing" but names, "renames", or "everything" that it reads.

    In the last case, the engine refuses a change that would break a view.
    """

    # What a query means, under `semantics="dialect"`
    meanings_file: str = "core"
    """Its functions, operators and casts, in `meanings/`."""
    types: Mapping[str, str] = field(default_factory=lambda: CORE_TYPES, compare=False)
    """By sqlglot's name for a type, ours, and for DECIMAL the default precision and scale."""
    is_confirmed: bool = False
    """Whether the engine itself checks the entries, and gave the whole vocabulary."""
    regex_flavor: str = "re2"
    booleans_are_numbers: bool = False
    fractions_are_floats: bool = False
    """Whether 1.5 is a DOUBLE."""
    exponents_are_exact: bool = False
    """Whether 1e3 is a NUMERIC."""
    has_dynamic_types: bool = False
    compares_rows: bool = False
    """Whether rows compare field by field, so that a NULL leaves the answer unknown."""
    intersects_first: bool | None = None
    """Whether INTERSECT binds more tightly than UNION. None if that is not known."""
    using_order: str = "listed"
    """How `*` orders the columns of USING before the rest: as "listed" or in their "table"."""
    folds_constants: bool = False
    """Whether text that comes from no table ignores case."""
    keeps_scales: bool = False
    """Whether each decimal that a CASE picks keeps its own scale, which its text shows."""
    pads_text: bool = False
    """Whether spaces at the end of a text do not count, in any collation."""
    whole_frames: frozenset[str] = frozenset()
    """The window functions whose default frame is the whole partition."""

    # For checks, and `semantics="dfschema"`
    adds_strings: bool = False
    own_signatures: frozenset[str] = frozenset()
    """Functions that have a name of DuckDB's, and other arguments."""

    # What `to_sql` can write with DuckDB's meaning. Anything else is refused, not approximated.
    is_writable: bool = False
    features: frozenset[str] = frozenset()
    """Clauses and forms, by the names that errors give them."""
    functions: frozenset[str] = frozenset()
    """Beyond those of every dialect."""
    native: Mapping[str, str] = field(default_factory=dict, compare=False)
    """In its own syntax, what sqlglot would give another meaning."""
    own_aggregates: Mapping[str, str] = field(default_factory=dict, compare=False)
    """For a query that goes back to its dialect: by our aggregate, the entry that it came from."""
    guarded: Mapping[str, str] = field(default_factory=dict, compare=False)
    """The same, unless the last argument is a positive constant. The engine would give NULL."""
    groups_by_expressions: bool = True
    """Whether it knows a computed key again inside other expressions."""
    collation: Collation | None = None
    """None if its text compares by bytes already."""
    no_limit: str = ""
    """The LIMIT that stands for none, where OFFSET needs one."""
    fence: str = ""
    """What ends a subquery, drops no row, and keeps conditions from moving into it."""
    is_source: bool = False
    """Whether the plan that is being written was read from this dialect."""

    @property
    def is_duckdb(self) -> bool:
        return self.name == "duckdb"

    @cached_property
    def vocabulary(self) -> Mapping[str, bool]:
        """The names of its functions, and whether each is an aggregate."""
        from importlib.resources import files

        listed = files(__package__) / f"{self.name}.txt"
        aggregates, _, others = (listed.read_text() if self.is_writable else "").partition("\n\n")
        return dict.fromkeys(others.split(), False) | dict.fromkeys(aggregates.split(), True)

    @property
    def meanings(self) -> "Meanings":
        from dfschema.sql.engines.meanings import meanings_named

        return meanings_named(self.meanings_file)

    def has(self, feature: str) -> bool:
        return self.is_duckdb or feature in self.features

    def has_function(self, name: str) -> bool:
        return (
            (self.is_duckdb and name != "ewm_avg")
            or name in _WRITTEN_EVERYWHERE
            or name in self.functions
            or name in self.native
        )

    def require(self, feature: str) -> None:
        if not self.has(feature):
            raise self.lacks(feature)

    def lacks(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{what} cannot be written in {self.name} with the same meaning")
