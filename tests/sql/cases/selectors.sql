-- names
SELECT COLUMNS('^[ik]') FROM t;
-- names
SELECT COLUMNS('(?i)^X$') + 1, COLUMNS('^[ik]$') * COLUMNS('^[ik]$') FROM t;
-- names
SELECT min(COLUMNS(*)), max(COLUMNS(*)), count(COLUMNS(*)), count(*) FROM t;
-- names
SELECT avg(COLUMNS(* EXCLUDE (s, b, d, ts))), avg(x) FROM t;
SELECT min(COLUMNS(*)), count(COLUMNS(*)) FROM nothing;
SELECT b, sum(COLUMNS('^[ikxm]$')), count(DISTINCT COLUMNS('^[iks]$')) FROM t GROUP BY b;
SELECT sum(COLUMNS('^[ik]$') + 1) FILTER (WHERE COLUMNS('^[ik]$') > 1) FROM t;
SELECT count(*) FILTER (WHERE COLUMNS('^[ik]$') > 1 AND COLUMNS('^[sb]$') IS NOT NULL) FROM t;
SELECT sum(COLUMNS('^[ik]$')) FILTER (WHERE COLUMNS('^[ik]$') > 1) OVER (ORDER BY id) FROM t;
SELECT k, median(COLUMNS('^(id|i|x)$')), quantile_disc(COLUMNS('^(id|i)$'), 0.25) FROM t GROUP BY k;
SELECT max(COLUMNS('^[ik]$')) - min(COLUMNS('^[ik]$')), corr(COLUMNS('^[ik]$'), x) FROM t;
-- names
SELECT max(COLUMNS('^(.)(d)')) AS "\2_\1_of_\0", COLUMNS('(z)?^s') AS '\1' FROM t GROUP BY s;
-- names
SELECT COLUMNS(* EXCLUDE (y)) AS "v_\0", COLUMNS('y') AS "a\\b", COLUMNS('k') AS plain FROM v;
-- names
SELECT COLUMNS(* REPLACE (k + 1 AS k) RENAME (y AS z)) FROM v;
SELECT max(COLUMNS(* REPLACE (k + y AS k))) FROM v;
-- names
SELECT COLUMNS(['y', 'VID']), COLUMNS(lambda c: c LIKE '_' AND c <> 'k'), COLUMNS('v' || 'i') FROM v;
-- names
SELECT * LIKE 'i%', * ILIKE '%S', * NOT LIKE '_', * NOT ILIKE '_', * SIMILAR TO '[bd]' FROM t;
-- names
SELECT * EXCLUDE (id) LIKE 'i%', t.* ILIKE 'K' AS "t_\0" FROM t;
-- names
SELECT * ILIKE 'A!_%' ESCAPE '!', * LIKE '%!_b' ESCAPE '!' FROM (SELECT 1 AS a_b, 2 AS axb);
SELECT COLUMNS('^k$'), COLUMNS(v.*) + 1 FROM t JOIN v ON t.id = v.vid;
SELECT COLUMNS('^k$') FROM t FULL JOIN v USING (k);
SELECT id FROM t WHERE COLUMNS('^[ik]$') > 1 AND (COLUMNS('^[sb]$') IS NOT NULL OR id < 9);
SELECT id FROM t WHERE COLUMNS('^[ik]$') IN (SELECT k FROM v);
SELECT id FROM t ORDER BY COLUMNS('^[ks]$') DESC NULLS FIRST, -COLUMNS('^id');
SELECT DISTINCT ON (COLUMNS('^[kb]$')) k, b, id FROM t ORDER BY id;
SELECT COLUMNS('^[kb]$'), sum(COLUMNS('^[im]$')) FROM t GROUP BY ALL;
SELECT id, sum(COLUMNS('^[ik]$')) OVER (ORDER BY id), rank() OVER (ORDER BY COLUMNS('^[sd]$')) FROM t;
SELECT coalesce(*COLUMNS('^[ikx]$')), greatest(0, UNPACK(COLUMNS('^[ik]$') * 2)) FROM t;
SELECT 2 IN (*COLUMNS('^[ik]$')), x + least(*COLUMNS('^[ik]$')) FROM t;
SELECT COLUMNS('^[ik]$') + (SELECT max(COLUMNS('y')) FROM v) FROM t;
CREATE OR REPLACE VIEW picked AS SELECT * LIKE '_', COLUMNS(lambda c: c = 'vid') FROM v; FROM picked UNION ALL FROM picked;
SELECT y, k FROM v ORDER BY COLUMNS(*) DESC;
SELECT count(*), k FROM t GROUP BY k ORDER BY COLUMNS(t.*);
SELECT DISTINCT s, k FROM t ORDER BY *;
SELECT y, k FROM v ORDER BY COLUMNS(* EXCLUDE (k));
-- names
SELECT * SIMILAR TO 'i(.)' AS "x\1" FROM t;
SELECT (SELECT max(k) FROM v) + COLUMNS('^[ik]$'), EXISTS (FROM v WHERE vid = id) OR COLUMNS('^[ik]$') > 1 FROM t;
