-- PlanError: must be between -1 and 1
SELECT quantile_cont(x, 1.5) FROM t;
-- PlanError: must be between -1 and 1
SELECT quantile_disc(x, 'NaN'::DOUBLE) FROM t;
-- PlanError: must be between -1 and 1
SELECT quantile_disc(x, NULL::DOUBLE) FROM t;
-- PlanError: must be a constant
SELECT quantile_disc(x, x) FROM t;
-- PlanError: must be a constant
SELECT quantile_cont(x, random()) OVER () FROM t;
-- TypeMismatchError: does not take (VARCHAR, DECIMAL(2,1))
SELECT quantile_cont(s, 0.5) FROM t;
-- TypeMismatchError: does not take (VARCHAR, DOUBLE)
SELECT corr(s, x) FROM t;
-- TypeMismatchError: does not take (INTEGER)
SELECT count_if(i) FROM t;
