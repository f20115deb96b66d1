# A place among the tokens, with the steps that every part of the grammar takes from it.

cdef enum Class:
    UNRESERVED, ONLY_COLUMN, ONLY_FUNCTION, RESERVED


cdef struct WordFacts:
    char category
    char level  # As an operator after an operand, or 0.
    bint starts_query


cdef WordFacts[TABLE_SIZE] facts


cdef void fill_facts():
    for number, word in enumerate(WORDS):
        facts[number].category = (
            RESERVED if word in words.RESERVED or word in words.SYMBOLS
            else ONLY_FUNCTION if word in words.ONLY_FUNCTIONS
            else ONLY_COLUMN if word in words.ONLY_COLUMNS
            else UNRESERVED
        )
        facts[number].level = words.LEVELS.get(word, 0)
        facts[number].starts_query = word in words.QUERY_STARTS


fill_facts()


@cython.final
cdef class Cursor:
    cdef Tokens tokens
    cdef int index
    cdef int depth
    cdef int deepest  # The greatest depth within the operand that is being read.
    cdef int highest_parameter
    cdef bint has_named_parameter
    cdef list columns  # Every column that was read, in order.

    def __cinit__(self, Tokens tokens not None):
        self.tokens = tokens
        self.columns = []

    cdef inline str word(self, int ahead=0):
        return self.tokens.word(self.index + ahead)

    cdef inline char kind(self, int ahead=0) noexcept:
        return self.tokens.at(self.index + ahead).kind

    cdef inline WordFacts* fact(self, int ahead=0) noexcept:
        return &facts[self.tokens.at(self.index + ahead).word]

    cdef inline int start(self) noexcept:
        return self.tokens.at(self.index).start

    cdef inline int past_bracket(self, int ahead) noexcept:
        """How far ahead the token is that follows the bracket which opens `ahead`."""
        return self.tokens.at(self.index + ahead).closer + 1 - self.index

    cdef inline str take(self):
        self.index += 1
        return self.word(-1)

    cdef inline bint accept(self, str word) except -1:
        if self.word() != word:
            return False
        self.index += 1
        return True

    cdef bint accept_pair(self, str first, str second) except -1:
        if self.word() != first or self.word(1) != second:
            return False
        self.index += 2
        return True

    cdef int expect(self, str word) except -1:
        if not self.accept(word):
            raise self.unexpected(word if word.isalpha() else f'"{word}"')
        return 0

    cdef object finish(self, object node, int start):
        """Gives `node` the span from `start` to the last token that was read."""
        node.start = start
        node.stop = max(start, self.tokens.at(self.index - 1).stop)
        return node

    # Nesting

    cdef int enter(self) except -1:
        self.depth += 1
        return self.reach(self.depth)

    cdef int reach(self, int depth) except -1:
        if depth > NESTING:
            raise self.fault(too_deep())
        self.deepest = max(self.deepest, depth)
        return 0

    # Names

    cdef inline bint at_label(self, int ahead=0) noexcept:
        return self.kind(ahead) == WORD or self.kind(ahead) == QUOTED

    cdef inline bint at_name(self, int ahead=0) noexcept:
        """Whether a column or a table may be called so."""
        return self.at_label(ahead) and self.fact(ahead).category <= ONLY_COLUMN

    cdef inline bint at_function(self, int ahead=0) noexcept:
        cdef char category = self.fact(ahead).category
        return self.at_label(ahead) and (category == UNRESERVED or category == ONLY_FUNCTION)

    cdef str label(self):
        """A name where no keyword could stand, which may therefore be one."""
        if not self.at_label():
            raise self.unexpected("a name")
        self.index += 1
        return self.tokens.name(self.index - 1)

    cdef str name(self):
        if not self.at_name():
            raise self.unexpected("a name")
        return self.label()

    cdef str name_or_string(self):
        return read_string(self) if self.kind() == STRING else self.name()

    cdef tuple dotted(self, str first):
        cdef list parts = [first]
        while self.word() == "." and self.at_label(1):
            self.index += 1
            parts.append(self.label())
        return tuple(parts)

    cdef list names(self):
        """`(a, b)`."""
        self.expect("(")
        cdef list names = [self.name_or_string()]
        while self.continues(")"):
            names.append(self.name_or_string())
        return names

    cdef bint continues(self, str closer) except -1:
        """After an item in brackets: whether another follows. The last may have a comma."""
        if self.accept(","):
            return not self.accept(closer)
        if not self.accept(closer):
            raise self.unexpected(f'"," or "{closer}"')
        return False

    # Errors

    cdef object fault(self, object error, int offset=-1):
        return error.at(*self.tokens.lines.place(self.start() if offset < 0 else offset))

    cdef object invalid(self, str cause, int offset=-1):
        return self.fault(SQLSyntaxError(f"syntax error: {cause}"), offset)

    cdef object lacks(self, str what):
        """For SQL that is valid elsewhere, and that DuckDB's grammar has no place for."""
        return self.fault(UnsupportedError(f"{what} is not supported"))

    cdef object unexpected(self, str expected):
        cdef str written = self.tokens.written(self.index)
        if self.kind() == BAD:
            if written == '""' or written == "``":
                return self.invalid("a name cannot be empty")
            if written.startswith(("/*", "$", '"', "`")) or "'" in written[:2]:
                return self.invalid(f"unclosed quote or comment at {printable(written, 20)}")
        place = "at the end of the text" if self.kind() == END else f"at or near {quoted(written)}"
        return self.fault(SQLSyntaxError(f"syntax error {place}: expected {expected}"))
