SELECT id, d + INTERVAL '1' MONTH, d - INTERVAL 90 DAY, INTERVAL 1 YEAR + d, ts - INTERVAL '36 hours' FROM t;
SELECT id, d + i, 14 + d, d - i, d - DATE '2024-01-01', ts - d, d + TIME '01:02:03' FROM t;
SELECT id, ts + INTERVAL (i) DAY, d + INTERVAL (k) MONTH, INTERVAL (m) SECOND, INTERVAL (x) HOUR FROM t;
SELECT INTERVAL '1 day 2 hours', INTERVAL '1.5 days', INTERVAL '1.5' DAY, INTERVAL '3', '2 mons'::INTERVAL;
SELECT id, d - (INTERVAL 1 DAY + INTERVAL 2 HOUR), d - INTERVAL 1 DAY + INTERVAL 2 HOUR FROM t;
SELECT id, -(ts - d), (ts - d) * x, k * INTERVAL 1 MONTH, CASE WHEN i <> 0 THEN (ts - d) / i END FROM t;
SELECT id, d + NULL, ts - NULL, INTERVAL 1 DAY * NULL, INTERVAL (NULL) DAY, TRY_CAST(s AS INTERVAL) FROM t;
SELECT id FROM t WHERE d >= DATE '2024-01-31' AND d < DATE '2024-01-31' + INTERVAL '1' MONTH;
SELECT id FROM t WHERE d < DATE '2024-01-31' + INTERVAL 1 MONTH + INTERVAL 1 SECOND;
SELECT id FROM t WHERE d IN (DATE '2024-01-30' + INTERVAL 1 DAY, DATE '2025-06-01');
SELECT id, ts - d > INTERVAL 1 MONTH, ts - d < '1 day', nullif(INTERVAL (k) MONTH, INTERVAL 60 DAY) FROM t;
SELECT id FROM t WHERE INTERVAL (k) MONTH IN (INTERVAL 30 DAY, INTERVAL '3 months');
SELECT t.id, u.id FROM t JOIN u ON INTERVAL (t.k) MONTH = INTERVAL (u.k * 30) DAY;
SELECT t.id, u.id FROM t JOIN u ON t.k = u.k AND t.d > u.d + INTERVAL 5 DAY;
SELECT EXTRACT(YEAR FROM d) AS y, quarter(d), count(*) FROM t GROUP BY EXTRACT(YEAR FROM d), quarter(d);
SELECT id, EXTRACT('dow' FROM d), EXTRACT(MICROSECONDS FROM ts), EXTRACT(EPOCH FROM ts - d) FROM t;
SELECT id, date_trunc('Month', d), date_diff('day', d, ts), date_add(d, INTERVAL 1 WEEK), last_day(ts) FROM t;
SELECT id, make_date(2024, k, 29), make_timestamp(2024, k, 1, k, 30, 1.5), make_date(i), make_timestamp(k) FROM t;
SELECT id, strptime(strftime(ts, '%d %B %Y, %H:%M'), '%d %B %Y, %H:%M'), try_strptime(s, '%Y') FROM t;
SELECT id, count(*) OVER (ORDER BY d RANGE BETWEEN INTERVAL 1 MONTH PRECEDING AND CURRENT ROW) FROM t;
SELECT year(d), d + INTERVAL 1 DAY, strftime(ts, '%c') FROM nothing;
SELECT id FROM (SELECT id, i, ts - TIMESTAMP '2000-01-01' AS span FROM t) WHERE i <> 0 AND span / i > INTERVAL 1 DAY;
-- names
SELECT current_date, now(), current_timestamp, today(), current_date + 1 FROM nothing;
SELECT date_diff('microsecond', a, b), date_diff('second', a, b), date_diff('day', a, b),
  date_diff('year', b, a), date_diff('second', a, '1970-01-02')
FROM (SELECT '1969-12-31 23:59:59.999999999+00'::TIMESTAMPTZ_NS a,
  '1970-01-01 00:00:00.000000999+00'::TIMESTAMPTZ_NS b);
