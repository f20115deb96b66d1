# Calls, with their modifiers and windows, and the functions that have a grammar of their own.

cdef dict TRIMS = {"BOTH": "trim", "LEADING": "ltrim", "TRAILING": "rtrim"}


cdef object call(Cursor c, str name, tuple qualifier):
    """From the parenthesis after its name."""
    cdef list args = []
    node = Call(fold_case(name), args, qualifier)
    c.index += 1
    c.enter()
    node.distinct = c.accept("DISTINCT")
    if node.distinct or c.accept("ALL") or at_argument(c):
        args.append(argument(c))
        while c.accept(",") and at_argument(c):
            args.append(argument(c))
    if c.word() == "ORDER":
        node.order_by = order_by(c)
    node.ignore_nulls = c.word(-1) != "(" and c.word(-1) != "," and ignores_nulls(c)
    if not c.accept(")"):
        raise c.unexpected('"," or ")"' if args else 'an expression or ")"')
    if c.word(2) == "OVER":
        node.ignore_nulls |= ignores_nulls(c)
    if c.accept_pair("WITHIN", "GROUP"):
        c.expect("(")
        node.within_group = order_by(c)
        c.expect(")")
    if c.accept_pair("FILTER", "("):
        c.accept("WHERE")
        node.filter = expression(c)
        c.expect(")")
    node.export_state = c.accept("EXPORT_STATE")
    if c.word() == "OVER" and (c.word(1) == "(" or c.at_name(1)):
        c.index += 1
        start = c.start()
        node.over = window(c) if c.word() == "(" else c.finish(Window(c.name()), start)
    c.depth -= 1
    return node


cdef bint at_argument(Cursor c) except -1:
    if c.word(1) == "NULLS" and (c.word() == "IGNORE" or c.word() == "RESPECT"):
        return False
    return at_expression(c, 0) or at_named_argument(c)


cdef bint at_named_argument(Cursor c) except -1:
    return (c.word(1) == ":=" or c.word(1) == "=>") and (c.at_name() or c.at_function())


cdef object argument(Cursor c):
    if not at_named_argument(c):
        return expression(c)
    cdef int start = c.start()
    name = c.label()
    c.index += 1
    return c.finish(Named(name, expression(c)), start)


cdef object selector(Cursor c):
    cdef int start = c.start()
    first = argument(c)
    return c.finish(ColumnRange(first, expression(c)), start) if c.accept("TO") else first


cdef bint ignores_nulls(Cursor c) except -1:
    return not c.accept_pair("RESPECT", "NULLS") and c.accept_pair("IGNORE", "NULLS")


cdef object special_call(Cursor c, str word):
    """None unless `word`, which a parenthesis follows, has a grammar of its own."""
    if word == "COLUMNS":
        c.index += 1
        return Columns(each_in_parentheses(c, selector))
    if word in ("COALESCE", "ROW", "GROUPING", "GROUPING_ID"):
        c.index += 2
        return Call(word.lower(), [] if word != "COALESCE" and c.accept(")") else listed(c, ")"))
    if word not in (
        "CAST", "TRY_CAST", "UNPACK", "NULLIF", "EXTRACT", "POSITION", "SUBSTRING", "TRIM",
        "OVERLAY",
    ):
        return None
    c.index += 2
    c.enter()
    if word == "CAST" or word == "TRY_CAST":
        value = expression(c)
        c.expect("AS")
        node = Cast(value, type_name(c), word == "TRY_CAST")
    elif word == "UNPACK":
        node = Unpack(expression(c))
    elif word == "NULLIF":
        value = expression(c)
        c.expect(",")
        node = Call("nullif", [value, expression(c)])
    elif word == "EXTRACT":
        node = extract(c)
    elif word == "POSITION":
        part = expression(c, OTHER)
        c.expect("IN")
        node = Call("position", [expression(c), part], is_implied=True)
    else:
        node = trim(c) if word == "TRIM" else sliced(c, word)
    c.expect(")")
    c.depth -= 1
    return node


cdef object extract(Cursor c):
    cdef int start = c.start()
    part = c.finish(String(fold_case(c.name_or_string())), start)
    c.expect("FROM")
    return Call("date_part", [part, expression(c)], is_implied=True)


