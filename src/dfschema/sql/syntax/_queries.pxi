# Queries: WITH, set operations, SELECT and its kin, ORDER BY and LIMIT.

cdef object parenthesized_query(Cursor c):
    c.expect("(")
    c.enter()
    node = query(c)
    c.depth -= 1
    c.expect(")")
    return node


cdef object query(Cursor c, bint may_write=False):
    """With `may_write`, what follows WITH may also be a `Change` such as INSERT."""
    cdef int start = c.start()
    cdef list ctes = []
    cdef bint recursive = False
    if c.accept("WITH"):
        recursive = c.accept("RECURSIVE")
        while not ctes or (c.accept(",") and not at_query(c, 0) and c.word() != "("):
            ctes.append(cte(c))
    if may_write and c.word() in CHANGES:
        node = change(c)
        node.ctes, node.recursive = ctes, recursive
        return c.finish(node, start)
    body = set_operations(c, False)
    terms = order_by(c) if c.word() == "ORDER" else ()
    rows = limit(c)
    if type(body) is Query and not ctes and not terms and rows is None:
        return body
    return c.finish(Query(body, ctes, recursive, terms, rows), start)


cdef object cte(Cursor c):
    cdef int start = c.start()
    alias = c.finish(Alias(c.name_or_string(), c.names() if c.word() == "(" else ()), start)
    key = each_in_parentheses(c, item) if c.accept_pair("USING", "KEY") else ()
    c.expect("AS")
    if not c.accept_pair("NOT", "MATERIALIZED"):
        c.accept("MATERIALIZED")
    c.expect("(")
    c.enter()
    body = query(c, True)
    c.depth -= 1
    c.expect(")")
    return c.finish(Cte(alias, body, key), start)


cdef object set_operations(Cursor c, bint of_intersect):
    cdef int start = c.start(), step_start
    cdef list steps = []
    cdef bint distinct, by_name
    first = query_block(c) if of_intersect else set_operations(c, True)
    while c.word() == "INTERSECT" if of_intersect else c.word() in ("UNION", "EXCEPT"):
        step_start = c.start()
        operator = c.take()
        distinct = c.accept("DISTINCT") or not c.accept("ALL")
        by_name = operator == "UNION" and c.accept_pair("BY", "NAME")
        branch = query_block(c) if of_intersect else set_operations(c, True)
        steps.append(c.finish(SetStep(operator, distinct, by_name, branch), step_start))
    return c.finish(SetOperations(first, steps), start) if steps else first


cdef object query_block(Cursor c):
    cdef int start = c.start(), step_start
    cdef str word = c.word()
    if word == "SELECT" or word == "FROM":
        return c.finish(select(c), start)
    if word == "(":
        return parenthesized_query(c)
    if word == "VALUES":
        return values(c)
    if not (c.fact().starts_query or word == "TRANSPOSE") or word == "WITH":
        raise c.unexpected("a query")
    c.index += 1
    if word == "TABLE":
        return all_of(c, named_table(c), start)
    if "PIVOT" not in word and word != "TRANSPOSE":
        c.enter()
        node = c.finish(describe(c, word), start)
        c.depth -= 1
        return node
    source = joined(c)
    step_start = c.start()
    if word == "TRANSPOSE":
        step = transpose_statement(c)
    else:
        step = pivot_statement(c) if word in ("PIVOT", "PIVOT_WIDER") else unpivot_statement(c)
    return all_of(c, c.finish(Joined(source, [c.finish(step, step_start)]), start), start)


cdef object all_of(Cursor c, object source, int start):
    return c.finish(Select([every_column(c, start)], [source]), start)


cdef object every_column(Cursor c, int start):
    return c.finish(Item(c.finish(Star(), start)), start)


cdef object named_table(Cursor c):
    cdef int start = c.start()
    if c.kind() == STRING:
        return c.finish(TableFile(read_string(c)), start)
    return c.finish(TableName(c.dotted(c.name())), start)


