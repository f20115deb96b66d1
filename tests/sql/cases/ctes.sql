WITH a AS (SELECT * FROM t) SELECT * FROM a;
WITH a AS (SELECT *, k + 1 AS k1 FROM t), b AS (SELECT *, k1 * 2 AS k2 FROM a) SELECT id, b.k2 FROM b;
-- names
WITH a(first, second) AS (SELECT * FROM v) SELECT * FROM a;
-- names
SELECT z.p, y FROM (SELECT * FROM v) AS z(p);
-- names
SELECT * FROM v AS z(p, q);
WITH t AS (SELECT id + 100 AS id FROM t) SELECT * FROM t;
WITH a AS (SELECT 1 AS n) SELECT * FROM (WITH a AS (SELECT n + 1 AS n FROM a) SELECT * FROM a);
WITH a AS (SELECT 1 AS n), unused AS (SELECT n + 1 FROM a) SELECT * FROM A;
SELECT a, b FROM (SELECT k AS b, i AS a FROM (SELECT i AS k, k AS i FROM t));
SELECT * FROM (SELECT * FROM (SELECT * FROM t ORDER BY id LIMIT 20) WHERE k > 2) ORDER BY s, id;
SELECT 1 FROM (SELECT CAST(s AS INT) FROM t);
WITH a(p, q, r, surplus) AS (SELECT * FROM v) SELECT * FROM a;
