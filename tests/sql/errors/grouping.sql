-- GroupingError: column "i" must be in GROUP BY or in an aggregate (line 1, column 19)
SELECT k, sum(i), i FROM t GROUP BY k;
-- GroupingError: "id"
SELECT * FROM t GROUP BY k;
-- GroupingError: "k"
SELECT k + 2 FROM t GROUP BY k + 1;
-- GroupingError: "i"
SELECT k FROM t GROUP BY k HAVING i > 0;
-- GroupingError: "i"
SELECT k FROM t GROUP BY k ORDER BY i;
-- GroupingError: "i"
SELECT rank() OVER (ORDER BY i) FROM t GROUP BY k;
-- GroupingError: aggregate is not allowed in WHERE
SELECT sum(k) AS total FROM t WHERE total > 0;
-- GroupingError: aggregate is not allowed in GROUP BY
SELECT count(*) FROM t GROUP BY 1;
-- GroupingError: aggregate is not allowed in an aggregate
SELECT sum(max(k)) FROM t;
-- GroupingError: aggregate is not allowed in ON
SELECT 1 FROM t JOIN u ON sum(t.k) = 1;
-- GroupingError: window function is not allowed in WHERE
SELECT k FROM t WHERE rank() OVER () = 1;
-- GroupingError: nested
SELECT sum(rank() OVER ()) OVER () FROM t;
-- PlanError: needs an OVER
SELECT rank() FROM t;
-- PlanError: QUALIFY needs a window
SELECT k FROM t QUALIFY k > 1;
-- PlanError: no window named "w"
SELECT rank() OVER w FROM t;
-- PlanError: negative
SELECT sum(k) OVER (ROWS -1 PRECEDING) FROM t;
-- SQLSyntaxError: start after it ends
SELECT sum(k) OVER (ROWS BETWEEN 1 FOLLOWING AND CURRENT ROW) FROM t;
-- PlanError: exactly one ORDER BY key
SELECT sum(k) OVER (RANGE 1 PRECEDING) FROM t;
-- TypeMismatchError: "sum" does not take (VARCHAR)
SELECT sum(s) FROM t;
-- FunctionNotFoundError: Did you mean "count"
SELECT coutn(k) FROM t;
-- ExecutionError: Overflow in sum
SELECT sum(id + 9000000000000000000) FROM t;
-- ExecutionError: Overflow in sum
SELECT k, sum(99999999999999999999999999999999999999) FROM t GROUP BY k;
-- ExecutionError: Overflow in sum
SELECT sum(id + 9000000000000000000) OVER (ORDER BY id) FROM t;
-- ExecutionError: greater than zero
SELECT ntile(0) OVER () FROM t;
-- PlanError: must be among its arguments
SELECT sum(DISTINCT i ORDER BY k) FROM t;
-- PlanError: takes no ORDER BY
SELECT abs(i ORDER BY k) FROM t;
-- PlanError: negative
SELECT count(*) OVER (ORDER BY d RANGE INTERVAL '-1' DAY PRECEDING) FROM t;
-- PlanError: the separator of string_agg must be a constant
SELECT string_agg(s, s) FROM t;
-- TypeMismatchError: does not take (VARCHAR, INTEGER)
SELECT string_agg(s, 1) FROM t;
