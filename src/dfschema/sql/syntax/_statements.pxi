# Statements: queries, CREATE and DROP of views and tables, and the first words of any other.

cdef frozenset CONSTRAINTS = frozenset({"CHECK", "CONSTRAINT", "FOREIGN", "PRIMARY", "UNIQUE"})


cdef object statement(Cursor c):
    cdef int start = c.start()
    if c.word() == "CREATE":
        node = c.finish(create(c), start)
    elif c.word() == "DROP":
        node = c.finish(drop(c), start)
    elif c.word() in COMMANDS:
        node = command(c, c.word())
    else:
        node = query(c, True)
    if c.kind() != END and c.word() != ";":
        raise c.unexpected("another item" if c.word(-1) == "," else "the end of the statement")
    return node


cdef object command(Cursor c, str name):
    cdef int start = c.start()
    pass_over(c, False)
    return c.finish(Command(name), start)


cdef int pass_over(Cursor c, bint until_comma) except -1:
    """Moves to the end of the statement, or of the bracket that the cursor is in."""
    cdef int depth = 0
    cdef str word
    while c.kind() != END and (word := c.word()) != ";":
        if c.kind() == BAD and c.kind(1) == END:
            raise c.unexpected("the end of the statement")
        if not depth and (word == ")" or (until_comma and word == ",")):
            break
        depth += (word == "(" or word == "[") - (word == ")" or word == "]")
        c.index += 1
    if depth > 0:
        raise c.unexpected("a closing bracket")
    return 0


cdef object other_object(Cursor c, str verb):
    """CREATE or DROP of anything but a view or a table."""
    c.accept("UNIQUE")
    kind = c.label().upper()
    return command(c, f"{verb} {kind} VIEW" if c.word() == "VIEW" else f"{verb} {kind}")


cdef object create(Cursor c):
    c.index += 1
    cdef bint or_replace = c.accept_pair("OR", "REPLACE")
    c.accept("LOCAL")
    if not c.accept("TEMP"):
        c.accept("TEMPORARY")
    if c.word() != "VIEW" and c.word() != "TABLE":
        return other_object(c, "CREATE")
    kind = c.take()
    cdef bint if_not_exists = c.accept_pair("IF", "NOT")
    if if_not_exists:
        c.expect("EXISTS")
    node = Create(kind, c.dotted(c.name_or_string()), (), None, or_replace, if_not_exists)
    if c.word() == "(":
        node.columns = [each for each in each_in_parentheses(c, definition) if each is not None]
    if kind == "VIEW" or c.word() == "AS" or not node.columns:
        c.expect("AS")
        node.query = query(c)
    if kind == "TABLE" and (node.query is None or c.word() == "WITH"):
        pass_over(c, False)
    return node


cdef object definition(Cursor c):
    """A column, or None for a constraint."""
    cdef int start = c.start()
    node = None
    if c.word() == "LIKE":
        raise c.lacks("LIKE in CREATE TABLE")
    if c.word() not in CONSTRAINTS:
        node = Member(column_name(c), None)
        is_generated = c.tokens.written(c.index).upper() == "GENERATED"
        if (c.at_label() and c.fact().category != RESERVED and not is_generated) or (
            c.word() == "UNION"
        ):
            node.type = type_name(c)
        c.finish(node, start)
    pass_over(c, True)
    return node


cdef object drop(Cursor c):
    c.index += 1
    if c.word() != "VIEW" and c.word() != "TABLE":
        return other_object(c, "DROP")
    kind = c.take()
    cdef bint if_exists = c.accept_pair("IF", "EXISTS")
    cdef list names = []
    cdef int start
    while not names or c.accept(","):
        start = c.start()
        names.append(c.finish(TableName(c.dotted(c.name_or_string())), start))
    return Drop(kind, names, if_exists, not c.accept("RESTRICT") and c.accept("CASCADE"))
