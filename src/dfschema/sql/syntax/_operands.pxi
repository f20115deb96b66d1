# What operators apply to: names, constants, brackets and the forms that start with a keyword.

cdef dict CONSTANTS = {"NULL": None, "TRUE": True, "FALSE": False}
cdef frozenset OPERAND_STARTS = PREFIXES | {
    *CONSTANTS, *"( [ { * + - ? $ # CASE DEFAULT NOT".split()
}
cdef frozenset AFTER_QUERY = frozenset("EXCEPT FETCH INTERSECT LIMIT OFFSET ORDER UNION".split())


cdef bint at_expression(Cursor c, int ahead) except -1:
    cdef char kind = c.kind(ahead)
    if kind == NUMBER or kind == STRING or kind == BAD or c.at_name(ahead):
        return True
    if c.word(ahead) in OPERAND_STARTS:
        return True
    if c.at_function(ahead) and (c.word(ahead + 1) == "(" or c.kind(ahead + 1) == STRING):
        return True
    return c.word(ahead) in TOLERATED and c.word(ahead + 1) != "BY" and c.word(ahead + 1) != "JOIN"


cdef bint at_query(Cursor c, int ahead) except -1:
    """Whether a query starts here with a keyword."""
    if c.word(ahead) == "VALUES":
        return c.word(ahead + 1) == "("
    return c.fact(ahead).starts_query or at_transpose(c, ahead)


cdef bint at_transpose(Cursor c, int ahead) except -1:
    """The word is not reserved, so it starts a query only before one table and ON."""
    if c.word(ahead) != "TRANSPOSE":
        return False
    ahead += 1
    if c.kind(ahead) == STRING:
        ahead += 1
    elif c.at_name(ahead):
        ahead += 1
        while c.word(ahead) == ".":
            ahead += 2
    elif c.word(ahead) != "(":
        return False
    if c.word(ahead) == "(":
        ahead = c.past_bracket(ahead)
    ahead += c.word(ahead) == "AS"
    if c.at_name(ahead):
        ahead = c.past_bracket(ahead + 1) if c.word(ahead + 1) == "(" else ahead + 1
    return c.word(ahead) == "ON"


cdef bint opens_query(Cursor c, int ahead) except -1:
    """Whether this parenthesis holds a query. `((SELECT 1) + 1)` only starts with one."""
    cdef str follower
    for _ in range(NESTING):
        ahead += 1
        if c.word(ahead) != "(":
            return at_query(c, ahead)
        follower = c.word(c.past_bracket(ahead))
        if follower != ")":
            return follower in AFTER_QUERY
    return False


cdef object operand(Cursor c):
    cdef int start = c.start()
    cdef char kind = c.kind()
    if kind == NUMBER:
        return number(c)
    if kind == STRING:
        return string(c)
    if kind == SYMBOL:
        return symbolic(c, start)
    if c.word() and (node := keyword_form(c)) is not None:
        return c.finish(node, start)
    return c.finish(named(c, start), start)


cdef object named(Cursor c, int start):
    """A column, a call, a qualified star, or a string after its type."""
    if at_typed_string(c):
        target = type_name(c)
        if c.kind() != STRING:
            raise c.unexpected("a string")
        return Cast(string(c), target)
    if c.word(1) == "(" and c.at_function():
        return call(c, c.label(), ())
    cdef bint is_reserved = not c.at_name()
    if is_reserved and not (c.word() in TOLERATED and at_expression(c, 0)):
        raise c.unexpected("an expression")
    cdef tuple parts = c.dotted(c.label())
    if not is_reserved and c.accept_pair(".", "*"):
        return star(c, parts)
    if c.word() == "(" and len(parts) > 1 and not is_reserved:
        return call(c, parts[len(parts) - 1], parts[:len(parts) - 1])
    node = Column(parts, is_reserved)
    c.tokens.at(c.index - 1).role = SLOT
    c.columns.append(node)
    return node


cdef object symbolic(Cursor c, int start):
    cdef str word = c.word()
    if word == "?" or word == "$":
        return parameter(c)
    if word == "(" and opens_query(c, 0):
        return c.finish(Subquery(parenthesized_query(c)), start)
    if word not in ("(", "[", "{", "*", "#"):
        raise c.unexpected("an expression")
    c.index += 1
    if word == "(":
        items = [] if c.accept(")") else listed(c, ")")
        if len(items) == 1 and c.word(-2) != ",":
            return items[0]
        node = Row(items)
    elif word == "[":
        node = bracketed(c)
    elif word == "{":
        node = struct(c)
    elif word == "#":
        node = ColumnNumber(small_integer(c, 1, "a column's number, from 1"))
    elif c.word() == "COLUMNS" and c.word(1) == "(":
        node = Unpack(operand(c))
    else:
        node = star(c, ())
    return c.finish(node, start)


