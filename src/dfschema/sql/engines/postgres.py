"""PostgreSQL."""

from dfschema.sql.engines.record import (
    PAIRS,
    USUAL,
    Collation,
    Dialect,
    table_columns,
    type_names,
    usual_features,
)
from dfschema.text import word_set

DIALECT = Dialect(
    "postgres",
    refuses_last_commas=True,
    refuses_repeated_names=True,
    has_dotted_fields=False,
    has_strict_ddl=True,
    unnests_rows=True,
    default_schema="public",
    views_follow="everything",
    fold=str.lower,
    names_after_functions=True,
    value_names=("column", 1),
    pseudo_columns=word_set("ctid xmin xmax cmin cmax tableoid user system_user"),
    table_functions=table_columns(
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
        word_set(
            """json_object_keys jsonb_object_keys jsonb_path_query regexp_matches
            regexp_split_to_table string_to_table generate_subscripts"""
        ),
        (),
    ),
    loose_types=frozenset(),
    inserts_fewer=True,
    own_signatures=word_set("to_timestamp"),
    meanings_file="postgres",
    is_confirmed=True,
    keeps_scales=True,
    regex_flavor="posix",
    exponents_are_exact=True,
    compares_rows=True,
    intersects_first=True,
    aliases_first=(),
    types=type_names(
        int="int",
        float="float",
        varchar="text",
        time="time",
        timestamp="timestamp",
        timestamptz="timestamptz",
        interval="interval",
        uuid="uuid",
    ),
    is_writable=True,
    fence="OFFSET 0",
    collation=Collation('({0} COLLATE "C")', '({0} COLLATE "C")', '({0} COLLATE "default")', False),
    features=(
        usual_features(
            *("LATERAL", "WITH RECURSIVE", "VALUES", "GROUPS", "RANGE", "EXCLUDE in a frame"),
            *("FILTER", "ORDER BY in an aggregate", "a backslash in LIKE", "rounding casts"),
            *(
                "unnest",
                "TIMESTAMP WITH TIME ZONE",
                "TIME",
                "BLOB",
                "UUID",
                "NaN",
                "casts from text",
            ),
        )
    ),
    own_aggregates={
        "list": "array_agg",
        "quantile_cont": "percentile_cont",
        "quantile_disc": "percentile_disc",
    },
    functions=(
        USUAL
        | PAIRS
        | word_set(
            """~~* greatest least concat concat_ws starts_with strpos reverse
            md5 bool_and bool_or string_agg date_trunc random sin cos tan atan atan2 & | series"""
        )
    ),
    native=(
        {
            "/": "(CAST({0} AS DOUBLE PRECISION) / {1})",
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
            "list_value": "'{{}}'",
            "sign": "CAST(SIGN({0}) AS INTEGER)",
        }
    ),
)
