-- names
UNPIVOT t ON k, I;
-- names
UNPIVOT v ON COLUMNS(* EXCLUDE (vid)) INTO NAME measure VALUE amount ORDER BY vid, measure LIMIT 7;
UNPIVOT v ON *;
UNPIVOT v ON * LIKE '_';
UNPIVOT nothing ON k, i;
UNPIVOT (SELECT avg(COLUMNS('^[ikxm]$')) FROM t) ON COLUMNS(*) ORDER BY value DESC;
UNPIVOT v ON k AS first, y + 1 AS 'second', v.k;
UNPIVOT (SELECT id, k, m, s, d FROM t) ON COLUMNS('^([kmsd])$')::VARCHAR AS "of_\1";
UNPIVOT (SELECT id, k, i, s, m, x FROM t) ON (k, m) AS one, (i, x) INTO NAME n VALUES a, b;
SELECT name, count(*), sum(value) FROM (UNPIVOT t ON k, i, m) WHERE id > 5 AND value > 0 GROUP BY name;
SELECT count(*) FROM (UNPIVOT t ON k, i);
WITH w AS (SELECT 1 AS a, 2.5 AS b, NULL AS c) UNPIVOT w ON a, b, c;
WITH w AS (UNPIVOT v ON k, y) SELECT a.name, b.value FROM w AS a JOIN w AS b USING (vid);
UNPIVOT v ON k UNION ALL UNPIVOT v ON k;
UNPIVOT v JOIN (SELECT id, i FROM t) AS q ON id = vid ON i, y;
-- names
FROM v UNPIVOT (amount FOR measure IN (k, 'y'));
FROM v AS q UNPIVOT INCLUDE NULLS (amount FOR measure IN (q.k AS kay, COLUMNS('y')));
SELECT n FROM v UNPIVOT INCLUDE NULLS (a FOR n IN (k, y));
FROM t UNPIVOT INCLUDE NULLS ((a, b) FOR n IN ((k, m) AS one, (i, x)));
SELECT p.* FROM (VALUES (1, 2, 3)) AS q(a, b, c) UNPIVOT (x FOR n IN (b, c)) AS p(first);
SELECT p.n, t.s FROM (FROM v) UNPIVOT (a FOR n IN (k, y)) AS p JOIN t ON t.id = p.a;
SELECT vid, n, a FROM v JOIN (SELECT id, i FROM t) AS q ON id = vid UNPIVOT (a FOR n IN (i, y));
FROM v UNPIVOT (a FOR n IN (k)) UNPIVOT (b FOR o IN (a, y));
SELECT id, (SELECT sum(value) FROM (UNPIVOT (SELECT k, y FROM v WHERE vid < t.k) ON k, y)) FROM t;
SELECT name, sum(value) OVER (PARTITION BY name ORDER BY id) FROM (UNPIVOT (FROM t ORDER BY id) ON k, i);
FROM (SELECT 7 AS k) AS a CROSS JOIN (SELECT 2 AS x) AS b UNPIVOT (v FOR n IN (*));
FROM v NATURAL JOIN (SELECT id AS vid, i FROM t) AS b UNPIVOT (a FOR n IN (k, i));
FROM (SELECT 7 AS z) AS a, v UNPIVOT (w FOR n IN (*));
-- names
UNPIVOT (SELECT 'bob' AS name, 0 AS "Value", 1 AS a, 2 AS b) ON a, b;
