-- TypeMismatchError: does not take
SELECT list_append(k, 1) FROM t;
-- TypeMismatchError: does not take
SELECT list_append([k]) FROM t;
-- TypeMismatchError: takes a list
SELECT unnest(k) FROM t;
-- PlanError: unnest is not allowed in WHERE
SELECT 1 FROM t WHERE unnest([k]) = 1;
-- PlanError: unnest is not allowed in an aggregate
SELECT sum(unnest([k])) FROM t;
-- PlanError: cannot be nested
SELECT unnest(unnest([[k]])) FROM t;
-- PlanError: whole item
SELECT unnest({'a': k}) + 1 FROM t;
-- PlanError: different names
SELECT {'a': k, 'A': k} FROM t;
-- PlanError: takes 1 or 2 parameters
SELECT list_transform([k], lambda a, b, c: a) FROM t;
-- FieldNotFoundError: "e"
SELECT list_transform([k], lambda e: sum(e)) FROM t;
-- TypeMismatchError: Cannot cast
SELECT {'a': k}::STRUCT(b INT) FROM t;
-- PlanError: exactly one inequality
SELECT 1 FROM t ASOF JOIN u ON t.k = u.k;
-- PlanError: cannot read the left side
SELECT 1 FROM t RIGHT JOIN (SELECT t.k) ON true;
-- PlanError: WITH TIES needs
SELECT * FROM t FETCH FIRST 3 ROWS WITH TIES;
-- PlanError: from 0 to 100
SELECT * FROM t LIMIT 101 PERCENT;
-- PlanError: cannot be zero
FROM range(1, 2, 0);
-- PlanError: no ORDER BY or LIMIT
WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r LIMIT 3) FROM r;
-- GroupingError: not allowed in WHERE
SELECT 1 FROM t WHERE k = (SELECT max(t.k));
-- UnsupportedError: table function
FROM glob('*');
