"""Seeded stacks of operators, as SQL. Each level has the columns a, b and c, all BIGINT."""


def random_query(rng):
    """The text, and whether it fixes the order of its rows."""
    sql = _relation(rng, rng.randint(2, 5))
    ordered = rng.random() < 0.6
    return (f"SELECT * FROM ({sql}) ORDER BY {_total_order(rng)}" if ordered else sql), ordered


def _keys(rng, count):
    directions = ["", "", "", " DESC", " NULLS FIRST"]
    return ", ".join(name + rng.choice(directions) for name in rng.sample("abc", count))


def _total_order(rng):
    return _keys(rng, 3)


def _relation(rng, depth):
    if not depth:
        table = rng.choice(["t", "u", "u", "u", "nothing"] if rng.random() < 0.2 else "tu")
        return f"SELECT k AS a, i::BIGINT AS b, id % 7 AS c FROM {table}"
    below = f"({_relation(rng, depth - 1)})"
    p, q, r = rng.sample("abc", 3)
    match rng.randrange(9):
        case 0:
            condition = rng.choice(
                [f"{p} = 2", f"{p} = {q}", f"{p} > 0", f"{p} IS NULL OR {q} = 1"]
            )
            return f"SELECT * FROM {below} WHERE {condition}"
        case 1:
            last = rng.choice([r, p, "3::BIGINT", f"{r} + 1"])
            return f"SELECT q.{p} AS a, q.{q} AS b, {last.replace(r, 'q.' + r)} AS c FROM {below} q"
        case 2:
            limit = f"LIMIT {rng.randint(5, 40)} OFFSET {rng.randint(0, 3)}"
            return f"SELECT * FROM {below} ORDER BY {_total_order(rng)} {limit}"
        case 3:
            return (
                f"SELECT a, b, count(c) AS c FROM {below} GROUP BY {rng.choice(['a, b', 'b, a'])}"
            )
        case 4:
            return f"SELECT {p} AS a, max({q}) AS b, count(*) AS c FROM {below} GROUP BY 1"
        case 5 | 6:
            over = f"{rng.choice(['', 'PARTITION BY a', f'PARTITION BY {p}'])} ORDER BY "
            over += _keys(rng, rng.randint(1, 2))
            return f"SELECT a, b, rank() OVER ({over}) AS c FROM {below}"
        case 7:
            return f"SELECT * FROM {below} UNION ALL ({_relation(rng, rng.randrange(depth))})"
    kind = rng.choice(["", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"])
    on = rng.choice(
        [f"l.{p} = r.{q}", f"l.{p} = r.{p} AND l.{q} = r.{q}", "l.a = r.a AND l.a = r.c"]
    )
    last = "l" if kind in ("SEMI", "ANTI") else "r"
    other = f"(SELECT DISTINCT * FROM ({_relation(rng, rng.randrange(depth))}))"
    return f"SELECT l.a, {last}.b, l.c FROM {below} l {kind} JOIN {other} r ON {on}"
