-- FieldNotFoundError: (line 2, column 3). Did you mean "id"
SELECT k,
  idd FROM t;
-- FieldNotFoundError: column 8
SELECT z.k FROM t;
-- FieldNotFoundError: k
SELECT t.k FROM t AS z;
-- FieldNotFoundError: nope
SELECT * EXCLUDE (nope) FROM t;
-- FieldNotFoundError: nope
SELECT * REPLACE (1 AS nope) FROM t;
-- FieldNotFoundError: nope
SELECT * RENAME (nope AS k2) FROM t;
-- FieldNotFoundError: k
SELECT k FROM (SELECT id FROM t);
-- PlanError: named twice
SELECT * EXCLUDE (k) REPLACE (1 AS k) FROM t;
-- PlanError: no columns
SELECT * EXCLUDE (vid, k, y) FROM v;
-- PlanError: needs a FROM
SELECT *;
-- TableNotFoundError: (line 1, column 15). Did you mean "blanks"
SELECT * FROM blank;
-- TableNotFoundError: z
SELECT z.* FROM t;
-- AmbiguousReferenceError: a
SELECT a FROM (SELECT k AS a, i AS a FROM t);
-- PlanError: twice
WITH a AS (SELECT 1), A AS (SELECT 2) SELECT * FROM a;
-- PlanError: 3 columns, but 4 names
SELECT * FROM v AS z(a, b, c, d);
-- PlanError: between 1 and 1
SELECT k FROM t ORDER BY 2;
-- PlanError: between 1 and 1
SELECT k FROM t ORDER BY -1;
-- PlanError: no effect
SELECT k FROM t ORDER BY 'k';
-- PlanError: negative
SELECT k FROM t LIMIT -1;
-- PlanError: invalid LIMIT
SELECT k FROM t LIMIT 'many';
-- PlanError: parameter $n
SELECT $n;
-- TypeMismatchError: column 12
SELECT id, s * s FROM t;
-- ExecutionError: verflow
SELECT id + 9223372036854775807 FROM t;
-- ExecutionError: INT
SELECT CAST(s AS INT) FROM t;
-- SQLSyntaxError: syntax error
SELECT k FROM t WHERE;
-- SQLSyntaxError: unclosed quote or comment at 'abc (line 1, column 11)
SELECT k, 'abc;
-- SQLSyntaxError: syntax error
SELEC k;
-- SQLSyntaxError: no statement
 ;
-- PlanError: parameter in ORDER BY
SELECT k FROM t ORDER BY $1;
