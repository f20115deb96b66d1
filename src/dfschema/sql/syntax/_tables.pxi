# FROM: tables, joins, PIVOT, UNPIVOT, TRANSPOSE and samples.

cdef frozenset VERSIONS = frozenset({"VERSION", "TIMESTAMP"})
cdef frozenset JOIN_KINDS = frozenset({"INNER", "LEFT", "RIGHT", "FULL", "SEMI", "ANTI"})
cdef frozenset JOIN_METHODS = frozenset({"CROSS", "NATURAL", "ASOF", "POSITIONAL"})


cdef list tables(Cursor c):
    cdef list found = [joined(c)]
    while c.accept(",") and at_table(c):
        found.append(joined(c))
    return found


cdef bint at_table(Cursor c) except -1:
    if c.at_name() or c.kind() == STRING or c.word() == "(" or c.word() == "LATERAL":
        return True
    return c.at_function() and c.word(1) == "("


cdef object joined(Cursor c):
    cdef int start = c.start(), step_start
    cdef list steps = []
    first = sampled_table(c)
    while True:
        step_start = c.start()
        if c.word() == "JOIN" or c.word() in JOIN_KINDS or c.word() in JOIN_METHODS:
            step = join(c)
        elif c.accept("PIVOT"):
            step = pivot_clause(c)
        elif c.accept("UNPIVOT"):
            step = unpivot_clause(c)
        else:
            return c.finish(Joined(first, steps), start) if steps else first
        steps.append(c.finish(step, step_start))


cdef object sampled_table(Cursor c):
    cdef int start = c.start()
    node = table(c)
    return c.finish(Joined(node, [sample(c)]), start) if c.word() == "TABLESAMPLE" else node


cdef object table(Cursor c):
    cdef int start = c.start()
    alias = None
    if c.word(1) == ":" and c.at_name():
        alias = c.finish(Alias(c.name()), start)
        c.index += 1
    node = bare_table(c)
    node.alias = table_alias(c) if alias is None else alias
    if type(node) is TableName and c.accept_pair("AT", "("):
        if not at_named_argument(c) or c.tokens.written(c.index).upper() not in VERSIONS:
            raise c.unexpected("VERSION => or TIMESTAMP =>")
        c.enter()
        node.version = argument(c)
        c.depth -= 1
        c.expect(")")
    return c.finish(node, start)


cdef object bare_table(Cursor c):
    cdef bint is_lateral = c.accept("LATERAL")
    cdef int start = c.start()
    cdef tuple parts
    if c.word() == "(":
        if is_lateral or opens_query(c, 0):
            return DerivedTable(parenthesized_query(c))
        c.index += 1
        c.enter()
        node = Joined(joined(c), ())
        c.depth -= 1
        c.expect(")")
        return node
    if c.kind() == STRING and not is_lateral and upper(c.tokens.char(start)) not in "BNX":
        return TableFile(read_string(c))
    if c.word() == "VALUES" and c.word(1) == "(":
        return DerivedTable(c.finish(Query(values(c)), start))
    if not at_table(c) or not c.at_label() or c.word() == "LATERAL":
        raise c.unexpected("a table")
    cdef bint may_be_called = c.word() not in words.ONLY_COLUMNS
    parts = c.dotted(c.label())
    if not is_lateral and (c.word() != "(" or not may_be_called):
        return TableName(parts)
    args = [] if c.accept_pair("(", ")") else each_in_parentheses(c, argument)
    function = Call(fold_case(parts[len(parts) - 1]), args, parts[:len(parts) - 1])
    return TableFunction(c.finish(function, start), c.accept_pair("WITH", "ORDINALITY"))


cdef object table_alias(Cursor c):
    cdef int start = c.start()
    if not c.accept("AS") and (not c.at_name() or at_nearest(c)):
        return None
    return c.finish(Alias(c.name_or_string(), c.names() if c.word() == "(" else ()), start)


cdef bint at_nearest(Cursor c) except -1:
    if c.word() == "APPROX" or c.word() == "EXACT":
        return c.word(1) == "NEAREST"
    return c.word() == "NEAREST" and (c.word(1) == "BY" or c.kind(1) == NUMBER)


cdef object join(Cursor c):
    method = c.take() if c.word() in JOIN_METHODS else None
    kind = "INNER"
    if method != "CROSS" and method != "POSITIONAL" and c.word() in JOIN_KINDS:
        kind = c.take()
        if kind == "LEFT" and (c.word() == "SEMI" or c.word() == "ANTI"):
            kind = c.take()
        elif kind == "LEFT" or kind == "RIGHT" or kind == "FULL":
            c.accept("OUTER")
    c.expect("JOIN")
    if c.accept("BY"):
        method = "BY"
        c.expect("(")
        c.label()
        kind = c.label().upper()
        c.expect(")")
    if method == "CROSS" or method == "NATURAL" or method == "POSITIONAL":
        return Join(kind, method, sampled_table(c))
    # Until its condition comes, any further join belongs to the right side.
    c.enter()
    node = Join(kind, method, joined(c))
    c.depth -= 1
    if c.accept("ON"):
        node.on = expression(c)
    elif c.accept("USING"):
        node.using = each_in_parentheses(c, bare_column)
    elif at_nearest(c):
        c.index += 1 if c.word() == "NEAREST" else 2
        c.index += c.kind() == NUMBER
        c.expect("BY")
        if not c.accept("SIMILARITY"):
            c.expect("DISTANCE")
        node.method, node.on = "NEAREST", expression(c)
    else:
        raise c.unexpected("ON or USING")
    return node


