SELECT * FROM t;
SELECT * FROM nothing;
SELECT * FROM blanks;
FROM v;
-- names
SELECT T.*, ID, "K" AS Again FROM t;
-- names
SELECT q.* EXCLUDE (k, q.s) FROM t AS q;
-- names
SELECT * REPLACE (k + 1 AS k, 'x' AS s) FROM t;
-- names
SELECT * EXCLUDE (id) REPLACE (-i AS i) RENAME (ts AS moment, k AS key) FROM t;
-- names
SELECT * RENAME (k AS y, y AS k) FROM v;
SELECT *, * FROM v;
SELECT k, k, k AS again FROM v;
-- names
SELECT k + 1, -i, k > i FROM t;
SELECT 1, 'a', NULL, TRUE, 1.50, 1e3, -9223372036854775808;
SELECT 1 WHERE FALSE;
SELECT 7 FROM t;
SELECT k + i, k - i, k * i, k / i, k // 2, i % 3, -k, m * m, m + k, f * 2 FROM t;
SELECT k = i, k <> i, f < x, f >= x, f = f, s <= 'a', d > '2024-02-01', m = 0.35 FROM t;
SELECT b AND k > 2, b OR k > 2, NOT b, b IS TRUE, b IS NOT FALSE, k IS NULL, s IS NOT NULL FROM t;
SELECT k IS DISTINCT FROM i, f IS NOT DISTINCT FROM x, s || 'z' FROM t;
SELECT k BETWEEN 2 AND 4, k NOT BETWEEN i AND 3, k IN (1, 2), k NOT IN (1, NULL), k IN (i, 5) FROM t;
SELECT CASE WHEN k > 3 THEN 'big' WHEN k > 1 THEN s END, CASE k WHEN 1 THEN m ELSE i END FROM t;
SELECT coalesce(k, i, 0), nullif(k, 2), if(b, k, 0), abs(i) FROM t;
SELECT CASE WHEN s = '' THEN 0 WHEN s = '1' THEN CAST(s AS INT) ELSE -1 END FROM t;
SELECT CAST(k AS VARCHAR), m::DOUBLE, CAST(x AS INT), TRY_CAST(s AS INT), ts::DATE, k::DECIMAL(5, 1) FROM t;
SELECT DATE '2024-02-29', TIMESTAMP '2024-02-29 10:00:00';
SELECT k + 1 AS next, next * 2 AS twice FROM t WHERE twice > 6;
SELECT k + 10 AS k, k + 1 AS after FROM t WHERE k < 3;
SELECT id FROM t WHERE k > 2 AND (s = 'a' OR f > 0) AND NOT b;
SELECT id FROM t WHERE NULL;
SELECT id FROM t WHERE k;
SELECT s FROM blanks WHERE k > 0 OR s IS NULL;
