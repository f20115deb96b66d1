-- names
DESCRIBE t;
DESCRIBE SELECT avg(i) AS mean, 1.5 AS d, NULL::INTEGER AS n FROM t;
SHOW t;
SELECT column_name FROM (DESCRIBE t) WHERE column_type = 'VARCHAR';
-- names
SELECT * EXCLUDE (avg, std, q25, q50, q75, approx_unique) FROM (SUMMARIZE t);
SELECT column_name, avg::DOUBLE, std::DOUBLE FROM (SUMMARIZE SELECT id, i, s, k * 1.5 FROM t);
SELECT column_name, approx_unique FROM (SUMMARIZE SELECT k, b FROM t);
SELECT column_name, avg FROM (SUMMARIZE SELECT d, ts, b FROM t);
SUMMARIZE FROM t WHERE false;
SUMMARIZE SELECT 2 AS i, 1.5 AS de, DATE '2020-01-02' AS d, TIME '01:00' AS t, 'a' AS s, 1.5::FLOAT AS f;
SELECT column_name FROM (SUMMARIZE t) WHERE null_percentage > 10 ORDER BY null_percentage, column_name;
