"""What the writer knows of sqlglot's nodes, as tables.

Each is keyed by a node's `key`, its class name in lower case, since not every version of sqlglot
has every class.
"""

from dfschema.text import word_set


def _table(**rows: str) -> dict[str, list[str]]:
    return {key: row.split() for key, row in rows.items()}


INFIXES = {
    "add": "+",
    "and": "AND",
    "bitwiseand": "&",
    "bitwiseleftshift": "<<",
    "bitwiseor": "|",
    "bitwiserightshift": ">>",
    "div": "/",
    "dpipe": "||",
    "eq": "=",
    "gt": ">",
    "gte": ">=",
    "intdiv": "//",
    "lt": "<",
    "lte": "<=",
    "mod": "%",
    "mul": "*",
    "neq": "<>",
    "nullsafeeq": "IS NOT DISTINCT FROM",
    "nullsafeneq": "IS DISTINCT FROM",
    "or": "OR",
    "pow": "**",
    "sub": "-",
}
"""The operators that mean what they do in DuckDB, whatever the dialect makes of them."""

CALLS = _table(
    abs="abs this",
    argmax="arg_max this expression count",
    argmin="arg_min this expression count",
    bitwisexor="xor this expression",
    cbrt="cbrt this",
    ceil="ceil this decimals",
    chr="chr expressions",
    floor="floor this decimals",
    max="max this",
    min="min this",
    pos="+ this",
    quantile="quantile_disc this quantile",
    regexplike="regexp_matches this expression",
    similarto="regexp_full_match this expression",
    startswith="starts_with this expression",
    strposition="position this substr",
    substring="substring this start length",
)
"""Our functions that sqlglot has a grammar or an operator for: the name, then the arguments."""

PARTS = _table(
    cast="this to safe",
    cte="this alias materialized",
    group="expressions grouping_sets cube rollup all",
    join="this on using side kind method pivots",
    ordered="this desc nulls_first",
    select="""expressions distinct from from_ joins where group having qualify windows order limit
        offset with with_""",
    subquery="this alias joins pivots order limit offset with with_",
    table="this db catalog alias joins pivots",
    trycast="this to safe",
)
"""All that these nodes may have. sqlglot leaves out or approximates some of the rest, unasked."""

PARTS_WITH_COLUMNS = frozenset({"match"})
"""The other clauses that give columns, so that a check cannot go on without."""

SAME_OPERATORS = word_set(
    """all any between bitwisenot dot escape exists ilike in is kwarg like neg not paren
    propertyeq"""
)
"""Beside the `INFIXES`, those that a check need not take for opaque."""

NEVER_ALONE = frozenset({"all", "any", "column", "kwarg", "literal", "propertyeq", "weekstart"})

PART_NAMES = {
    "cluster": "CLUSTER BY",
    "connect": "CONNECT BY",
    "distribute": "DISTRIBUTE BY",
    "hint": "a hint",
    "hints": "a hint",
    "laterals": "LATERAL",
    "locks": "FOR UPDATE",
    "operation_modifiers": "a modifier of SELECT",
    "options": "OPTION",
    "sort": "SORT BY",
    "version": "time travel",
    "when": "time travel",
}

EXACT_TYPES = word_set(
    """BIGINT BINARY BLOB BOOLEAN DATE DATETIME DOUBLE FLOAT INT INT128 INTERVAL JSON SMALLINT TIME
    TIME_NS TIMESTAMP TIMESTAMP_MS TIMESTAMP_NS TIMESTAMP_S TIMESTAMPNTZ TIMESTAMPTZ TINYINT UBIGINT
    UINT USMALLINT UTINYINT UUID VARBINARY"""
)
"""The types that sqlglot writes as the same type in DuckDB, if they have no parameters."""

EXACT_WITH_PARAMETERS = frozenset({"ARRAY", "DECIMAL", "STRUCT", "USERDEFINED"})
STRING_TYPES = frozenset({"BPCHAR", "CHAR", "NCHAR", "NVARCHAR", "TEXT", "VARCHAR"})

NEAREST_TYPES = {
    name: nearest
    for nearest, names in _table(
        BIGINT="BIGSERIAL",
        BLOB="IMAGE LONGBLOB MEDIUMBLOB TINYBLOB",
        INT="MEDIUMINT SERIAL UMEDIUMINT YEAR",
        JSON="JSONB",
        SMALLINT="SMALLSERIAL",
        TEXT="ENUM LONGTEXT MEDIUMTEXT NAME SET TINYTEXT",
        TIMESTAMP="DATETIME2 SMALLDATETIME",
        TIMESTAMPTZ="TIMESTAMPLTZ",
    ).items()
    for name in names
}
"""For the columns of a table that is only declared."""

MOST_BRACKETS_IN_A_TYPE = 100

STRICT_CALLS = _table(
    attimezone="at_time_zone this zone",
    arraycontainedby="op_contained this expression",
    arraycontainsall="op_contains this expression",
    arrayoverlaps="op_overlaps this expression",
    bitwisexor="op_xor this expression",
    cbrt="cbrt this",
    currentdate="current_date",
    currenttimestamp="current_timestamp",
    glob="op_glob this expression",
    currenttime="current_time",
    distance="op_distance this expression",
    jsonbcontainstopkey="op_json_has this expression",
    jsonbcontainsalltopkeys="op_json_has_all this expression",
    jsonbcontainsanytopkeys="op_json_has_any this expression",
    jsonbdeleteatpath="op_json_without this expression",
    jsonbextract="op_json_path this expression",
    jsonbextractscalar="op_json_path_text this expression",
    jsonbpathexists="op_json_exists this expression",
    jsonextract="op_json this expression only_json_types",
    jsonextractscalar="op_json_text this expression only_json_types scalar_only",
    localtime="localtime",
    localtimestamp="localtimestamp",
    overlay="op_overlay this expression from_ for_",
    pos="op_plus this",
    regexpilike="op_iregexp this expression negate",
    regexplike="op_regexp this expression negate full_match",
    similarto="similar_to this expression negate",
    sqrt="sqrt this",
    strposition="position substr this",
    xor="op_logical_xor this expression",
)
"""The forms that have a grammar of their own, by the names of their entries in a record."""

FLAGS = ("negate", "full_match", "only_json_types", "scalar_only")

STRICT_FORMS = word_set(
    """alias all anonymous any array between bitwisenot boolean bytestring case column columndef
    columns cte cube datatypeparam distinct dot escape except exists fetch filter from group
    groupingsets having identifier if ignorenulls ilike in intersect is join kwarg lambda lateral
    like limit limitoptions literal national neg not null offset order ordered parameter paren pivot
    pivotalias placeholder propertyeq qualify rawstring respectnulls rollup select slice star struct
    subquery table tablealias tuple union unpivotcolumns values var where window windowspec with
    withingroup"""
)
"""Beside those and the `INFIXES`, all that a statement may have if it is to run."""

SUBSCRIPTS = frozenset({"offset", "ordinal", "safe_offset", "safe_ordinal"})

AFFINITIES = {
    "bigint": "INTEGER",
    "double": "REAL",
    "text": "TEXT",
    "VARBINARY": "BLOB",
    "BLOB": "BLOB",
    **dict.fromkeys(("BOOLEAN", "DATE", "DATETIME", "DECIMAL", "TIME", "TIMESTAMP"), "NUMERIC"),
}
"""What SQLite makes of a type: by ours, or else by sqlglot's name."""