cdef object trim(Cursor c):
    """`trim([side] [characters] FROM text)`, or with commas."""
    cdef bint has_keyword = c.word() in TRIMS
    name = TRIMS[c.take()] if has_keyword else "trim"
    cdef list args = [] if c.word() == "FROM" else expressions(c)
    if len(args) <= 1 and c.word(-1) != "," and c.accept("FROM"):
        args, has_keyword = expressions(c) + args, True
    return Call(name, args, is_implied=has_keyword)


cdef object sliced(Cursor c, str word):
    """`substring(text FROM start FOR length)` or `overlay(text PLACING other FROM …)`."""
    cdef list args = expressions(c)
    if len(args) == 1 and c.word(-1) != "," and (word == "SUBSTRING" or c.accept("PLACING")):
        if word == "OVERLAY":
            args.append(expression(c))
            c.expect("FROM")
            args.append(expression(c))
        elif c.accept("FROM"):
            args.append(expression(c))
        elif c.word() == "FOR":
            args.append(c.finish(Number("1"), c.start()))
        if c.accept("FOR"):
            args.append(expression(c))
        return Call(word.lower(), args, is_implied=len(args) > 1)
    return Call(word.lower(), args)


cdef list order_by(Cursor c):
    c.expect("ORDER")
    c.expect("BY")
    cdef int start = c.start()
    if c.accept("ALL"):
        return [order_term(c, None, start)]
    cdef list terms = []
    while not terms or (c.accept(",") and at_expression(c, 0)):
        start = c.start()
        terms.append(order_term(c, expression(c), start))
    return terms


cdef object order_term(Cursor c, object key, int start):
    cdef bint descending = c.accept("DESC") or c.accept("DESCENDING"), nulls_first = False
    if not descending and not c.accept("ASC"):
        c.accept("ASCENDING")
    if c.accept("NULLS"):
        nulls_first = c.accept("FIRST")
        if not (nulls_first or c.accept("LAST")):
            raise c.unexpected("FIRST or LAST")
    return c.finish(OrderTerm(key, descending, nulls_first), start)


cdef object window(Cursor c):
    cdef int start = c.start()
    c.expect("(")
    c.enter()
    node = Window(None)
    if c.at_name() and (c.word(1) == ")" or not (at_frame(c) or c.word() == "PARTITION")):
        node.base = c.name()
    if c.accept("PARTITION"):
        c.expect("BY")
        node.partition_by = expressions(c)
    if c.word() == "ORDER":
        node.order_by = order_by(c)
        if node.order_by[0].key is None:
            raise c.invalid("a window cannot ORDER BY ALL", node.order_by[0].start)
    if at_frame(c):
        node.frame = frame(c)
    c.expect(")")
    c.depth -= 1
    return c.finish(node, start)


cdef bint at_frame(Cursor c) except -1:
    return c.word() == "ROWS" or c.word() == "RANGE" or c.word() == "GROUPS"


cdef object frame(Cursor c):
    cdef int start = c.start()
    unit = c.take()
    cdef bint has_both = c.accept("BETWEEN")
    first = frame_bound(c)
    if has_both:
        c.expect("AND")
    last = frame_bound(c) if has_both else c.finish(FrameBound(0), start)
    if (
        first.direction > last.direction
        or (first.direction > 0 and first.offset is None)
        or (last.direction < 0 and last.offset is None)
    ):
        raise c.invalid("a frame cannot start after it ends", start)
    exclude = None
    if c.accept("EXCLUDE") and not c.accept_pair("NO", "OTHERS"):
        if c.accept_pair("CURRENT", "ROW"):
            exclude = "CURRENT ROW"
        elif c.word() == "GROUP" or c.word() == "TIES":
            exclude = c.take()
        else:
            raise c.unexpected("CURRENT ROW, GROUP, TIES or NO OTHERS")
    return c.finish(Frame(unit, first, last, exclude), start)


cdef object frame_bound(Cursor c):
    cdef int start = c.start()
    if c.accept_pair("CURRENT", "ROW"):
        return c.finish(FrameBound(0), start)
    cdef bint is_last_word = c.word(1) == "PRECEDING" or c.word(1) == "FOLLOWING"
    offset = None if is_last_word and c.accept("UNBOUNDED") else expression(c)
    if c.word() != "PRECEDING" and c.word() != "FOLLOWING":
        raise c.unexpected("PRECEDING or FOLLOWING")
    return c.finish(FrameBound(-1 if c.take() == "PRECEDING" else 1, offset), start)
