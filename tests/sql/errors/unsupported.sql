-- UnsupportedError: INTO
SELECT * INTO copy FROM t;
-- UnsupportedError: COLLATE
SELECT * FROM t ORDER BY s COLLATE nocase;
-- UnsupportedError: INSERT
INSERT INTO t VALUES (1);
-- UnsupportedError: BIT
SELECT CAST(s AS BIT) FROM t;
-- UnsupportedError: GROUP BY DISTINCT
SELECT k FROM t GROUP BY DISTINCT ROLLUP (k), ROLLUP (k);
