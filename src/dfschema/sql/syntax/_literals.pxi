# Strings, parameters, intervals and the names of types.

cdef object ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))|''", re.DOTALL)
cdef dict ESCAPED = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", None: b"'"}
# Strings that only blanks and a line's end part are one string.
cdef object BETWEEN_PIECES = re.compile(r"[ \t\f]*+(?:--[^\n\r]*+)?[\n\r](?:\s|--[^\n\r]*+)*+")


def _unescaped(match):
    octal, hexadecimal, other = match.groups()
    if octal or hexadecimal:
        return bytes([int(octal, 8) % 256 if octal else int(hexadecimal, 16)])
    return ESCAPED.get(other, other)


cdef str read_string(Cursor c):
    cdef int start = c.start()
    cdef str text = c.tokens.written(c.index)
    c.index += 1
    if text.startswith("$"):
        size = text.index("$", 1) + 1
        return text[size:len(text) - size]
    cdef list pieces = [text[text.index("'") + 1:len(text) - 1]]
    while c.kind() == STRING and c.tokens.char(c.start()) == "'" and BETWEEN_PIECES.fullmatch(
        c.tokens.text, c.tokens.at(c.index - 1).stop, c.start()
    ):
        piece = c.tokens.written(c.index)
        pieces.append(piece[1:len(piece) - 1])
        c.index += 1
    if not text.startswith(("e", "E")):
        return "".join(pieces).replace("''", "'")
    try:
        return ESCAPE.sub(_unescaped, "".join(pieces).encode()).decode()
    except UnicodeError:
        raise c.invalid("the escapes of this string are not UTF-8", start) from None


cdef object string(Cursor c):
    cdef int start = c.start()
    cdef Py_UCS4 prefix = upper(c.tokens.char(start))
    cdef str value = read_string(c)
    if prefix == "X":
        if not re.fullmatch("(?:[0-9a-fA-F]{2})*", value):
            raise c.invalid("expected pairs of hexadecimal digits", start)
        value = re.sub("..", r"\\x\g<0>", value)
    node = c.finish(String(value), start)
    if prefix not in "BNX":
        return node
    name = "bit" if prefix == "B" else "blob" if prefix == "X" else "varchar"
    return c.finish(Cast(node, c.finish(TypeName(name), start)), start)


cdef object number(Cursor c):
    cdef int start = c.start()
    if c.kind() != NUMBER:
        raise c.unexpected("a number")
    c.index += 1
    return c.finish(Number(c.tokens.written(c.index - 1)), start)


cdef int small_integer(Cursor c, int least, str what) except -1:
    cdef str digits = c.tokens.written(c.index).lstrip("0") or "0"
    if c.kind() != NUMBER or not digits.isdecimal() or len(digits) > 9 or int(digits) < least:
        raise c.unexpected(what)
    c.index += 1
    return int(digits)


cdef object parameter(Cursor c):
    cdef int start = c.start(), position = 0
    cdef bint is_anonymous = c.take() == "?"
    if is_anonymous and c.kind() != NUMBER:
        position = c.highest_parameter + 1
    elif c.kind() == NUMBER:
        position = small_integer(c, 1, "a parameter's number, from 1")
    name = str(position) if position else c.label()
    c.highest_parameter = max(c.highest_parameter, position)
    c.has_named_parameter |= not position
    if c.has_named_parameter and c.highest_parameter:
        message = "mixing named and positional parameters is not supported"
        raise c.fault(UnsupportedError(message), start)
    return c.finish(Parameter(name), start)


cdef bint at_interval(Cursor c) except -1:
    """Whether INTERVAL is the keyword here, and not a column."""
    if c.word(1) == "-":
        return c.kind(2) == NUMBER and c.word(3) in INTERVAL_UNITS
    return c.kind(1) == STRING or c.kind(1) == NUMBER or c.word(1) == "("


cdef object interval(Cursor c):
    cdef int start = c.start()
    c.index += 1
    amount = prefixed(c, 0) if c.word() == "-" else operand(c)
    if type(amount) is Row:
        raise c.invalid("INTERVAL takes one value", amount.start)
    if c.word() not in INTERVAL_UNITS:
        return c.finish(Cast(amount, c.finish(TypeName("interval"), start)), start)
    unit = INTERVAL_UNITS[c.take()]
    if c.word() == "TO" and c.word(1) in INTERVAL_UNITS:
        raise c.lacks("an INTERVAL with a range of units")
    return c.finish(Interval(amount, unit), start)


