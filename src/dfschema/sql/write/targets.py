"""What each dialect can say with DuckDB's meaning. Anything else is refused, not approximated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from dfschema.errors import UnsupportedError
from dfschema.sql.dialect_rules import rules_of
from dfschema.text import quoted


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_EVERYWHERE = _set(
    """= <> < <= > >= is_distinct_from is_not_distinct_from not is_null is_not_null + - * / % negate
    || ~~ abs ceil floor lower upper nullif replace sign substring sqrt exp ln pow ** year month day
    count sum min max avg row_number rank dense_rank percent_rank cume_dist ntile lag lead
    first_value last_value"""
)
_STATISTICS = _set("stddev_samp stddev_pop var_samp var_pop")
_USUAL = _STATISTICS | _set("length trim ltrim rtrim hour minute quarter nth_value")
_PAIRS = _set("corr covar_samp covar_pop")


@dataclass(frozen=True, slots=True)
class Target:
    name: str
    features: frozenset[str]
    """Clauses and forms, by the names that errors give them."""
    functions: frozenset[str] = frozenset()
    """Beyond those of every dialect."""
    native: Mapping[str, str] = field(default_factory=dict)
    """In its own syntax, what sqlglot would give another meaning."""

    @property
    def is_duckdb(self) -> bool:
        return self.name == "duckdb"

    def has(self, feature: str) -> bool:
        return self.is_duckdb or feature in self.features

    def has_function(self, name: str) -> bool:
        return (
            self.is_duckdb or name in _EVERYWHERE or name in self.functions or name in self.native
        )

    def require(self, feature: str) -> None:
        if not self.has(feature):
            raise self.lacks(feature)

    def lacks(self, what: str) -> UnsupportedError:
        return UnsupportedError(f"{what} cannot be written in {self.name} with the same meaning")


def _features(*names: str) -> frozenset[str]:
    return frozenset({"FULL JOIN", "BOOLEAN", "INTERVAL", "GROUPING SETS", *names})


_TARGETS = (
    Target("duckdb", frozenset()),
    Target(
        "postgres",
        _features(
            *("LATERAL", "WITH RECURSIVE", "VALUES", "GROUPS", "RANGE", "EXCLUDE in a frame"),
            *("FILTER", "ORDER BY in an aggregate", "a backslash in LIKE", "rounding casts"),
            *("TIMESTAMP WITH TIME ZONE", "TIME", "BLOB", "UUID", "NaN", "casts from text"),
        ),
        _USUAL
        | _PAIRS
        | _set(
            """~~* greatest least concat concat_ws starts_with strpos reverse
            md5 bool_and bool_or string_agg date_trunc random sin cos tan atan atan2 & | series"""
        ),
        {
            "//": "({0} / {1})",
            "round": "ROUND({0}, {1})",
            "contains": "(STRPOS({0}, {1}) > 0)",
            "floor": "FLOOR({0})",
            "quantile_cont": "PERCENTILE_CONT({1}) WITHIN GROUP (ORDER BY {0})",
            **{
                unit: f"CAST(EXTRACT({unit} FROM {{0}}) AS BIGINT)"
                for unit in ("year", "quarter", "month", "day", "hour", "minute")
            },
            **{
                name: f"{name.upper()}({{0}}, CAST({{1}} AS INTEGER))"
                for name in ("left", "right", "repeat")
            },
            "sign": "CAST(SIGN({0}) AS INTEGER)",
        },
    ),
    Target(
        "sqlite",
        _set("BOOLEAN GROUPS RANGE FILTER") | {"FULL JOIN", "WITH RECURSIVE", "EXCLUDE in a frame"},
        _set("length trim ltrim rtrim nth_value & |"),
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
        },
    ),
    Target(
        "mysql",
        _set("BOOLEAN LATERAL RANGE") | {"WITH RECURSIVE", "a backslash in LIKE"},
        _USUAL - _STATISTICS | _set("reverse random"),
        {
            "//": "({0} DIV {1})",
            "round": "ROUND({0}, {1})",
            **{name: f"{name.upper()}({{0}})" for name in _STATISTICS},
        },
    ),
    Target(
        "bigquery",
        _features("EXCLUDE", "REPLACE", "WITH RECURSIVE", "a backslash in LIKE") - {"INTERVAL"},
        _USUAL | _PAIRS | _set("starts_with bool_and bool_or random"),
        {"//": "DIV({0}, {1})", "round": "ROUND({0}, {1})"},
    ),
    Target(
        "snowflake",
        _features("EXCLUDE", "REPLACE", "LATERAL", "WITH RECURSIVE", "RANGE") - {"INTERVAL"},
        _USUAL | _PAIRS | _set("~~* contains starts_with bool_and bool_or"),
        {"round": "ROUND({0}, {1})"},
    ),
    Target(
        "tsql",
        frozenset({"FULL JOIN", "GROUPING SETS", "WITH RECURSIVE"}),
        _set("trim ltrim rtrim"),
        {"//": "({0} / {1})", "round": "ROUND({0}, {1})"},
    ),
    Target(
        "spark",
        _features("LATERAL", "RANGE", "FILTER", "a backslash in LIKE") - {"INTERVAL"},
        _USUAL | _PAIRS | _set("~~* contains starts_with greatest least bool_and bool_or random"),
        {"//": "({0} DIV {1})", "round": "ROUND({0}, {1})"},
    ),
    Target(
        "trino",
        _features("LATERAL", "WITH RECURSIVE", "GROUPS", "RANGE", "FILTER") - {"INTERVAL"},
        _USUAL | _PAIRS | _set("starts_with strpos bool_and bool_or random"),
        {"//": "({0} / {1})", "round": "ROUND({0}, {1})"},
    ),
)


def target_named(dialect: str) -> Target:
    name = rules_of(dialect).name if isinstance(dialect, str) else ""
    for target in _TARGETS:
        if target.name == name:
            return target
    known = ", ".join(each.name for each in _TARGETS)
    raise UnsupportedError(f"SQL cannot be written in {quoted(str(dialect))}, only in {known}")
