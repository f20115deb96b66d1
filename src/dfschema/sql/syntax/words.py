"""The keywords and operators that the grammar knows, and what each may be used as.

DuckDB has some three hundred more keywords. They behave as any other name, so they are not here.
"""

from enum import IntEnum

from dfschema.text import word_set

RESERVED = word_set(
    """ALL ANALYSE ANALYZE AND ANY ARRAY AS ASC ASYMMETRIC BOTH CASE CAST CHECK COLLATE COLUMN
    CONSTRAINT CREATE DEFAULT DEFERRABLE DESC DESCRIBE DISTINCT DO ELSE END EXCEPT FALSE FETCH FOR
    FOREIGN FROM GROUP HAVING IN INITIALLY INTERSECT INTO LAMBDA LATERAL LEADING LIMIT NOT NULL
    OFFSET ON ONLY OR ORDER PIVOT PIVOT_LONGER PIVOT_WIDER PLACING PRIMARY QUALIFY REFERENCES
    RETURNING SELECT SHOW SOME SUMMARIZE SYMMETRIC TABLE THEN TO TRAILING TRUE UNION UNIQUE UNPIVOT
    USING VARIADIC WHEN WHERE WINDOW WITH"""
)
"""Names only in quotes, after a dot, or after the AS of a select item."""

ONLY_FUNCTIONS = word_set(
    """ANTI ASOF AT AUTHORIZATION BINARY BY COLLATION CONCURRENTLY CROSS FREEZE FULL GLOB ILIKE
    INNER IS ISNULL JOIN LEFT LIKE NATURAL NOTNULL OUTER OVERLAPS POSITIONAL RIGHT SEMI SIMILAR
    TABLESAMPLE UNPACK VERBOSE"""
)
"""May name a function or a type, but no column or table."""

TYPE_KEYWORDS = word_set(
    """BIGINT BIT BOOLEAN CHAR CHARACTER DEC DECIMAL FLOAT INT INTEGER INTERVAL NATIONAL NCHAR
    NUMERIC REAL SETOF SMALLINT TIME TIMESTAMP VARCHAR"""
)
ONLY_COLUMNS = TYPE_KEYWORDS | word_set(
    """BETWEEN COALESCE EXISTS EXTRACT GROUPING GROUPING_ID INOUT NONE NULLIF OUT OVERLAY POSITION
    PRECISION ROW SUBSTRING TREAT TRIM VALUES XMLATTRIBUTES XMLCONCAT XMLELEMENT XMLEXISTS XMLFOREST
    XMLNAMESPACES XMLPARSE XMLPI XMLROOT XMLSERIALIZE XMLTABLE"""
)
"""May name a column or a table. Those that can be called have a grammar of their own."""

TOLERATED = (ONLY_FUNCTIONS - word_set("CROSS GLOB ILIKE INNER JOIN LIKE OUTER")) | word_set(
    """ANALYSE ANALYZE ARRAY ASYMMETRIC BOTH CAST CHECK COLUMN CONSTRAINT DEFERRABLE DESCRIBE DO END
    FOREIGN GROUP INITIALLY LAMBDA LEADING ORDER PIVOT PLACING PRIMARY REFERENCES SHOW SOME
    SYMMETRIC TABLE TO TRAILING UNIQUE UNPIVOT VARIADIC"""
)
"""DuckDB wants these quoted. Here an operand may be one, if a column has that name."""

INTERVAL_UNITS = {
    **{
        spelling: unit.lower()
        for unit in word_set(
            "DECADE YEAR QUARTER MONTH WEEK DAY HOUR MINUTE SECOND MILLISECOND MICROSECOND"
        )
        for spelling in (unit, f"{unit}S")
    },
    **dict.fromkeys(("CENTURY", "CENTURIES"), "century"),
    **dict.fromkeys(("MILLENNIUM", "MILLENNIA"), "millennium"),
}

