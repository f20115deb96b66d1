SELECT [k, id, NULL], {'a': k, 'b c': [xs]}, (k, ws), array_value(k, 1), MAP {'x': k, 'y': id} FROM nest;
-- names
SELECT xs[1], xs[k], xs[2:], xs[:k], xs[k:-1], ws[1][1], (k, id)[2], m['a'], list_sum(xs) FROM nest;
SELECT xs[:-:-1], xs[k:-:2], list_slice(xs, k, -k, CASE WHEN id % 2 = 0 THEN -2 ELSE 1 END), 'héllo'[k:3] FROM nest;
SELECT xs || ys, list_concat(xs, ys, [k]), concat(xs, ys), list_append(xs, k), list_prepend(k, xs), flatten(xss) FROM nest;
SELECT length(xs), array_length(xss), list_reverse(ws), array_pop_back(xs), array_pop_front(xs), repeat(xs, 2) FROM nest;
SELECT list_resize(xs, id % 4), list_resize(xs, 3, k), list_zip(xs, ws), list_zip(xs, ys, true) FROM nest;
SELECT list_select(ws, [2, 1, 7]), list_where(xs, [true, false, true]) FROM nest WHERE len(xs) > 2;
SELECT list_contains(xs, k), list_position(xs, k), list_position(xss, xs), k IN [1, 2, NULL], 'a' IN m FROM nest WHERE k NOT NULL OR len(xs) > 0;
SELECT list_has_any(xs, ys), list_has_all(xs, ys), xs && [3], [1, 2] @> xs, xs <@ ys, list_unique(ws) FROM nest;
SELECT list_sort(list_distinct(xs)), list_sort(list_intersect(xs, ys)) FROM nest WHERE ys NOT NULL;
SELECT list_sort(ws), list_sort(xss, 'DESC', 'NULLS FIRST'), list_reverse_sort(xs), list_grade_up(xs) FROM nest;
SELECT k = ANY(xs), k <> ALL(xs), k < ANY(ys), k >= ALL(ys) FROM nest;
SELECT list_min(ws), list_avg(xs), list_count(xs), list_first(xss), list_last(ws), list_median(xs), list_histogram(xs),
  list_aggregate(ws, 'string_agg', '|'), list_bit_or(xs), list_product(xs), list_entropy(xs), array_to_string(xs, '-') FROM nest;
