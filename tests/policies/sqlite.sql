SELECT g, total(i0), group_concat(DISTINCT s0), json_group_array(i0), count(*)*1.0/7 FROM t GROUP BY g;
SELECT printf('%5d', i0), typeof(n0), CAST(d0 AS DATE), date(d0, 'weekday 0'), q0 + 1 FROM t;
SELECT s0 = 'A' COLLATE NOCASE, json_object('a', i0) ->> '$.a', d0 < date('now'), s0 GLOB '[a]*' FROM t;
SELECT total(id) / 7 FROM t
