# Select lists. An item that has the tokens of an earlier one, but for the names of its columns
# and its alias, would parse in the same way. So it is not parsed, and only those names are kept.

cdef enum:
    SHORTEST_REPEAT = 8
    LONGEST_REPEATED_ITEM = 256
    SHAPES_TRIED = 8

cdef frozenset AFTER_ITEMS = AFTER_QUERY | {
    *"; ) FROM GROUP HAVING QUALIFY USING WHERE WINDOW".split()
}


cdef object item(Cursor c):
    cdef int start = c.start()
    if c.word(1) == ":" and c.at_name():
        c.tokens.at(c.index).role = ALIAS
        alias = c.name()
        c.index += 1
        return c.finish(Item(expression(c), alias), start)
    value = expression(c)
    alias = None
    if c.accept("AS") or c.at_name():
        c.tokens.at(c.index).role = ALIAS
        alias = read_string(c) if c.kind() == STRING else c.label()
    return c.finish(Item(value, alias), start)


cdef list items(Cursor c):
    cdef list found = [item(c)]
    while c.accept(",") and at_expression(c, 0):
        found.append(item(c))
    return found


cdef inline bint is_plain_name(Token* token) noexcept:
    return token.kind == QUOTED or (token.kind == WORD and not token.word)


@cython.final
cdef class Shape:
    """The tokens of an item that was parsed, and the items that repeat them."""

    cdef Tokens tokens
    cdef object first
    cdef int size, depth
    cdef list slots, names, aliases, places
    cdef list starts  # The first token of each item.
    cdef Shape rival  # Another with the same hash.

    cdef bint fits(self, int start, int size) except -1:
        cdef int step, at, model = self.starts[0]
        cdef Token* ours
        cdef Token* theirs
        if size != self.size:
            return False
        for step in range(size):
            ours, theirs = self.tokens.at(model + step), self.tokens.at(start + step)
            if ours.role != FIXED and is_plain_name(ours):
                if not is_plain_name(theirs):
                    return False
                continue
            if ours.kind != theirs.kind or ours.stop - ours.start != theirs.stop - theirs.start:
                return False
            for at in range(ours.stop - ours.start):
                if self.tokens.char(ours.start + at) != self.tokens.char(theirs.start + at):
                    return False
        return True

    cdef int add(self, int start, int place) except -1:
        cdef int step, slot = 0, model = self.starts[0] if self.starts else start
        cdef char role
        for step in range(self.size):
            role = self.tokens.at(model + step).role
            if role == SLOT:
                (<list>self.names[slot]).append(self.tokens.name(start + step))
                slot += 1
            elif role == ALIAS:
                self.aliases.append(self.tokens.name(start + step))
        self.starts.append(start)
        self.places.append(place)
        return 0

    def items(self):
        """Parses them after all."""
        cdef Cursor c = Cursor(self.tokens)
        cdef list parsed = [self.first]
        for start in self.starts[1:]:
            c.index = start
            parsed.append(item(c))
        return parsed


cdef int item_size(Cursor c, unsigned int* hash) except -1:
    """How many tokens the next item seems to have, or 0 if it is not one that can be repeated."""
    cdef int size, at, closed = 0
    cdef Token* token
    cdef str word
    for size in range(LONGEST_REPEATED_ITEM):
        token, word = c.tokens.at(c.index + size), c.word(size)
        if is_plain_name(token) and c.word(size + 1) != "(" and c.word(size + 1) != ".":
            hash[0] = mixed(hash[0], 0)
            continue
        if token.kind == END or (size >= closed and (word == "," or word in AFTER_ITEMS)):
            return size
        # Each `?` has its own number, a query has its own names, and a string is no plain alias.
        if word == "?" or c.fact(size).starts_query and word != "DESC" and word != "FROM":
            return 0
        if token.kind == STRING and (c.word(size - 1) == "AS" or c.kind(size - 1) == STRING):
            return 0
        if token.closer and size >= closed:
            closed = c.past_bracket(size)
        for at in range(token.start, min(token.stop, token.start + LONGEST_WORD)):
            hash[0] = mixed(hash[0], c.tokens.char(at))
    return 0


cdef list select_list(Cursor c):
    cdef list entries = []  # An `Item` or a `Shape` for each item that was parsed.
    cdef dict shapes = {}
    cdef int place = 0, start, size, first_column
    cdef unsigned int hash
    cdef Shape shape
    while not place or (c.accept(",") and at_expression(c, 0)):
        start, hash = c.index, 0
        size = item_size(c, &hash)
        shape = fitting(shapes.get(hash), start, size) if size else None
        if shape is None:
            first_column = len(c.columns)
            node = item(c)
            if c.index == start + size:
                shape = new_shape(c, node, size, c.columns[first_column:])
                shape.rival, shapes[hash] = shapes.get(hash), shape
            entries.append((place, node) if shape is None else shape)
        else:
            c.index += size
        if shape is not None:
            shape.add(start, place)
        place += 1
    return gathered(c, entries)


cdef Shape fitting(Shape shape, int start, int size):
    for _ in range(SHAPES_TRIED):
        if shape is None or shape.fits(start, size):
            return shape
        shape = shape.rival
    return None


cdef Shape new_shape(Cursor c, object first, int size, list slots):
    cdef Shape shape = Shape.__new__(Shape)
    shape.tokens, shape.first, shape.size, shape.slots = c.tokens, first, size, slots
    shape.names = [[] for _ in slots]
    shape.aliases, shape.places, shape.starts = [], [], []
    return shape


cdef list gathered(Cursor c, list entries):
    """The items in their order, and then the repeats. A short one is given as its items."""
    cdef list singles = [], repeats = []
    cdef Shape shape
    for entry in entries:
        if type(entry) is tuple:
            singles.append(entry)
            continue
        shape = entry
        shape.rival = None
        if len(shape.places) == 1:
            singles.append((shape.places[0], shape.first))
        elif len(shape.places) < SHORTEST_REPEAT:
            singles += zip(shape.places, shape.items())
        else:
            node = Repeat(
                shape.first, shape.slots, shape.names, shape.aliases, shape.places, shape.items
            )
            repeats.append(c.finish(node, shape.first.start))
    singles.sort()
    return [node for _, node in singles] + repeats
