SELECT g, avg(i0), sum(b0), std(n0), group_concat(DISTINCT i0 ORDER BY i0 DESC SEPARATOR '|') FROM t GROUP BY g;
SELECT i0 / 3 * 3, soundex(s0), s0 = 'A', date_format(d0, '%D %M'), d0 + INTERVAL i0 DAY FROM t;
SELECT timestampdiff(DAY, d0, t1), ifnull(i0, s0), json_extract(json_object('a', i0), '$.a'), 'x' FROM t;
SELECT CAST(q0 AS UNSIGNED), CAST(t0 AS CHAR(10)), q0 + 1, if(o0, 1, 'no'), year(curdate()) FROM t;
SELECT ID, o0 IS TRUE, group_concat(id, g) FROM t GROUP BY ID, o0
SELECT id * 2 AS p FROM t HAVING p > 9
SELECT if(id > 3, 'a', 'B') AS c, max(dayname(d0)) FROM t GROUP BY c ORDER BY c LIMIT 1
SELECT 'a' = 'A', if(id > 3, 'a', 'B') < 'b', dayname(d0) = 'monday' FROM t
