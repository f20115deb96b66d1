-- FieldNotFoundError: no column matches "zzz"
SELECT max(COLUMNS('zzz')) FROM t;
-- FieldNotFoundError: no column matches
SELECT * LIKE 'zzz' FROM t;
-- FieldNotFoundError: "nope"
SELECT COLUMNS(['k', 'nope']) FROM t;
-- FieldNotFoundError: no column matches
SELECT COLUMNS(type := 'nested') FROM t;
-- PlanError: neither a SQL type nor one of numeric
SELECT COLUMNS(type := 'numbers') FROM t;
-- PlanError: no option "kind"
SELECT COLUMNS(kind := 'numeric') FROM t;
-- PlanError: missing )
SELECT COLUMNS('(') FROM t;
-- PlanError: as strings
SELECT COLUMNS(1) FROM t;
-- TypeMismatchError: for column "s"
SELECT avg(COLUMNS(*)) FROM t;
-- FieldNotFoundError: has no partner
SELECT COLUMNS('k') + COLUMNS('x') FROM t;
-- PlanError: not inside another
SELECT COLUMNS(* REPLACE (COLUMNS('k') AS k)) + 1 FROM v;
-- PlanError: allowed only in
SELECT count(*) FROM t GROUP BY COLUMNS('k');
-- PlanError: allowed only in
SELECT 1 FROM t JOIN v ON COLUMNS('y') > 1;
-- PlanError: a backslash must
SELECT COLUMNS(*) AS "\1" FROM t;
-- PlanError: a group that the pattern lacks
SELECT COLUMNS('(k)') AS "\2" FROM t;
-- PlanError: no REPLACE or RENAME
SELECT * RENAME (k AS z) LIKE 'k' FROM t;
-- PlanError: among a function's arguments
SELECT *COLUMNS('k') FROM t;
-- GroupingError: "k"
SELECT COLUMNS('k'), count(*) FROM t;
-- TypeMismatchError: "s" of type VARCHAR
UNPIVOT t ON k, s;
-- PlanError: exactly one column
UNPIVOT t ON k + i;
-- PlanError: 2 column(s)
UNPIVOT t ON (k, i), x INTO NAME n VALUE a, b;
-- GroupingError: UNPIVOT
UNPIVOT t ON max(k);
-- SQLSyntaxError: expected ON
UNPIVOT t;
-- SQLSyntaxError: expected NAME
UNPIVOT t ON k INTO n;
-- SQLSyntaxError: "WHERE"
UNPIVOT t ON k WHERE id = 1;
-- PlanError: PIVOT lists "1" twice
FROM t PIVOT (sum(i) FOR k IN (1, '1'));
-- GroupingError: must be computed from aggregates alone
PIVOT t ON k USING sum(i) + i;
-- GroupingError: must be computed from aggregates alone
PIVOT t ON k USING sum(i) OVER ();
-- GroupingError: an aggregate is not allowed in the ON of PIVOT
PIVOT t ON max(k) USING sum(i);
-- PlanError: cannot PIVOT on the constant
PIVOT t ON 1 USING sum(i);
-- PlanError: needs 2 value(s)
FROM t PIVOT (sum(i) FOR (k, s) IN (1, 2));
-- FieldNotFoundError: nope
PIVOT t ON k USING sum(i) GROUP BY nope;
