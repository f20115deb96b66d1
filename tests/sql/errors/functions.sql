-- TypeMismatchError: "upper" does not take (BIGINT)
SELECT upper(k) FROM t;
-- TypeMismatchError: "substring" does not take
SELECT substring(s, 1.5) FROM t;
-- TypeMismatchError: "floor" does not take
SELECT floor(x, 1) FROM t;
-- TypeMismatchError: does not take (DOUBLE, INTEGER)
SELECT x & 1 FROM t;
-- TypeMismatchError: "struct_extract" does not take
SELECT struct_extract(k, 'a') FROM t;
-- FunctionNotFoundError: "regexp_matches"
SELECT regexp_matchs(s, 'a') FROM t;
-- UnsupportedError: constant number of digits
SELECT round(m, i) FROM t;
-- UnsupportedError: ESCAPE
SELECT s SIMILAR TO 'a' ESCAPE '$' FROM t;
-- UnsupportedError: 64 bits
SELECT CAST(k AS UBIGINT) & i FROM t;
-- ExecutionError: must not end with its escape character
SELECT s LIKE 'a$' ESCAPE '$' FROM t;
-- ExecutionError: one ASCII character
SELECT s LIKE 'a' ESCAPE '$$' FROM t;
-- ExecutionError: Invalid regular expression
SELECT regexp_matches(s, 'a)(b') FROM t;
-- ExecutionError: option "g"
SELECT regexp_matches(s, 'a', 'g') FROM t;
-- ExecutionError: Invalid replacement
SELECT regexp_replace(s, '(a)', '\2') FROM t;
-- ExecutionError: from 0 to 9
SELECT regexp_extract(s, 'a', 10) FROM t;
-- ExecutionError: empty string
SELECT lpad(s, 5, '') FROM t;
-- ExecutionError: overflows TINYINT
SELECT round(CAST(127 AS TINYINT), -1);
-- ExecutionError: 1 << 31 is out of range for INTEGER
SELECT 1 << 31;
