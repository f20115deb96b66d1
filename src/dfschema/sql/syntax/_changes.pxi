# INSERT, UPDATE, DELETE and MERGE.

cdef frozenset CHANGES = frozenset({"INSERT", "UPDATE", "DELETE", "MERGE"})


cdef bint accept_label(Cursor c, str word) except -1:
    """For a word that is a keyword only here."""
    if c.kind() != WORD or c.tokens.written(c.index).upper() != word:
        return False
    c.index += 1
    return True


cdef int expect_label(Cursor c, str word) except -1:
    if not accept_label(c, word):
        raise c.unexpected(word)
    return 0


cdef object change(Cursor c):
    verb = c.take()
    if verb == "INSERT" and c.accept("OR"):
        c.label()
    if verb != "UPDATE":
        c.expect("FROM" if verb == "DELETE" else "INTO")
    node = Change(verb, table_name(c))
    cdef int start = c.start()
    if c.accept("AS") or (verb != "INSERT" and c.at_name() and c.word() != "SET"):
        node.target.alias = c.finish(Alias(c.name()), start)
    if verb == "INSERT":
        insertion(c, node)
    elif verb == "MERGE":
        merging(c, node)
    else:
        start = c.start()
        written = assignments(c) if verb == "UPDATE" else ()
        if c.accept("FROM" if verb == "UPDATE" else "USING"):
            node.others = tables(c)
        node.actions = [c.finish(Action(where(c), written), start)]
    if accept_label(c, "RETURNING"):
        node.returning = select_list(c)
    return node


cdef list where(Cursor c):
    return [expression(c)] if c.accept("WHERE") else []


cdef list assignments(Cursor c):
    c.expect("SET")
    cdef list found = []
    cdef int start
    while not found or c.accept(","):
        start = c.start()
        if c.word() == "(":
            columns = each_in_parentheses(c, bare_column)
        else:
            columns = [c.finish(Column(c.dotted(column_name(c))), start)]
        c.expect("=")
        found.append(c.finish(Assignment(columns, expression(c)), start))
    return found


cdef bint by_name(Cursor c) except -1:
    if not c.accept("BY") or accept_label(c, "POSITION"):
        return False
    expect_label(c, "NAME")
    return True


cdef int insertion(Cursor c, object node) except -1:
    node.by_name = by_name(c)
    if c.word() == "(" and not at_query(c, 1) and c.word(1) != "(":
        node.columns = each_in_parentheses(c, bare_column)
    if not c.accept_pair("DEFAULT", "VALUES"):
        node.rows = query(c)
    cdef int start = c.start()
    if not c.accept("ON"):
        return 0
    expect_label(c, "CONFLICT")
    if c.word() == "(":
        node.using = each_in_parentheses(c, bare_column)
    conditions = where(c)
    expect_label(c, "DO")
    written = assignments(c) if c.accept("UPDATE") else expect_label(c, "NOTHING") or ()
    node.actions = [c.finish(Action(conditions + where(c), written), start)]
    return 0


cdef int merging(Cursor c, object node) except -1:
    c.expect("USING")
    node.others = [table(c)]
    cdef list on = []
    cdef int start
    if c.accept("USING"):
        node.using = each_in_parentheses(c, bare_column)
    else:
        c.expect("ON")
        on.append(expression(c))
    node.actions = [c.finish(Action(on), node.target.start)]
    while len(node.actions) == 1 or c.word() == "WHEN":
        start = c.start()
        c.expect("WHEN")
        node.actions.append(c.finish(merge_action(c), start))
    return 0


cdef object merge_action(Cursor c):
    sees = "source" if c.accept("NOT") else "both"
    expect_label(c, "MATCHED")
    if c.accept("BY") and c.label().upper() == "SOURCE":
        sees = "target"
    node = Action([expression(c)] if c.accept("AND") else [], (), sees)
    c.expect("THEN")
    cdef int start = c.start()
    verb = c.label().upper()
    if verb == "DO":
        expect_label(c, "NOTHING")
    elif verb == "ERROR":
        node.conditions += [] if c.word() in ("WHEN", ";") or c.kind() == END else [expression(c)]
    elif verb == "UPDATE" and c.word() == "SET" and c.word(1) != "*":
        node.assignments = assignments(c)
    elif verb == "UPDATE" or verb == "INSERT":
        node.assignments = [c.finish(whole_row(c, start), start)]
    elif verb != "DELETE":
        c.index -= 1
        raise c.unexpected("UPDATE, INSERT or DELETE")
    return node


cdef object whole_row(Cursor c, int start):
    """Without columns it fills them all. A star stands for the source's."""
    by_name(c)
    columns = each_in_parentheses(c, bare_column) if c.word() == "(" else ()
    if c.accept_pair("DEFAULT", "VALUES"):
        return Assignment((), c.finish(Default(), start))
    if c.accept("VALUES"):
        return Assignment(columns, c.finish(Row(each_in_parentheses(c, whole_expression)), start))
    c.accept("SET")
    c.accept("*")
    return Assignment((), c.finish(Star(), start))


cdef object whole_expression(Cursor c):
    return expression(c)
