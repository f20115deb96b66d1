-- names
PIVOT t ON k USING sum(i) GROUP BY s;
-- names
PIVOT (SELECT k, s FROM t) ON k;
-- names
PIVOT t ON s USING sum(i) AS total, max(x), count(*) GROUP BY k;
-- names
PIVOT t ON s, k USING count(i) GROUP BY b;
-- names
PIVOT t ON k IN (2, NULL, 99 AS absent, '1') USING count(i) GROUP BY s;
-- names
PIVOT t ON k IN (1) USING min(s) GROUP BY b;
-- names
PIVOT t ON k IN (SELECT k FROM t ORDER BY k DESC) USING avg(i) GROUP BY s;
-- names
PIVOT t ON i > 2 USING coalesce(sum(k), 0) + 1 GROUP BY s;
-- names
PIVOT t ON d USING median(i) GROUP BY k;
-- names
PIVOT t USING sum(i) GROUP BY k;
-- names
FROM (SELECT s, k, b, i FROM t) PIVOT (sum(i) FOR k IN (1, 2) b IN (true, false)) AS p;
-- names
FROM t PIVOT (sum(i) AS v FOR (k, b) IN ((1, true), (2, false) AS other) GROUP BY s);
-- names
PIVOT (SELECT 's' AS s, unnamed AS v FROM (VALUES ('s'), ('A'), ('a'), ('a_1')) AS q(unnamed)) ON v;
PIVOT t GROUP BY k;
PIVOT t ON x USING count(*) GROUP BY k;
PIVOT t ON k USING count(DISTINCT s) FILTER (WHERE i > 1) GROUP BY b;
PIVOT t ON k USING string_agg(s, '' ORDER BY id) GROUP BY b;
PIVOT t ON k USING first(i ORDER BY id DESC), corr(i, id) GROUP BY s;
PIVOT t ON k USING max(COLUMNS('^id?$')) GROUP BY s;
PIVOT t ON k USING sum(i) AS a, sum(i) AS again GROUP BY s;
PIVOT (SELECT k, i FROM t) ON k USING sum(i);
PIVOT (SELECT k, i FROM t WHERE false) ON k IN (1, 2) USING count(i);
PIVOT (FROM t WHERE false) ON k USING sum(i) GROUP BY s;
SELECT "2" FROM (PIVOT t ON k USING sum(i) GROUP BY s) WHERE "1" > 0;
SELECT s, "1", "3" FROM (PIVOT t ON k IN (1, 2, 3) USING sum(i) GROUP BY s) ORDER BY s;
SELECT max(COLUMNS(* EXCLUDE (s))) FROM (PIVOT t ON k USING sum(i) GROUP BY s);
WITH w AS (FROM t WHERE i > 0) SELECT *, (SELECT count(*) FROM w) FROM (PIVOT w ON k USING sum(i) GROUP BY s);
UNPIVOT (PIVOT t ON k USING sum(i) GROUP BY s) ON COLUMNS(* EXCLUDE (s));
SELECT id, (SELECT "1" + "2" FROM (PIVOT (SELECT k, i FROM t WHERE t.id <= o.id) ON k IN (1, 2) USING count(i))) FROM t AS o;