cdef object describe(Cursor c, str word):
    cdef int start = c.start()
    name = "DESCRIBE" if word == "DESC" else word
    if at_query(c, 0) or c.word() == "(":
        return Describe(name, query(c))
    if c.accept("ALL") or (name == "SHOW" and c.word() == "TABLES"):
        if c.accept("TABLES") and c.accept("FROM"):
            named_table(c)
    elif c.at_name() or c.kind() == STRING:
        return Describe(name, c.finish(Query(all_of(c, named_table(c), start)), start))
    return Describe(name, None)


cdef object values(Cursor c):
    cdef int start = c.start()
    cdef list rows = []
    c.index += 1
    while not rows or (c.accept(",") and c.word() == "("):
        c.expect("(")
        rows.append(listed(c, ")"))
    return c.finish(Values(rows), start)


cdef object select(Cursor c):
    cdef int start = c.start()
    node = Select(())
    cdef bint from_comes_first = c.accept("FROM")
    if from_comes_first:
        node.tables = tables(c)
    if c.accept("SELECT"):
        if c.accept("DISTINCT"):
            node.distinct = True
            if c.accept("ON"):
                c.expect("(")
                node.distinct_on = listed(c, ")")
        else:
            c.accept("ALL")
        node.items = select_list(c)
        if c.word() == "INTO":
            raise c.lacks("SELECT INTO")
    else:
        node.items = [every_column(c, start)]
    if not from_comes_first and c.accept("FROM"):
        node.tables = tables(c)
    if c.accept("WHERE"):
        node.where = expression(c)
    if c.accept("GROUP"):
        c.expect("BY")
        if c.word() == "DISTINCT":
            raise c.lacks("GROUP BY DISTINCT")
        if c.accept("ALL") or (c.word() == "*" and c.word(1) != "COLUMNS" and c.accept("*")):
            node.group_by_all = True
        else:
            node.group_by = grouping_items(c)
    if c.accept("HAVING"):
        node.having = expression(c)
    if c.accept("WINDOW"):
        node.windows = named_windows(c)
    if c.accept("QUALIFY"):
        node.qualify = expression(c)
    if c.word() == "TABLESAMPLE" or (c.word() == "USING" and c.word(1) == "SAMPLE"):
        node.sample = sample(c)
    return node


cdef list grouping_items(Cursor c):
    cdef list found = [grouping_item(c)]
    while c.accept(",") and at_expression(c, 0):
        found.append(grouping_item(c))
    return found


cdef object grouping_item(Cursor c):
    cdef int start = c.start()
    if c.accept_pair("GROUPING", "SETS"):
        return c.finish(GroupingSets("SETS", each_in_parentheses(c, grouping_item)), start)
    if c.word(1) == "(" and (c.word() == "ROLLUP" or c.word() == "CUBE"):
        kind = c.take()
        c.index += 1
        return c.finish(GroupingSets(kind, listed(c, ")")), start)
    return expression(c)


cdef list named_windows(Cursor c):
    cdef list found = []
    cdef int start
    while not found or (c.accept(",") and c.at_name()):
        start = c.start()
        name = c.name()
        c.expect("AS")
        found.append(c.finish(NamedWindow(name, window(c)), start))
    return found


cdef object limit(Cursor c):
    """LIMIT or FETCH, and OFFSET, in either order. None if there is neither."""
    cdef int start = c.start()
    if c.word() != "LIMIT" and c.word() != "OFFSET" and c.word() != "FETCH":
        return None
    node = Limit()
    node.offset = offset(c)
    if c.accept("LIMIT"):
        if not c.accept("ALL"):
            node.count = expression(c)
            node.is_percentage = c.accept("%") or c.accept("PERCENT")
    elif c.accept("FETCH"):
        if not c.accept("NEXT"):
            c.expect("FIRST")
        has_count = c.word() != "ROW" and c.word() != "ROWS"
        node.count = expression(c) if has_count else c.finish(Number("1"), start)
        node.is_percentage = c.accept("PERCENT")
        if not c.accept("ROW"):
            c.expect("ROWS")
        node.with_ties = c.accept_pair("WITH", "TIES")
        if not node.with_ties:
            c.expect("ONLY")
    if node.offset is None:
        node.offset = offset(c)
    return c.finish(node, start)


cdef object offset(Cursor c):
    if not c.accept("OFFSET"):
        return None
    rows = expression(c)
    if not c.accept("ROWS"):
        c.accept("ROW")
    return rows
