# Statements: queries, CREATE … AS and DROP. Any other is handed on as its words.

cdef object statement(Cursor c):
    cdef int start = c.start()
    if c.word() == "CREATE":
        node = c.finish(create(c), start)
    elif c.word() == "DROP" and (c.word(1) == "VIEW" or c.word(1) == "TABLE"):
        node = c.finish(drop(c), start)
    elif c.word() == "DROP" or (c.word() in COMMANDS and c.word() not in CHANGES):
        node = c.finish(command(c), start)
    else:
        node = query(c, True)
    if c.kind() != END and c.word() != ";":
        raise c.unexpected("another item" if c.word(-1) == "," else "the end of the statement")
    return node


cdef object command(Cursor c):
    cdef list found = []
    cdef int start
    while c.kind() != END and c.word() != ";":
        if c.kind() == BAD and c.kind(1) == END:
            raise c.unexpected("the end of the statement")
        start = c.start()
        if c.kind() == STRING:
            key, text = "'", read_string(c)
        elif c.kind() == QUOTED:
            key, text = '"', c.label()
        else:
            text = c.tokens.written(c.index)
            key = text.upper()
            c.index += 1
        found.append(Word(key, text, start, c.tokens.at(c.index - 1).stop))
    return Command(found[0].key, found)


cdef object create(Cursor c):
    cdef int first = c.index
    c.index += 1
    cdef bint or_replace = c.accept_pair("OR", "REPLACE")
    c.accept("LOCAL")
    cdef bint is_temporary = c.accept("TEMP") or c.accept("TEMPORARY")
    kind = "MATERIALIZED VIEW" if c.accept("MATERIALIZED") else c.word()
    if c.word() != "VIEW" and c.word() != "TABLE":
        c.index = first
        return command(c)
    c.index += 1
    cdef bint if_not_exists = c.accept_pair("IF", "NOT")
    if if_not_exists:
        c.expect("EXISTS")
    parts = c.dotted(c.name_or_string())
    if kind == "TABLE" and c.word() == "(" and c.word(c.past_bracket(0)) != "AS":
        c.index = first
        return command(c)
    columns = each_in_parentheses(c, named_member) if c.word() == "(" else ()
    c.expect("AS")
    node = Create(kind, parts, columns, query(c), or_replace, if_not_exists, is_temporary)
    if kind != "VIEW" and c.word() == "WITH":
        command(c)
    return node


cdef object named_member(Cursor c):
    cdef int start = c.start()
    return c.finish(Member(column_name(c), None), start)


cdef object drop(Cursor c):
    c.index += 1
    kind = c.take()
    cdef bint if_exists = c.accept_pair("IF", "EXISTS")
    cdef list names = []
    while not names or c.accept(","):
        names.append(table_name(c))
    return Drop(kind, names, if_exists, not c.accept("RESTRICT") and c.accept("CASCADE"))


cdef object table_name(Cursor c):
    cdef int start = c.start()
    return c.finish(TableName(c.dotted(c.name_or_string())), start)
