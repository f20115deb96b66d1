SELECT id, sum(i) OVER (ORDER BY k RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING EXCLUDE TIES),
  max(s) OVER (PARTITION BY b ORDER BY k GROUPS 1 PRECEDING EXCLUDE GROUP),
  median(x) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING EXCLUDE CURRENT ROW),
  count(DISTINCT s) OVER (PARTITION BY k ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING EXCLUDE CURRENT ROW) FROM t;
SELECT id, first_value(s) OVER w, last_value(i IGNORE NULLS) OVER w, nth_value(id, 3) OVER w, list(id) OVER w, first(s) OVER w
FROM t WINDOW w AS (PARTITION BY b ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 FOLLOWING EXCLUDE CURRENT ROW);
SELECT id, sum(COLUMNS('^[ki]$')) OVER (ORDER BY id ROWS id % 4 PRECEDING EXCLUDE CURRENT ROW) FROM t;
SELECT id, min(s) OVER (ORDER BY id ROWS BETWEEN id % 7 PRECEDING AND id % 3 FOLLOWING),
  count(*) OVER (ORDER BY i DESC RANGE BETWEEN id % 3 PRECEDING AND CURRENT ROW),
  last_value(id) OVER (ORDER BY id GROUPS BETWEEN 1 FOLLOWING AND (SELECT min(k) + 1 FROM v) FOLLOWING) FROM t;
SELECT id, rank(ORDER BY k) OVER w, row_number(ORDER BY -id) OVER w, first_value(id ORDER BY s DESC, id) OVER w, lag(s ORDER BY -id) OVER w
FROM t WINDOW w AS (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING);
SELECT b, percentile_cont(0.3) WITHIN GROUP (ORDER BY x DESC), percentile_disc([0, 0.5]) WITHIN GROUP (ORDER BY s),
  quantile_cont(i, [0.25, 0.75]), mode(s ORDER BY id), mad(x) FROM t GROUP BY b;
SELECT k, histogram(s), entropy(i), approx_count_distinct(b), product(x), bit_and(i), bit_or(i), bit_xor(i), fsum(x), favg(x) FROM t GROUP BY k;
SELECT k, skewness(x), kurtosis(x), kurtosis_pop(i), sem(x), geomean(id + 1), weighted_avg(x, id) FROM t GROUP BY k;
SELECT k, regr_count(x, i), regr_avgx(x, i), regr_avgy(x, i), regr_sxx(x, i), regr_syy(x, i), regr_sxy(x, i), regr_slope(x, i),
  regr_intercept(x, i), regr_r2(x, i) FROM t GROUP BY k;
SELECT k, min(s, 3), max(i, 2), arg_max(id, -id, 2), arg_min_null(s, id), arg_max_nulls_last(s, id) FROM t GROUP BY k;
SELECT list(k), histogram(k), entropy(k), mode(k), bit_or(k), skewness(k), quantile(k, [0.5]), min(k, 2), fsum(k) FROM nothing;
SELECT id, histogram(k) OVER w, bit_xor(i) OVER w, quantile_disc(s, [0.1, 0.9]) OVER w FROM t WINDOW w AS (ORDER BY id ROWS 4 PRECEDING);
SELECT string_split(s, ' '), string_split(s, ''), string_split('a.b', s), string_split(s, CASE WHEN b THEN 'so' END), string_split_regex(s, '[ g]+|x*') FROM t;
SELECT regexp_extract_all(s, '[a-z]*'), regexp_extract_all(s, '(s)(o)?', 2), regexp_extract(s, '(\w+) (\w+)', ['a', 'b']), regexp_escape(s || '.*') FROM t;
SELECT format('{} {:>6} {:.2f} {:05d} {}{{', s, i, x, id, b), format('{1:,} {0}', x, id * 100000), format('{:x} {:e}', id, m) FROM t;
SELECT printf('%s|%-5s|%5.1f|%03d|%+d|%x|%%|%*d', s, s, x, i, i, id, 4, k), format_bytes(id * id * 999), formatReadableDecimalSize(id * 77777) FROM t;
SELECT translate(s, 'aés', 'xy'), strip_accents(s), nfc_normalize(s), overlay(s PLACING 'xx' FROM 2 FOR 1), url_decode(url_encode(s)) FROM t;
SELECT levenshtein(a.s, b.s), damerau_levenshtein(a.s, b.s), jaro_similarity(a.s, b.s), jaro_winkler_similarity(a.s, b.s),
  jaccard(a.s || 'x', b.s || 'y'), hamming(a.s || 'ab', a.s || 'ba') FROM u a JOIN t b USING (k);
SELECT md5(s), sha1(s), sha256(encode(s)), md5_number_lower(s), md5_number_upper(s), hex(s), hex(id), bin(id), unhex(hex(s)), unbin(bin(s)),
  to_base64(encode(s)), decode(from_base64(base64(encode(s)))), to_base(id, 7, 3), octet_length(encode(s)) FROM t;
SELECT parse_path(p), parse_dirname(p), parse_dirpath(p, 'forward_slash'), parse_filename(p, true) FROM (VALUES ('/a/b.c'), ('a\b/'), (''), ('x.y.z')) w(p);
SELECT gcd(id, i), lcm(id, i), factorial(k::INT), binom(id::INT, 3), gamma(x + 3), lgamma(id + 1), even(x), signbit(x), bit_count(i), nextafter(x, 9),
  fmod(x, 0.75), fdiv(x, 0.75), round_even(x, 0) FROM t;
SELECT time_bucket(INTERVAL 7 HOUR, ts), time_bucket(INTERVAL 5 MONTH, d), time_bucket(INTERVAL 1 WEEK, d, DATE '2001-01-03'),
  time_bucket(INTERVAL 1 DAY, ts, INTERVAL 5 HOUR), time_bucket(INTERVAL 1 DAY, ts::TIMESTAMPTZ, 'Asia/Tokyo'), date_part(['year', 'dow'], d), days_in_month(d) FROM t;
SELECT try(1000000000 * i), try(s::INT), CASE WHEN id < 0 THEN error('never') ELSE k END FROM t;
SELECT count(DISTINCT uuid()) FROM t;
SELECT (SELECT s FROM u WHERE u.id = 24 - t.id) FROM t WHERE s NOT NULL ORDER BY s, id;
SELECT stddev(f), var_pop(f) FROM t WHERE NOT isnan(f);
PIVOT t USING sum(k);
SELECT string_split_regex('abc', '^.'), string_split_regex('ab', '$'), string_split_regex('a1b', '[0-9]*');
SELECT printf('%x %u %#o', -1, -1, 8), format('{:.3}', 300.0::DOUBLE);
SELECT list_cosine_similarity([0, 0], [1, 2]), [1, 2, 3][::-1];
SELECT x NOT IN l FROM (VALUES ([]::INT[], NULL::INT), ([1], NULL), (NULL, 1), ([NULL], NULL)) v(l, x);
