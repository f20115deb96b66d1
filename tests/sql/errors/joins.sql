-- AmbiguousReferenceError: "k"
SELECT k FROM t JOIN v ON t.k = v.k;
-- FieldNotFoundError: column 31
SELECT 1 FROM t JOIN v USING (id);
-- FieldNotFoundError: vid
SELECT vid FROM t SEMI JOIN v USING (k);
-- PlanError: no column in common
SELECT * FROM v NATURAL JOIN (SELECT 1 AS z);
-- SetArityError: 1 and 2 columns
SELECT 1 UNION ALL SELECT 1, 2;
-- TypeMismatchError: DATE
SELECT k FROM t UNION ALL SELECT d FROM t;
-- UnsupportedError: without a table
SELECT * EXCLUDE (t.k) FROM t JOIN v USING (k);
