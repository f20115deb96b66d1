# Expressions, by precedence climbing.

cdef int LOOSEST = Level.OR, AND = Level.AND, NOT = Level.NOT, IS = Level.IS
cdef int COMPARISON = Level.COMPARISON, MEMBERSHIP = Level.MEMBERSHIP, OTHER = Level.OTHER
cdef int SUM = Level.SUM, POWER = Level.POWER, SIGN = Level.SIGN, SUFFIX = Level.SUFFIX

cdef dict SYNONYMS = {"==": "=", "!=": "<>"}


# Operators that end an expression, outside any bracket of its own.
cdef enum Stop:
    AT_ARROW = 1
    AT_IN = 2


cdef object expression(Cursor c, int loosest=LOOSEST, int stops=0):
    """An operand, and all the operators after it that bind at least as tightly as `loosest`."""
    cdef int start = c.start(), deepest = c.deepest, level
    # Not every operator may follow another: `a < b < c` and `a IN (b) + c` are errors.
    # After IS NULL and its kin, almost any may.
    cdef int unchained = 0, last = SUFFIX
    cdef bint is_chain = False, follows_test = False, is_misplaced
    c.deepest = c.depth
    if loosest <= NOT and c.word() == "NOT":
        left, last = negation(c, stops), NOT
    else:
        left = prefixed(c, stops)
    while (level := operator_level(c, stops)) >= loosest:
        if (last == IS or last == MEMBERSHIP) and c.word() == "::":
            # In `a IS NULL::INT` and `a IN (b)::INT`, the cast is of the whole test.
            left = c.finish(suffixed(c, left), start)
            c.reach(c.deepest + 1)
            continue
        is_misplaced = level == MEMBERSHIP or level > POWER if follows_test else level > last
        if is_misplaced and loosest > LOOSEST:
            break
        if is_misplaced or (level == unchained and (level != IS or at_distinct_from(c))):
            raise c.unexpected("AND, OR, or parentheses around the test before it")
        last = level
        if level <= AND:
            left = logical(c, left, level, stops)
            is_chain = False
        else:
            unchained = level if level == COMPARISON or at_distinct_from(c) else 0
            if level == MEMBERSHIP and c.word() != "IN" and c.word(1) != "IN":
                unchained = level
            left = applied(c, left, start, level, stops)
            # The binder loops down a chain of `Binary`. Any other operator is a level above it.
            if not (is_chain and type(left) is Binary):
                c.reach(c.deepest + 1)
            is_chain = type(left) is Binary
        follows_test = level > AND and (follows_test or type(left) is Is)
        c.finish(left, start)
    c.deepest = max(c.deepest, deepest)
    return left


cdef object nested(Cursor c, int loosest=LOOSEST, int stops=0):
    """An expression one level further in."""
    c.enter()
    node = expression(c, loosest, stops)
    c.depth -= 1
    return node


cdef int operator_level(Cursor c, int stops) except -1:
    """Of the next token, or 0 if it ends the expression."""
    cdef int level = c.fact().level
    cdef str word = c.word()
    if level == MEMBERSHIP:
        if word == "NOT":
            if c.word(1) == "NULL":
                return IS
            return level if c.fact(1).level == level and c.word(1) != "NOT" else 0
        if (word == "BETWEEN" and not at_expression(c, 1)) or (word == "IN" and stops & AT_IN):
            return 0
    elif level == OTHER:
        if word == "OPERATOR":
            return level if c.word(1) == "(" else 0
        if stops & AT_ARROW and (word == "->" or word == "->>"):
            return 0
    elif word == "%" and not at_expression(c, 1):
        return 0
    elif word == "AT" and c.word(1) != "TIME":
        return 0
    return level


cdef bint at_distinct_from(Cursor c) except -1:
    return c.word() == "IS" and c.word(1 + (c.word(1) == "NOT")) == "DISTINCT"


cdef object negation(Cursor c, int stops):
    cdef int start = c.start()
    c.index += 1
    return c.finish(Unary("NOT", nested(c, NOT, stops)), start)


cdef object prefixed(Cursor c, int stops):
    cdef int start = c.start()
    cdef str word = c.word()
    if word == "-" or word == "+":
        c.index += 1
        return c.finish(Unary(word, nested(c, SIGN, stops)), start)
    if c.kind() == SYMBOL and word in PREFIXES:
        c.index += 1
        return c.finish(Unary(word, nested(c, SUM, stops)), start)
    if word == "OPERATOR" and c.word(1) == "(" and c.kind(c.past_bracket(1) - 2) == SYMBOL and (
        at_expression(c, c.past_bracket(1))
    ):
        return c.finish(Unary(spelled_operator(c), nested(c, SUM, stops)), start)
    return operand(c)


cdef str spelled_operator(Cursor c):
    """`OPERATOR(pg_catalog.+)`."""
    c.index += 2
    while c.at_name() and c.word(1) == ".":
        c.index += 2
    if c.kind() != SYMBOL or not (0 < c.fact().level < SUFFIX or c.word() in PREFIXES):
        raise c.unexpected("an operator")
    cdef str symbol = c.take()
    c.expect(")")
    return SYNONYMS.get(symbol, symbol)


