SELECT median(k), median(i), median(x), median(f), median(m), median(s), median(b), median(d), median(ts) FROM t;
SELECT k, median(i), median(f), median(m), median(s), median(b), median(d), median(ts) FROM t GROUP BY k;
SELECT s, quantile_cont(i, 0.3), quantile_cont(f, 0.75), quantile_cont(m, 0.9), quantile_cont(d, 0.25), quantile_cont(ts, 0.4) FROM t GROUP BY s;
SELECT k, quantile_disc(i, 0.3), quantile_disc(f, 0.9), quantile_disc(m, 0.5), quantile_disc(s, 0.6), quantile(d, 0.1) FROM t GROUP BY k;
SELECT quantile_cont(id, 0), quantile_cont(id, 1), quantile_disc(id, 0), quantile_disc(id, 1), quantile_disc(id, 1 / 3) FROM t;
-- A negative fraction counts from the greatest value.
SELECT k, quantile_cont(id, -0.3), quantile_cont(ts, -0.37), quantile_disc(id, -0.3), quantile_cont(m, -0.25), quantile_disc(f, -0.1) FROM t GROUP BY k;
-- As doubles, 25 * 0.56 and 25 * 0.28 are a little more than whole numbers.
SELECT quantile_disc(id, 0.56), quantile_disc(id, 0.56::DOUBLE), quantile_disc(id, 0.28) FROM u;
SELECT k, median(x::FLOAT), median(m::DECIMAL(30, 4)), quantile_cont(-m::DECIMAL(38, 2), 0.37), median(ts::TIME), median(id::UTINYINT) FROM t GROUP BY k;
SELECT k, median(DISTINCT i), quantile_disc(DISTINCT s, 0.4), quantile_cont(DISTINCT f, 0.2), median(x) FILTER (WHERE b), median(DISTINCT m) FILTER (WHERE i > 0) FROM t GROUP BY k;
SELECT median(i), quantile_cont(m, 0.2), quantile_disc(s, 0.2), median(d), median(DISTINCT x) FROM nothing;
SELECT id, median(k), median(s), quantile_cont(NULL, 0.5), median(NULL) FROM blanks GROUP BY id;

SELECT id, median(x) OVER (), median(m) OVER (PARTITION BY k), quantile_disc(s, 0.3) OVER (PARTITION BY k ORDER BY i) FROM t;
SELECT id, median(f) OVER (ORDER BY id ROWS BETWEEN 3 PRECEDING AND 2 FOLLOWING), quantile_cont(i, 0.8) OVER (PARTITION BY b ORDER BY id ROWS BETWEEN 4 PRECEDING AND 2 PRECEDING) FROM t;
SELECT id, quantile_cont(id, 0.3) FILTER (WHERE b) OVER (ORDER BY i RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING), median(id) FILTER (WHERE id = 7) OVER (ORDER BY id) FROM t;
SELECT id, median(DISTINCT i) OVER (ORDER BY id), median(DISTINCT i) OVER (ORDER BY id ROWS 5 PRECEDING) FROM t;
SELECT id, median(k) OVER (ORDER BY id) FROM blanks;

SELECT covar_pop(i, x), covar_samp(m, id), corr(x, id), corr(i, 1), corr(i, NULL), covar_pop(f, x), corr(x, f) FROM t;
SELECT k, s, covar_pop(i, x), covar_samp(i, x), corr(i, x) FROM t GROUP BY k, s;
SELECT id, covar_pop(f, x), covar_pop(x, f), corr(f, x) FROM t GROUP BY id;
SELECT k, covar_pop(DISTINCT i, x), corr(DISTINCT i, x), covar_samp(i, x) FILTER (WHERE b) FROM t GROUP BY k;
SELECT covar_pop(i, x), covar_samp(i, x), corr(i, x) FROM nothing;
SELECT id, corr(id, x) OVER (PARTITION BY k), covar_samp(i, x) OVER (ORDER BY id ROWS 4 PRECEDING), covar_pop(i, x) OVER (ORDER BY k) FROM t;

SELECT k, count_if(b), count_if(i > 100), count_if(DISTINCT b), count_if(b) FILTER (WHERE i > 2), count_if(NULL) FROM t GROUP BY k;
SELECT count_if(b), any_value(s), arg_min(s, id), arg_max(m, f) FROM nothing;
SELECT id, count_if(b) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING), any_value(s) OVER (ORDER BY id ROWS 3 PRECEDING) FROM t;
SELECT s, any_value(s), any_value(DISTINCT s), any_value(CASE WHEN id = 7 THEN d END), any_value(m) FILTER (WHERE id = 9) FROM t GROUP BY s;
SELECT k, arg_min(s, id), arg_max(m, id), arg_max(f, f), arg_min(s, s), max_by(d, -id) FILTER (WHERE b), arg_min(DISTINCT b, id), arg_min(i, NULL) FROM t GROUP BY k;
SELECT id, arg_max(s, id) OVER (PARTITION BY k), arg_min(x, id * 7 % 61) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 2 FOLLOWING) FROM t;
