SELECT id FROM t ORDER BY id OFFSET 2 LIMIT 3;
SELECT CAST('01:02:03.123456789' AS TIME_NS);
SELECT k, k IN (1, 2,), FROM t;
-- names
SELECT q.offset, q.from, q.end FROM (SELECT k AS offset, i AS from, s AS end FROM t) AS q;
SELECT k FROM t WHERE k IS DISTINCT FROM i AND k BETWEEN 1 AND 3;
FROM t SELECT k WHERE k > 1;

-- Precedence, and words that are keywords only sometimes
SELECT d - INTERVAL 1 DAY + '2 hours', ~k + 1, -k ^ 2, 2e1+1, 1e3+k, s ^@ 'a' || 'b' FROM t;
SELECT k & 3 || 'x', 1 + k << 2 | 1, NOT k = 1 IS NULL FROM (SELECT 2 AS k) WHERE FALSE OR @ -3 + 1 = 2;
SELECT TIMESTAMP '2024-01-02 03:04:05.000'::VARCHAR, DATE '2024-1-2'::VARCHAR || '!';
SELECT interval + 1, interval, interval * interval, map, struct, "end" FROM (VALUES (4, 5, 6, 7)) v(interval, map, struct, "end");
SELECT 1 AS localtime, 2 AS current_date FROM t WHERE localtime = 1 AND current_date = 2;
SELECT 1/* a *//* b /* c */*/+2, 2*/**/3, 'a'
  'b', e'a\tb\x41\101\'', $$it's$$, $q$a$$b$q$, 1_000, .5e1;
SELECT count(*) FROM t LEFT JOIN u CROSS JOIN v ON t.k = u.k AND u.k = v.k;
SELECT s.upper(), (s || 'x').length(), main.abs(i), @i, i NOT NULL, i ISNULL, b IS UNKNOWN FROM t;
SELECT 1 UNION ALL SELECT 2 INTERSECT SELECT 3;
SELECT x'41', X'00ff5C', x'';
SELECT id FROM t ORDER BY id LIMIT 7 % 4 OFFSET 5 % 3;
SELECT id FROM t ORDER BY id OFFSET 1 + 1 ROWS FETCH FIRST 1 + 1 ROWS ONLY;
SELECT count(*) FROM (TABLE t), x: v;
SELECT i IS NULL::INT + 1, i + 1 IS NOT NULL::TEXT, NOT b IS TRUE::INT, i ISNULL::INT::TEXT FROM t;
SELECT i + 1 IN (1, 2)::INT, i NOT IN (1)::TEXT, i IN (SELECT 1)::INT = 1 FROM t;