cdef object logical(Cursor c, object left, int level, int stops):
    cdef str word = c.word()
    cdef list operands = [left]
    while c.accept(word):
        operands.append(expression(c, level + 1, stops))
    return Logical(word, operands)


cdef object applied(Cursor c, object left, int start, int level, int stops):
    """The next operator, of `level`, with `left` before it."""
    if level == SUFFIX:
        return suffixed(c, left)
    if level == IS:
        return tested(c, left, stops)
    if level == MEMBERSHIP:
        if c.accept("NOT"):
            return denied(c.finish(membership(c, left, start, stops), start))
        return membership(c, left, start, stops)
    cdef str word = spelled_operator(c) if c.word() == "OPERATOR" else c.take()
    if word == "COLLATE":
        return Collate(left, ".".join(c.dotted(c.name_or_string())))
    if word == "AT":
        c.index += 1
        c.expect("ZONE")
        word = "AT TIME ZONE"
    elif word == "->":
        # As a lambda's arrow, it has everything after it for a body.
        return Binary(word, left, nested(c, LOOSEST, stops | AT_ARROW))
    elif level == COMPARISON:
        word = SYNONYMS.get(word, word)
        if at_quantifier(c):
            is_all = c.take() == "ALL"
            return Quantified(word, left, nested(c, OTHER, stops), is_all)
        if c.word() == "NOT":
            return Binary(word, left, negation(c, stops))
    return Binary(word, left, expression(c, level + 1, stops))


cdef bint at_quantifier(Cursor c) except -1:
    return c.word() == "ANY" or c.word() == "ALL" or (c.word() == "SOME" and at_expression(c, 1))


cdef object tested(Cursor c, object left, int stops):
    cdef str word = c.take()
    if word != "IS":
        c.index += word == "NOT"
        return Is(left, None, word != "ISNULL")
    cdef bint negated = c.accept("NOT")
    if c.accept("DISTINCT"):
        c.expect("FROM")
        word = "IS NOT DISTINCT FROM" if negated else "IS DISTINCT FROM"
        return Binary(word, left, expression(c, IS + 1, stops))
    if c.word() not in CONSTANTS and c.word() != "UNKNOWN":
        raise c.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
    return Is(left, CONSTANTS.get(c.take()), negated)


cdef object membership(Cursor c, object left, int start, int stops):
    cdef str word = c.take()
    if word == "BETWEEN":
        c.accept("ASYMMETRIC")
        low = expression(c, OTHER, stops)
        c.expect("AND")
        return Between(left, low, expression(c, OTHER, stops))
    if word == "IN":
        if c.word() != "(" or c.word(1) == ")":
            return Binary("IN", left, expression(c, OTHER, stops))
        if opens_query(c, 0):
            return Quantified("=", left, operand(c))
        c.index += 1
        return InList(left, listed(c, ")"))
    if word == "SIMILAR":
        c.expect("TO")
    is_all = c.take() == "ALL" if at_quantifier(c) else None
    operator, negated = MATCHES[word]
    node = Match(operator, left, expression(c, OTHER, stops), None, is_all)
    if c.word() == "ESCAPE" and at_expression(c, 1):
        if not operator.endswith("LIKE"):
            raise c.lacks(f"ESCAPE with {operator}")
        c.index += 1
        node.escape = expression(c, OTHER, stops)
    return denied(c.finish(node, start)) if negated else node


cdef object denied(object test):
    # `x NOT LIKE ALL (…)` is `NOT x LIKE ANY (…)`.
    if type(test) is Match and test.is_all is not None:
        test.is_all = not test.is_all
    return Unary("NOT", test)


cdef object suffixed(Cursor c, object left):
    cdef str word = c.take(), name
    if word == "::":
        return Cast(left, type_name(c))
    if word == "!":
        return Unary(word, left)
    if word == "[":
        return subscript(c, left)
    if c.accept("*"):
        node = star(c, ("(…)",))
        node.operand = left
        return node
    name = c.label()
    if c.word() != "(":
        return Field(left, name)
    node = call(c, name, ())
    node.args.insert(0, left)
    return node


cdef object subscript(Cursor c, object left):
    if c.accept("::"):
        step = nested(c)
        c.expect("]")
        return Slice(left, None, None, step)
    first = None if c.word() == ":" else nested(c)
    if c.accept("]"):
        return Subscript(left, first)
    if not c.accept(":"):
        raise c.unexpected('":" or "]"')
    # In `a[:-:2]`, the minus stands for the end.
    c.index += c.word() == "-" and c.word(1) == ":"
    last = nested(c) if at_expression(c, 0) else None
    step = nested(c) if c.accept(":") and at_expression(c, 0) else None
    c.expect("]")
    return Slice(left, first, last, step)


cdef list listed(Cursor c, str closer):
    """At least one expression, and the bracket that closes them."""
    cdef list items = [nested(c)]
    while c.continues(closer):
        items.append(nested(c))
    return items


cdef list expressions(Cursor c):
    """At least one, outside brackets."""
    cdef list items = [expression(c)]
    while c.accept(",") and at_expression(c, 0):
        items.append(expression(c))
    return items
