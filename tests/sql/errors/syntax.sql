-- SQLSyntaxError: at the end of the text
SELECT k FROM t OFFSET;
-- SQLSyntaxError: "DESC": expected the end of the statement (line 1, column 32)
SELECT k FROM t ORDER BY k ASC DESC;
-- SQLSyntaxError: "NULLS"
SELECT k FROM t ORDER BY k NULLS FIRST NULLS LAST;
-- SQLSyntaxError: ",": expected another item (line 1, column 10)
SELECT k,,i FROM t;
-- SQLSyntaxError: ","
SELECT ,k FROM t;
-- SQLSyntaxError: ","
SELECT k IN (1,,2) FROM t;
-- SQLSyntaxError: ","
SELECT k IN (,2) FROM t;
-- SQLSyntaxError: ")"
SELECT * EXCLUDE () FROM t;
-- SQLSyntaxError: ")"
SELECT * REPLACE () FROM t;
-- SQLSyntaxError: "WHERE"
SELECT k FROM t LIMIT 1 WHERE k = 1;
-- SQLSyntaxError: "ORDER"
SELECT k FROM t LIMIT 2 ORDER BY k;
-- SQLSyntaxError: "GROUP"
SELECT k FROM t HAVING TRUE GROUP BY k;
-- SQLSyntaxError: "UNION"
SELECT k FROM t ORDER BY k UNION SELECT 1;
-- SQLSyntaxError: ","
SELECT 1 FROM t WHERE TRUE, u;
-- SQLSyntaxError: "JOIN"
SELECT 1 FROM t WHERE TRUE JOIN u ON TRUE;
-- SQLSyntaxError: ","
SELECT k FROM t LIMIT 1, 2;
-- SQLSyntaxError: at the end of the text
SELECT @;
-- SQLSyntaxError: at the end of the text
SELECT k FROM t GROUP BY;
-- SQLSyntaxError: at the end of the text
SELECT k FROM t AS;
-- SQLSyntaxError: "FROM"
SELECT FROM t;
-- SQLSyntaxError: "WHERE"
SELECT 1 FROM t JOIN u ON WHERE TRUE;
-- SQLSyntaxError: expected ON or USING
SELECT 1 FROM t JOIN u;
-- SQLSyntaxError: expected ON or USING
SELECT 1 FROM t LEFT JOIN u, v;
-- SQLSyntaxError: "ON"
SELECT 1 FROM t CROSS JOIN u ON TRUE;
-- SQLSyntaxError: expected AND
SELECT k BETWEEN 1 2 FROM t;
-- SQLSyntaxError: expected ")"
SELECT CAST(k AS INT FROM t;
-- SQLSyntaxError: expected ROWS
SELECT k FROM t FETCH FIRST 1;
-- SQLSyntaxError: hexadecimal
SELECT x'4';
-- UnsupportedError: type BIT
SELECT b'01';
-- UnsupportedError: mixing named and positional
SELECT $a, ?;
