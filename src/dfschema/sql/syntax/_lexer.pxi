# Text to tokens, in one pass. What cannot be read becomes a BAD token, and is an error only when
# the parser reaches it, so that a script's other statements can still be parsed.

cdef enum Kind:
    END, WORD, QUOTED, NUMBER, STRING, SYMBOL, BAD


cdef enum Role:
    FIXED, SLOT, ALIAS


cdef struct Token:
    int start, stop
    int closer  # Of an opening bracket: the token that closes it, or else the last of all.
    short word  # Its place in WORDS.
    char kind
    char role  # What the parser took a name for. See `Shape`.


cdef enum:
    LONGEST_WORD = 16
    LONGEST_SYMBOL = 4
    TABLE_SIZE = 2048

# Keywords in upper case, and symbols. The first stands for every other token.
cdef list WORDS = [sys.intern(each) for each in ("", *sorted(words.KEYWORDS | words.SYMBOLS))]
cdef short[TABLE_SIZE] word_table


cdef inline Py_UCS4 upper(Py_UCS4 char) noexcept:
    return <Py_UCS4>(<unsigned int>char - 32) if "a" <= char <= "z" else char


cdef inline unsigned int mixed(unsigned int hash, unsigned int value) noexcept:
    return (hash ^ value) * 16777619u


cdef void fill_word_table():
    cdef unsigned int hash
    cdef Py_UCS4 char
    for number in range(1, len(WORDS)):
        hash = 0
        for char in <str>WORDS[number]:
            hash = mixed(hash, char)
        while word_table[hash % TABLE_SIZE]:
            hash += 1
        word_table[hash % TABLE_SIZE] = number


fill_word_table()


cdef inline bint is_digit(Py_UCS4 char) noexcept:
    return "0" <= char <= "9"


cdef inline bint is_blank(Py_UCS4 char) noexcept:
    if char < 128:
        return char in " \t\n\r\f\v"
    # Text from the web and from editors has invisible characters too.
    return char.isspace() or char in "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"


cdef inline bint is_letter(Py_UCS4 char) noexcept:
    return "A" <= upper(char) <= "Z" or char == "_" or (char >= 128 and not is_blank(char))