SELECT list_distance([k, 2], [id, 1]), list_dot_product([k, 2], [id, 1]), list_cosine_similarity([k, 2], [id, 1]) FROM nest WHERE k NOT NULL;
SELECT list_transform(xs, lambda x: x + k), list_transform(ws, lambda w, i: w || i), list_filter(xs, lambda x: x > k) FROM nest;
SELECT list_transform(xss, lambda l: list_filter(l, lambda x: x <> len(l) AND x <> k)), [x * i FOR x, i IN xs IF x > 1] FROM nest;
SELECT list_reduce(xs, lambda a, x: a * 10 + x, k), list_reduce(ws, lambda a, w, i: concat(a, i, w), '') FROM nest;
SELECT list_reduce(xs, lambda a, x, i: a * i + x) FROM nest WHERE xs IS NULL OR len(xs) > 0;
SELECT list_transform(xs, lambda x: x + 1), count(*) FROM nest GROUP BY list_transform(xs, lambda x: x + 1);
SELECT k, list_transform([1, 2], lambda x: x * count(*) + k) FROM nest GROUP BY k;
SELECT list_transform(COLUMNS('^[xy]s$'), lambda x: x * k) FROM nest;
SELECT range(k), range(k, id % 5), generate_series(id % 4, k, -2) FROM nest;
SELECT generate_series(d, d + 100, INTERVAL 1 MONTH), range(ts, ts - INTERVAL 1 DAY, -INTERVAL 7 HOUR) FROM t WHERE d NOT NULL;
SELECT struct_insert(p, c := k), struct_update(p, a := 'x', d := 1), struct_concat(p, {'z': xs}), struct_keys(p), struct_values(p) FROM nest;
SELECT struct_position((id, 2), 3), struct_contains((nest.k, id), 3), v FROM nest, v WHERE vid = 1;
SELECT map_keys(m), map_values(m), map_entries(m), cardinality(m), element_at(m, 'b'), map_contains(m, 'a'), map_contains_value(m, 2) FROM nest;
SELECT map_concat(m, MAP {'b': k, 'z': 0}), map_from_entries([(id, ws), (0, [])]), map([id], [p])[id] FROM nest;
SELECT xs = ys, xs < ys, xs IS DISTINCT FROM ys, p > {'b': ['x'], 'a': 1}, (k, id) <= (1, 20), xs IN ([1], [], ys), nullif(xs, [2]) FROM nest;
SELECT greatest(xs, ys), least(xs, ys, [2]), coalesce(xs, ys, [k]), CASE WHEN k > 0 THEN p ELSE {'a': 0.5, 'b': ws} END FROM nest;
SELECT id FROM nest ORDER BY xs DESC NULLS FIRST, ws, p, xss DESC, m, id;
SELECT id FROM nest ORDER BY ws, id LIMIT 7;
SELECT p, count(*), min(xs), max(ws), count(DISTINCT xss), arg_max(id, (xs, id)) FROM nest GROUP BY p;
SELECT DISTINCT [f], {'s': s, 'm': m} FROM t WHERE f <> 0;
SELECT a.id, b.id FROM nest a JOIN nest b ON a.xs = b.ys;
SELECT xs FROM nest INTERSECT SELECT ys FROM nest;
SELECT id, rank() OVER (PARTITION BY p ORDER BY xs), xs IN (SELECT ys FROM nest) FROM nest;
SELECT {'a': k, 'b': 'x'} FROM nest UNION ALL SELECT {'c': id, 'b': 1.5} FROM nest;
SELECT xs::VARCHAR, ws::VARCHAR, xss::VARCHAR, p::VARCHAR, m::VARCHAR, (k, ws)::VARCHAR FROM nest;
SELECT [ts]::VARCHAR, {'d': d, 'm': m}::VARCHAR, [f, x]::VARCHAR, [s]::VARCHAR FROM t;
SELECT ws::VARCHAR::VARCHAR[], xss::VARCHAR::INT[][], p::VARCHAR::STRUCT(b TEXT[], a DOUBLE), m::VARCHAR::MAP(TEXT, INT) FROM nest;
SELECT TRY_CAST(ws AS INT[]), TRY_CAST(xs AS INT[2]), p::STRUCT(a TEXT, z INT), (k, id)::STRUCT(x INT, y TEXT), {'a': k}::MAP(TEXT, TEXT) FROM nest;
SELECT TRY_CAST(c AS INT[]), TRY_CAST(c AS VARCHAR[]) FROM (VALUES ('[1, x]'), (' [ ] '), ('[1'), ('[,]'), ('["1" , ''2'']'), ('[[1], NULL]'), ('')) w(c);
SELECT [s::JSON, '1'::JSON][2]::VARCHAR, {'u': '00000000-0000-0000-0000-000000000001'::UUID}.u::VARCHAR, k FROM (SELECT k, '{}' AS s FROM t);
SELECT id, ['00000000-0000-0000-0000-000000000001'::UUID]::VARCHAR, CASE WHEN k > 1 THEN {'j': '[1]'::JSON} END::VARCHAR FROM t;
SELECT id, unnest(xs), unnest(ws), generate_subscripts(xs, 1) FROM nest;
SELECT id, unnest(xss, recursive := true), unnest([k, 0]) + 1 FROM nest;
-- names
SELECT unnest(p), unnest([{'x': k, 'y': {'z': id}}], recursive := true), unnest(xs) FROM nest;
SELECT unnest(xs) AS x, count(*) FROM nest GROUP BY x;
SELECT k, unnest(list(id ORDER BY id)[:2]) FROM nest GROUP BY k;
SELECT id, unnest(xs) AS x FROM nest ORDER BY x, id LIMIT 9;
SELECT k, list(xs ORDER BY id), list(DISTINCT p.a ORDER BY p.a), list(id ORDER BY id) FILTER (k > 9) FROM nest GROUP BY k;
SELECT id, ARRAY(SELECT u.id FROM u WHERE u.k = nest.k ORDER BY u.id DESC) FROM nest;

SELECT list_transform([1, 2], lambda e: e + (n + 1)) FROM range(3) r(n) GROUP BY n + 1;

SELECT list_has_all(l, [1, 2, 2, NULL]), list_has_all(l, []), list_sort(list_intersect([3, 1, 2, NULL], coalesce(l, []))), x < ANY([1, 2]), x >= ALL([1, NULL]), x <> ANY([2, 2]), x = ALL([2.0])
FROM (VALUES ([2, 1, 5], 1), ([2], 2), ([], 3), (NULL, NULL), ([NULL, 3], 0)) v(l, x);
