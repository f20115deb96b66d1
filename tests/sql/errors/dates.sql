-- ExecutionError: '2024-01-31' + 2147483647 overflows DATE
SELECT DATE '2024-01-31' + 2147483647;
-- ExecutionError: overflows TIMESTAMP
SELECT ts + INTERVAL 300000 YEAR FROM t;
-- ExecutionError: overflows INTERVAL
SELECT INTERVAL 3000000 HOUR;
-- ExecutionError: '1 day' / 0.0 divides by zero
SELECT INTERVAL 1 DAY / 0;
-- ExecutionError: Cannot cast 'a while'
SELECT INTERVAL 'a while';
-- ExecutionError: make_date(2023, 2, 29) is not a date
SELECT make_date(2023, 2, 29);
-- ExecutionError: '31/02' is not a timestamp in the format '%d/%m'
SELECT strptime('31/02', '%d/%m');
-- ExecutionError: subtracts an infinite timestamp
SELECT TIMESTAMP 'infinity' - ts FROM t;
-- ExecutionError: "Asia/Tokio" is not a time zone. Did you mean "Asia/Tokyo"?
SELECT ts AT TIME ZONE 'Asia/Tokio' FROM t;
-- ExecutionError: Cannot cast '1 day 2'
SELECT INTERVAL '1 day 2';
-- TypeMismatchError: (DATE, DATE)
SELECT d + d FROM t;
-- TypeMismatchError: (DATE, VARCHAR)
SELECT d - '2024-01-01' FROM t;
-- TypeMismatchError: cannot take the year of TIME
SELECT EXTRACT(YEAR FROM TIME '01:00');
-- PlanError: Did you mean "month"
SELECT date_trunc('monht', d) FROM t;
-- PlanError: "%Q" is not a format specifier
SELECT strftime(d, '%Q') FROM t;
-- PlanError: now takes no argument
SELECT now(1);
-- ExecutionError: Cannot cast '1 dow'
SELECT INTERVAL '1 dow';
-- ExecutionError: cannot take the part
SELECT date_part(s, d) FROM t;
-- UnsupportedError: a literal as its format
SELECT strftime(d, s) FROM t;
-- UnsupportedError: "%V" is not supported in strptime
SELECT strptime(s, '%Y-%V') FROM t;
-- UnsupportedError: a range of units
SELECT INTERVAL '1-2' YEAR TO MONTH;
-- TypeMismatchError: does not take (INTERVAL, INTEGER)
SELECT INTERVAL 1 DAY + 2;
