-- ExecutionError: more than one row
SELECT (SELECT k FROM v);
-- ExecutionError: more than one row
SELECT (SELECT id FROM u WHERE u.k = t.k) FROM t;
-- ExecutionError: more than one row
SELECT (SELECT id FROM u WHERE u.k = t.k LIMIT 2) FROM t;
-- PlanError: gives 3 columns
SELECT k IN (SELECT * FROM v) FROM t;
-- GroupingError: "i"
SELECT (SELECT count(*) FROM u WHERE u.k = t.i) FROM t GROUP BY k;
-- GroupingError: must be in GROUP BY
SELECT grouping(i) FROM t GROUP BY ROLLUP (k);
-- PlanError: more than 4,096 grouping sets
SELECT 1 FROM t GROUP BY CUBE (k, i, f, x, m, s, b), CUBE (k, i, f, x, m, s);
-- PlanError: same number of values
VALUES (1), (1, 2);
-- SetArityError: 1 and 2
SELECT 1 EXCEPT SELECT 1, 2;
-- UnsupportedError: alias of an aggregate
SELECT count(*) AS n, (SELECT n) FROM t;