@cython.final
cdef class Tokens:
    cdef str text
    cdef object lines
    cdef void* chars
    cdef int length, char_size
    cdef Token* tokens
    cdef int count, capacity

    def __cinit__(self, str text not None):
        check_text(text)
        self.text, self.length, self.lines = text, len(text), Lines(text)
        self.chars, self.char_size = PyUnicode_DATA(text), PyUnicode_KIND(text)
        self.read()
        self.pair_brackets()

    def __dealloc__(self):
        PyMem_Free(self.tokens)

    cdef inline Token* at(self, int index) noexcept:
        """Past either end it is the END token, so that looking around needs no check."""
        return &self.tokens[index if 0 <= index < self.count else self.count - 1]

    cdef inline str word(self, int index):
        return <str>WORDS[self.at(index).word]

    cdef inline Py_UCS4 char(self, int offset) noexcept:
        """Every read of the text is this one, which gives 0 past either end."""
        if 0 <= offset < self.length:
            return PyUnicode_READ(self.char_size, self.chars, offset)
        return 0

    cdef int add(self, Kind kind, int start, int stop, short word=0) except -1:
        cdef Token* grown
        if self.count == self.capacity:
            grown = <Token*>PyMem_Realloc(self.tokens, (2 * self.count + 32) * sizeof(Token))
            if grown == NULL:
                raise MemoryError
            self.tokens, self.capacity = grown, 2 * self.count + 32
        assert 0 <= start <= stop <= self.length
        self.tokens[self.count] = Token(start, stop, 0, word, kind, FIXED)
        self.count += 1
        return stop

    cdef int read(self) except -1:
        cdef int at = 0, last = 0
        cdef Py_UCS4 char
        while at < self.length:
            char = self.char(at)
            if is_blank(char):
                at += 1
            elif self.starts_comment(at):
                at = self.read_comment(at)
            else:
                at = last = self.read_token(at, char)
        return self.add(END, last, last)

    cdef int read_token(self, int at, Py_UCS4 char) except -1:
        if is_letter(char):
            if self.char(at + 1) == "'" and upper(char) in "BENX":
                return self.read_string(at, at + 1)
            return self.read_word(at)
        if is_digit(char) or (char == "." and is_digit(self.char(at + 1))):
            return self.read_number(at)
        if char == "'":
            return self.read_string(at, at)
        if char == '"' or char == "`":
            return self.read_quoted(at)
        return self.read_dollars(at) if char == "$" else self.read_symbol(at)

    cdef inline bint starts_comment(self, int at) except -1:
        cdef Py_UCS4 char = self.char(at), second = self.char(at + 1)
        return (char == "-" and second == "-") or (char == "/" and second == "*")

    cdef int line_end(self, int at) except -1:
        while at < self.length and self.char(at) not in "\n\r":
            at += 1
        return at

    cdef int read_comment(self, int start) except -1:
        if self.char(start) == "-":
            return self.line_end(start)
        cdef int at = start + 2, depth = 1
        while depth and at < self.length:
            if self.char(at) == "*" and self.char(at + 1) == "/":
                at, depth = at + 2, depth - 1
            elif self.char(at) == "/" and self.char(at + 1) == "*":
                at, depth = at + 2, depth + 1
            else:
                at += 1
        return self.add(BAD, start, self.length) if depth else at

    cdef short find_word(self, int start, int stop) except -1:
        cdef unsigned int hash = 0
        cdef int at
        cdef short number
        cdef str word
        for at in range(start, stop):
            hash = mixed(hash, upper(self.char(at)))
        while word_table[hash % TABLE_SIZE]:
            number = word_table[hash % TABLE_SIZE]
            word = <str>WORDS[number]
            if len(word) == stop - start:
                for at in range(start, stop):
                    if upper(self.char(at)) != word[at - start]:
                        break
                else:
                    return number
            hash += 1
        return 0

    cdef int read_word(self, int start) except -1:
        cdef int at = start + 1
        while is_letter(self.char(at)) or is_digit(self.char(at)) or self.char(at) == "$":
            at += 1
        cdef short word = 0 if at - start > LONGEST_WORD else self.find_word(start, at)
        return self.add(WORD, start, at, word)

    cdef int read_symbol(self, int start) except -1:
        """The longest that is known, so that `a%-1` needs no space."""
        cdef int stop = start + 1
        cdef short word
        while stop - start < LONGEST_SYMBOL and self.char(stop) in "*/<>=~!@&|-:":
            if self.starts_comment(stop):
                break
            stop += 1
        while stop > start:
            word = self.find_word(start, stop)
            if word:
                return self.add(SYMBOL, start, stop, word)
            stop -= 1
        return self.add(BAD, start, start + 1)

    cdef int digits_end(self, int at) except -1:
        while is_digit(self.char(at)):
            at += 2 if self.char(at + 1) == "_" and is_digit(self.char(at + 2)) else 1
        return at

    cdef int read_number(self, int start) except -1:
        cdef int at = self.digits_end(start), exponent
        if self.char(at) == ".":
            at = self.digits_end(at + 1)
        if upper(self.char(at)) == "E":
            exponent = at + 2 if self.char(at + 1) in "+-" else at + 1
            if is_digit(self.char(exponent)):
                at = self.digits_end(exponent)
            elif not is_letter(self.char(at + 1)):
                return self.add(BAD, start, at + 1)
        return self.add(NUMBER, start, at)

    cdef int quote_end(self, int opener, bint has_escapes) except -2:
        """The offset after the closing quote, or -1. A quote that is doubled closes nothing."""
        cdef Py_UCS4 quote = self.char(opener), char
        cdef int at = opener + 1
        while at < self.length:
            char = self.char(at)
            if char == quote and self.char(at + 1) != quote:
                return at + 1
            at += 2 if char == quote or (has_escapes and char == "\\") else 1
        return -1

    cdef int read_quoted(self, int start) except -1:
        cdef int stop = self.quote_end(start, False)
        if stop < 0:
            return self.add(BAD, start, self.length)
        return self.add(QUOTED if stop > start + 2 else BAD, start, stop)

    cdef int read_string(self, int start, int opener) except -1:
        cdef int stop = self.quote_end(opener, upper(self.char(start)) == "E")
        return self.add(BAD, start, self.length) if stop < 0 else self.add(STRING, start, stop)

    cdef int read_dollars(self, int start) except -1:
        """`$tag$…$tag$`, or the `$` of a parameter."""
        cdef int at = start + 1
        while is_letter(self.char(at)) or (at > start + 1 and is_digit(self.char(at))):
            at += 1
        if self.char(at) != "$":
            return self.add(SYMBOL, start, start + 1, self.find_word(start, start + 1))
        cdef str tag = self.text[start:at + 1]
        cdef int closer = self.text.find(tag, at + 1)
        if closer < 0:
            return self.add(BAD, start, self.length)
        return self.add(STRING, start, closer + len(tag))

    cdef int pair_brackets(self) except -1:
        """Lets the parser look past a bracket in one step, so that it never has to go back."""
        cdef int index, innermost = -1, outer
        cdef Token* token
        # Until a bracket is closed, its `closer` holds the bracket around it.
        for index in range(self.count):
            token = self.at(index)
            if token.kind != SYMBOL:
                continue
            if self.char(token.start) in "([{":
                token.closer, innermost = innermost, index
            elif self.char(token.start) in ")]}" and innermost >= 0:
                outer = self.at(innermost).closer
                self.at(innermost).closer, innermost = index, outer
        while innermost >= 0:
            outer = self.at(innermost).closer
            self.at(innermost).closer, innermost = self.count - 1, outer
        return 0

    cdef str written(self, int index):
        cdef Token* token = self.at(index)
        return self.text[token.start:token.stop]

    cdef str name(self, int index):
        """Of a WORD or a QUOTED token."""
        cdef str text = self.written(index)
        if self.at(index).kind == WORD:
            return text
        return text[1:len(text) - 1].replace(text[:1] * 2, text[:1])