COMMANDS = word_set(
    """ABORT ALTER ANALYSE ANALYZE ATTACH BEGIN CALL CHECKPOINT COMMENT COMMIT CONNECT COPY
    DEALLOCATE DELETE DETACH DISCONNECT END EXECUTE EXPLAIN EXPORT FORCE GRANT IMPORT INSERT INSTALL
    LOAD MERGE PRAGMA PREPARE RESET REVOKE ROLLBACK SET START TRUNCATE UPDATE USE VACUUM"""
)
"""The first words of statements that are neither queries nor CREATE and DROP."""

TRANSLATED = "translated call"
"""In a check, the name of a call around sqlglot's translation, whose faults are not the user's."""

ARGUMENTS = "arguments of a native form"
NATIVE = "native form"
"""In SQL that we write, the name of a call that stands for text in the target's own syntax."""

QUERY_STARTS = word_set(
    """DESC DESCRIBE FROM PIVOT PIVOT_LONGER PIVOT_WIDER SELECT SHOW SUMMARIZE TABLE UNPIVOT VALUES
    WITH"""
)

_UNRESERVED = word_set(
    """APPROX ASCENDING CASCADE COLUMNS CUBE CURRENT DESCENDING DISTANCE DOUBLE DROP ESCAPE EXACT
    EXCLUDE EXPORT_STATE FILTER FIRST FOLLOWING GROUPS IF IGNORE INCLUDE KEY LAST LOCAL MAP
    MATERIALIZED NAME NEAREST NEXT NO NULLS OPERATOR ORDINALITY OTHERS OVER PARTITION PERCENT
    PRECEDING RANGE RECURSIVE RENAME REPEATABLE REPLACE RESPECT RESTRICT ROLLUP ROWS SAMPLE SETS
    SIMILARITY STRUCT TABLES TEMP TEMPORARY TIES TRANSPOSE TRY_CAST TUPLE UNBOUNDED UNKNOWN VALUE
    VARYING VIEW WITHIN WITHOUT ZONE"""
)

KEYWORDS = RESERVED | ONLY_FUNCTIONS | ONLY_COLUMNS | COMMANDS | _UNRESERVED | {*INTERVAL_UNITS}


class Level(IntEnum):
    """How tightly an operator binds, from the loosest."""

    OR = 1
    AND = 2
    NOT = 3
    IS = 4
    COMPARISON = 5
    MEMBERSHIP = 6
    OTHER = 7
    BITWISE = 8
    SUM = 9
    PRODUCT = 10
    POWER = 11
    COLLATE = 12
    TIME_ZONE = 13
    SIGN = 14
    SUFFIX = 15


MATCHES = {
    "LIKE": ("LIKE", False),
    "ILIKE": ("ILIKE", False),
    "GLOB": ("GLOB", False),
    "SIMILAR": ("SIMILAR TO", False),
    "~~": ("LIKE", False),
    "~~*": ("ILIKE", False),
    "~~~": ("GLOB", False),
    "~": ("~", False),
    "~*": ("~*", False),
    "!~~": ("LIKE", True),
    "!~~*": ("ILIKE", True),
    "!~": ("~", True),
    "!~*": ("~*", True),
}
"""The operator that each spelling stands for, and whether it is negated."""

LEVELS = {
    operator: level
    for level, operators in {
        Level.OR: "OR",
        Level.AND: "AND",
        Level.IS: "IS ISNULL NOTNULL",
        Level.COMPARISON: "= == <> != < <= > >=",
        Level.MEMBERSHIP: f"BETWEEN IN NOT {' '.join(MATCHES)}",
        Level.OTHER: "|| -> ->> ^@ @> <@ && <-> <=> <<= >>= OPERATOR",
        Level.BITWISE: "& | << >>",
        Level.SUM: "+ -",
        Level.PRODUCT: "* / // %",
        Level.POWER: "^ **",
        Level.COLLATE: "COLLATE",
        Level.TIME_ZONE: "AT",
        Level.SUFFIX: ":: . [ !",
    }.items()
    for operator in operators.split()
}
"""The precedence of all that may follow an operand."""

PREFIXES = word_set("~ @ |/ ||/ !!")
"""Besides the signs. Each applies to a whole sum."""

SYMBOLS = ({*LEVELS} - KEYWORDS) | PREFIXES | word_set("( ) ] { } , ; : := => # ? $")
