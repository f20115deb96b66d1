-- UnsupportedError: SAMPLE
SELECT * FROM t USING SAMPLE 3;
-- UnsupportedError: SAMPLE
SELECT * FROM t TABLESAMPLE (10 PERCENT);
-- UnsupportedError: PERCENT
SELECT * FROM t LIMIT 10 PERCENT;
-- UnsupportedError: WITH TIES
SELECT * FROM t ORDER BY k FETCH FIRST 3 ROWS WITH TIES;
-- UnsupportedError: RECURSIVE
WITH RECURSIVE r AS (SELECT 1) SELECT * FROM r;
-- UnsupportedError: INTO
SELECT * INTO copy FROM t;
-- UnsupportedError: COLLATE
SELECT * FROM t ORDER BY s COLLATE nocase;
-- UnsupportedError: INSERT
INSERT INTO t VALUES (1);
-- UnsupportedError: table function
SELECT * FROM range(3);
-- UnsupportedError: BIT
SELECT CAST(s AS BIT) FROM t;
-- UnsupportedError: IN with a list
SELECT k IN () FROM t;
-- UnsupportedError: GROUP BY DISTINCT
SELECT k FROM t GROUP BY DISTINCT ROLLUP (k), ROLLUP (k);
-- UnsupportedError: histogram
SELECT histogram(s) FROM t;
