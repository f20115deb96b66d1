-- Intervals as keys. Equal lengths may be written differently, so the rows show only lengths.
SELECT id FROM t ORDER BY to_months(k % 2) + to_days(i) - to_hours(k * 30), id;
SELECT id FROM t ORDER BY to_months(k % 2) - to_days(i) DESC NULLS FIRST, id LIMIT 7;
SELECT count(*), min(id) FROM t GROUP BY CASE WHEN b THEN to_days(k * 30) ELSE to_months(k) END;
SELECT count(DISTINCT CASE WHEN b THEN to_days(k) ELSE to_hours(k * 24) END) FROM t;
SELECT count(*) FROM (SELECT to_days(k) FROM t INTERSECT SELECT to_hours(k * 24) FROM u);
SELECT id, rank() OVER (PARTITION BY to_days(k) ORDER BY to_hours(i)) FROM t;
SELECT id, count(*) OVER (ORDER BY to_hours(i * 9) RANGE INTERVAL 1 DAY PRECEDING) FROM t;
SELECT id, (SELECT count(*) FROM u WHERE to_days(u.k) < n) FROM (SELECT id, to_hours(i) AS n FROM t);
SELECT k, min(to_hours(i)), max(ts - TIMESTAMP '2000-01-01'), arg_max(i, to_days(i)) FROM t GROUP BY k;
SELECT k, month(a), day(a), epoch(a) FROM (SELECT k, avg(to_months(i) + to_days(id) - to_seconds(id * 7)) AS a FROM t GROUP BY k);
SELECT avg(to_days(i)), avg(-to_months(i)), avg(to_days(i)) FILTER (WHERE id < 0) FROM t;
SELECT id, avg(to_hours(i)) OVER (ORDER BY id ROWS 2 PRECEDING) FROM t;
SELECT k, median(to_hours(id * 7)), quantile_disc(to_hours(i), 0.3) FROM t GROUP BY k;
SELECT greatest(to_hours(k), to_minutes(i * 9), INTERVAL 2 HOUR), least(to_days(k), to_days(i)) FROM t;
SELECT k, avg(d)::TIMESTAMP, avg(ts), avg(ts::TIME) FROM t GROUP BY k;
SELECT k, avg(e)::VARCHAR, min(e)::VARCHAR, max(e::DATE)::VARCHAR FROM (SELECT k, CASE WHEN id < 3 THEN 'infinity' ELSE ts END AS e FROM t) GROUP BY k;

-- A frame over times stops at midnight.
SELECT id, count(*) OVER (ORDER BY c RANGE INTERVAL 3 HOUR PRECEDING), count(*) OVER (ORDER BY c DESC RANGE BETWEEN INTERVAL 25 HOUR PRECEDING AND INTERVAL 5 HOUR FOLLOWING) FROM (SELECT id, TIME '00:30:00' + to_hours(i) AS c FROM t);

-- Only whole numbers truncate.
SELECT sum(k::DECIMAL(9, 0)) // 7, sum(k) // 7, sum(k::HUGEINT) // 7, count_if(b) // 7 FROM t;
SELECT s // 7, h // 7, (h + 1) // 7, (h * 2) // 7, (h + s) // 7, round(h) // 7 FROM (SELECT sum(k::DECIMAL(9, 0)) AS s, max(id::HUGEINT) AS h FROM t);
SELECT k::DECIMAL(38, 0) // 2, (k::UBIGINT + id) // 2, -abs(k::HUGEINT) // 2, coalesce(k::HUGEINT, 3) // 2 FROM t;
SELECT 100000000000000000001 // 2, 3::HUGEINT // 2, 3::DECIMAL(38, 0) // 2;

-- UUID and JSON
SELECT md::UUID::VARCHAR, count(*) FROM (SELECT repeat((k * 2 - 1)::VARCHAR, 32) AS md FROM t) GROUP BY md::UUID ORDER BY md::UUID;
SELECT id FROM (SELECT id, repeat((k * 2 - 1)::VARCHAR, 32)::UUID AS g FROM t) WHERE g > '33333333-3333-3333-3333-333333333333' AND g NOT IN ('{77777777777777777777777777777777}', repeat('a', 32)::UUID) ORDER BY g DESC, id;
SELECT min(g)::VARCHAR, max(g)::VARCHAR, count(DISTINCT g), max(greatest(g, repeat('A', 32)::UUID)) || '' FROM (SELECT repeat(k::VARCHAR, 32)::UUID AS g FROM t);
SELECT count(*) FROM t JOIN u ON repeat(t.k::VARCHAR, 32)::UUID = repeat(u.k::VARCHAR, 32)::UUID;
SELECT TRY_CAST(s AS UUID) IS NULL, '0123456789abcdef'::BLOB::UUID::BLOB, typeof(NULL::UUID) FROM t;
SELECT j::VARCHAR, count(*) FROM (SELECT ('{"k": ' || k || '}')::JSON AS j FROM t) GROUP BY j ORDER BY j;
SELECT j = '{"k": 1}', j IN ('1', '{"k": 2}'), j LIKE '%3%', length(j), upper(j), j || '!', typeof(j) FROM (SELECT ('{"k": ' || k || '}')::JSON AS j FROM t);
SELECT k::JSON::INTEGER, b::JSON::BOOLEAN, ('"' || d || '"')::JSON::DATE, 'null'::JSON::DOUBLE, k::JSON = 2, TRY_CAST(s AS JSON) IS NULL FROM t;
SELECT min(j)::VARCHAR, count(DISTINCT j) FROM (SELECT i::JSON AS j FROM t);
SELECT count(*) FROM t JOIN u ON t.k::JSON = u.k::JSON;