cdef object bare_column(Cursor c):
    cdef int start = c.start()
    return c.finish(Column((column_name(c),)), start)


cdef list bare_columns(Cursor c):
    cdef list columns = [bare_column(c)]
    while c.accept(",") and (c.at_name() or c.kind() == STRING):
        columns.append(bare_column(c))
    return columns


cdef object pivot_clause(Cursor c):
    """`(aggregates FOR key IN (values) … GROUP BY columns)`."""
    cdef int start
    cdef list keys = []
    c.expect("(")
    c.enter()
    aggregates = items(c)
    c.expect("FOR")
    while not keys or (c.word() != ")" and c.word() != "GROUP"):
        start = c.start()
        key = expression(c, SUFFIX)
        c.expect("IN")
        keys.append(c.finish(PivotKey(key, pivot_values(c)), start))
    group_by = bare_columns(c) if c.accept_pair("GROUP", "BY") else ()
    c.expect(")")
    c.depth -= 1
    return Pivot(keys, aggregates, group_by, table_alias(c))


cdef object pivot_values(Cursor c):
    cdef int start = c.start()
    if c.word() != "(":
        return c.finish(TypeName(fold_case(c.name())), start)
    return parenthesized_query(c) if opens_query(c, 0) else each_in_parentheses(c, item)


cdef object pivot_statement(Cursor c):
    """`ON keys USING aggregates GROUP BY columns`."""
    cdef int start
    cdef list keys = []
    if c.word() != "ON" and c.word() != "USING" and c.word() != "GROUP":
        raise c.unexpected("ON, USING or GROUP BY")
    if c.accept("ON"):
        while not keys or (c.accept(",") and at_expression(c, 0)):
            start = c.start()
            key = expression(c, LOOSEST, AT_IN)
            keys.append(c.finish(PivotKey(key, pivot_values(c) if c.accept("IN") else None), start))
    aggregates = items(c) if c.accept("USING") else ()
    return Pivot(keys, aggregates, bare_columns(c) if c.accept_pair("GROUP", "BY") else ())


cdef object unpivot_clause(Cursor c):
    """`[INCLUDE NULLS] (values FOR name IN (entries))`."""
    cdef bint keeps_nulls = c.accept_pair("INCLUDE", "NULLS")
    if not keeps_nulls:
        c.accept_pair("EXCLUDE", "NULLS")
    c.expect("(")
    value_names = c.names() if c.word() == "(" else [c.name_or_string()]
    c.expect("FOR")
    cdef bint is_bracketed = c.accept("(")
    name = c.name_or_string()
    if is_bracketed:
        c.expect(")")
    c.expect("IN")
    entries = each_in_parentheses(c, item)
    c.expect(")")
    return Unpivot(entries, name, value_names, keeps_nulls, table_alias(c))


cdef object unpivot_statement(Cursor c):
    """`ON entries [INTO NAME name VALUE values]`."""
    c.expect("ON")
    node = Unpivot(items(c), "name", ["value"])
    if c.accept("INTO"):
        c.expect("NAME")
        node.name = c.name_or_string()
        if not c.accept("VALUES"):
            c.expect("VALUE")
        node.values = c.names() if c.word() == "(" else variables(c)
    return node


cdef object transpose_statement(Cursor c):
    """`ON key [INTO NAME name]`."""
    c.expect("ON")
    node = Transpose(expression(c), "name")
    if c.accept("INTO"):
        c.expect("NAME")
        node.name = c.name_or_string()
    return node


cdef object sample(Cursor c):
    """`10%`, `10 ROWS (method, seed)` or `method(10 PERCENT) REPEATABLE (seed)`."""
    cdef int start = c.start()
    c.index += 1 if c.word() == "TABLESAMPLE" else 2
    method = fold_case(c.name()) if c.at_name() else None
    seed = None
    cdef bint is_bracketed = c.accept("(")
    if method is not None and not is_bracketed:
        raise c.unexpected('"("')
    size = parameter(c) if c.word() == "?" or c.word() == "$" else number(c)
    cdef bint is_percentage = c.accept("%") or c.accept("PERCENT")
    if not is_percentage:
        c.accept("ROWS")
    if is_bracketed:
        c.expect(")")
        if c.accept_pair("REPEATABLE", "("):
            seed = number(c)
            c.expect(")")
    elif c.accept("("):
        method = fold_case(c.name())
        seed = number(c) if c.accept(",") else None
        c.expect(")")
    return c.finish(Sample(size, is_percentage, method, seed), start)