cdef bint at_typed_string(Cursor c) except -1:
    """Whether a type's name and a string follow, as in `DECIMAL(9, 2) '1.5'`."""
    cdef int ahead = 1
    cdef bint is_keyword = c.word() in TYPE_KEYWORDS or c.word() == "DOUBLE"
    if not (is_keyword or c.at_function() or c.word() == "ROW"):
        return False
    while c.word(ahead) == "." and c.at_label(ahead + 1):
        ahead += 2
    while is_keyword and ahead < 3 and c.word(ahead) in TYPE_SEQUELS:
        ahead += 1
    if c.word(ahead) == "(":
        ahead = c.past_bracket(ahead)
    if is_keyword and c.word(ahead + 1) == "TIME" and c.word(ahead + 2) == "ZONE":
        ahead += 3
    while c.word(ahead) == "[":
        ahead = c.past_bracket(ahead)
    return c.kind(ahead) == STRING


cdef frozenset TYPE_SEQUELS = frozenset({"CHAR", "CHARACTER", "PRECISION", "VARYING"})
cdef frozenset WITHOUT_PARAMETERS = frozenset("bigint boolean int integer real smallint".split())


cdef object type_name(Cursor c):
    cdef int start = c.start(), depth = c.depth
    c.enter()
    c.accept("SETOF")
    node = c.finish(plain_type(c), start)
    while c.word() == "[" or c.word() == "ARRAY":
        c.enter()
        size = None
        c.accept("ARRAY")
        if c.accept("["):
            if c.word() != "]":
                size = small_integer(c, 0, "the size of the array")
            c.expect("]")
        node = c.finish(ArrayType(node, size), start)
    c.depth = depth
    return node


cdef object plain_type(Cursor c):
    cdef str word = c.word(), name
    if c.word(1) == "(" and word in ("STRUCT", "ROW", "UNION", "MAP", "TUPLE"):
        c.index += 2
        members = [member(c, word not in ("MAP", "TUPLE"))]
        while c.continues(")"):
            members.append(member(c, word not in ("MAP", "TUPLE")))
        return TypeName("struct" if word == "ROW" else word.lower(), (), members)
    if word in TYPE_KEYWORDS or word == "DOUBLE":
        name = keyword_type(c)
    elif (c.at_function() and word != "TUPLE") or word == "ROW":
        name = fold_case(".".join(c.dotted(c.label())))
    else:
        raise c.unexpected("a type")
    parameters = []
    if name not in WITHOUT_PARAMETERS and c.accept("(") and not c.accept(")"):
        parameters.append(type_parameter(c))
        while c.continues(")"):
            parameters.append(type_parameter(c))
    if (name == "time" or name == "timestamp") and c.word(1) == "TIME" and (
        c.word() == "WITH" or c.word() == "WITHOUT"
    ):
        name += "tz" if c.take() == "WITH" else ""
        c.index += 1
        c.expect("ZONE")
    return TypeName(name, parameters)


cdef str keyword_type(Cursor c):
    cdef str word = c.take()
    if word == "NATIONAL":
        if not c.accept("CHAR"):
            c.expect("CHARACTER")
        word = "CHAR"
    if word in ("BIT", "CHAR", "CHARACTER", "NCHAR"):
        c.accept("VARYING")
    elif word == "DOUBLE":
        c.accept("PRECISION")
    elif word == "INTERVAL" and c.word() in INTERVAL_UNITS:
        # As in DuckDB, the fields of an interval type restrict nothing.
        c.index += 3 if c.word(1) == "TO" and c.word(2) in INTERVAL_UNITS else 1
    return word.lower()


cdef object type_parameter(Cursor c):
    if c.kind() != NUMBER and c.kind() != STRING:
        raise c.unexpected("a constant")
    return operand(c)


cdef object member(Cursor c, bint is_named):
    cdef int start = c.start()
    return c.finish(Member(c.name_or_string() if is_named else "", type_name(c)), start)