cdef object keyword_form(Cursor c):
    """None if the keyword is only a name here."""
    cdef str word = c.word(), second = c.word(1)
    if word in CONSTANTS:
        return Constant(CONSTANTS[c.take()])
    if word == "CASE":
        return case(c)
    if word == "DEFAULT":
        c.index += 1
        return Default()
    if word == "INTERVAL" and at_interval(c):
        return interval(c)
    if word == "LAMBDA" and (c.at_name(1) or c.kind(1) == STRING) and c.word(2) in (":", ","):
        c.index += 1
        parameters = variables(c)
        c.expect(":")
        return Lambda(parameters, nested(c))
    if word == "ARRAY" and second == "[":
        c.index += 2
        return List([] if c.accept("]") else listed(c, "]"))
    if word == "MAP" and second == "{":
        c.index += 2
        return map_entries(c)
    if second != "(":
        return None
    if word == "EXISTS" or word == "ARRAY":
        c.index += 1
        return (Exists if word == "EXISTS" else ArrayQuery)(parenthesized_query(c))
    return special_call(c, word)


cdef object case(Cursor c):
    c.index += 1
    subject = None if c.word() == "WHEN" else nested(c)
    cdef list branches = []
    while not branches or c.word() == "WHEN":
        c.expect("WHEN")
        condition = nested(c)
        c.expect("THEN")
        branches.append((condition, nested(c)))
    default = nested(c) if c.accept("ELSE") else None
    c.expect("END")
    return Case(subject, branches, default)


cdef list variables(Cursor c):
    cdef list names = [c.name_or_string()]
    while c.accept(",") and (c.at_name() or c.kind() == STRING):
        names.append(c.name_or_string())
    return names


cdef object bracketed(Cursor c):
    """A list or a comprehension, after its `[`."""
    if c.accept("]"):
        return List([])
    first = nested(c)
    if not c.accept("FOR"):
        return List([first, *listed(c, "]")] if c.continues("]") else [first])
    names = variables(c)
    c.expect("IN")
    source = nested(c)
    condition = nested(c) if c.accept("IF") else None
    c.expect("]")
    return Comprehension(first, names, source, condition)


cdef object struct(Cursor c):
    cdef list fields = []
    cdef int start
    cdef bint continues = not c.accept("}")
    while continues:
        start = c.start()
        name = c.name_or_string()
        c.expect(":")
        fields.append(c.finish(Named(name, nested(c)), start))
        continues = c.continues("}")
    return Struct(fields)


cdef object map_entries(Cursor c):
    cdef list keys = [], values = []
    cdef bint continues = not c.accept("}")
    while continues:
        keys.append(nested(c))
        c.expect(":")
        values.append(nested(c))
        continues = c.continues("}")
    return Map(keys, values)


cdef object star(Cursor c, tuple qualifier):
    """The edits after a `*`."""
    node = Star(qualifier)
    if c.word() == "EXCLUDE" or (c.word() == "EXCEPT" and not at_branch(c, 1)):
        node.exclude = edits(c, excluded)
    if c.word() == "REPLACE":
        node.replace = edits(c, replaced)
    if c.word() == "RENAME":
        node.rename = edits(c, renamed)
    return node


cdef bint at_branch(Cursor c, int ahead) except -1:
    """Whether this can follow a set operator."""
    if c.word(ahead) == "(":
        return opens_query(c, ahead)
    return at_query(c, ahead) or c.word(ahead) == "ALL" or c.word(ahead) == "DISTINCT"


ctypedef object (*Reader)(Cursor)


cdef list edits(Cursor c, Reader entry):
    c.index += 1
    return each_in_parentheses(c, entry) if c.word() == "(" else [entry(c)]


cdef list each_in_parentheses(Cursor c, Reader entry):
    c.expect("(")
    c.enter()
    cdef list entries = [entry(c)]
    while c.continues(")"):
        entries.append(entry(c))
    c.depth -= 1
    return entries


cdef object excluded(Cursor c):
    return operand(c) if c.word() == "COLUMNS" and c.word(1) == "(" else edited_column(c)


cdef object edited_column(Cursor c):
    cdef int start = c.start()
    return c.finish(Column(c.dotted(column_name(c))), start)


cdef str column_name(Cursor c):
    return c.label() if c.word() in TOLERATED else c.name_or_string()


cdef object replaced(Cursor c):
    cdef int start = c.start()
    value = nested(c)
    if c.word() != "AS" and Columns in map(type, walk(value)):
        return c.finish(Item(value), start)
    c.expect("AS")
    cdef tuple parts = c.dotted(column_name(c))
    return c.finish(Item(value, parts[len(parts) - 1]), start)


cdef object renamed(Cursor c):
    cdef int start = c.start()
    column = edited_column(c)
    c.expect("AS")
    return c.finish(Item(column, column_name(c)), start)
