# The Arrow schema that a writer stored in the footer: an IPC message, which is a flatbuffer.

cdef enum:
    # The slots of Message, Schema, Field and KeyValue in Arrow's format, and some types' tags.
    MESSAGE_HEADER = 2
    SCHEMA_FIELDS = 1
    FIELD_NULLABLE = 1
    FIELD_TAG = 2
    FIELD_TYPE = 3
    FIELD_DICTIONARY = 4
    FIELD_CHILDREN = 5
    FIELD_METADATA = 6
    ENTRY_KEY = 0
    TIMESTAMP_ZONE = 1
    UTF8_TAG = 5
    TIMESTAMP_TAG = 10
    LARGE_UTF8_TAG = 20


@cython.final
cdef class StoredSchema:
    """Tells which fields are alike, and cuts out some for pyarrow to read.

    Positions are offsets in the message. 0 stands for something absent.
    """

    cdef bytes message
    cdef const uint8_t* base
    cdef int64_t size, fields
    cdef readonly int64_t width
    cdef readonly bint has_field_metadata

    def __init__(self, bytes message not None):
        self.message, self.base, self.size = message, message, len(message)
        # Before Arrow 0.15, the length had no marker in front of it.
        root = self.follow(8 if self.word(0) == 0xFFFFFFFFU else 4)
        self.fields = self.child(self.child(root, MESSAGE_HEADER), SCHEMA_FIELDS)
        self.width = self.length(self.fields)
        self.span(self.fields, 4 + 4 * self.width)

    def kinds(self):
        """A number for each field. Fields that share one have the same type and nullability."""
        numbers = np.empty(self.width, np.int32)
        cdef int32_t* number = <int32_t*>address(numbers)
        cdef Kinds kinds = Kinds()
        cdef int64_t position
        for position in range(self.width):
            number[position] = self.kind_of(self.item(self.fields, position), kinds)
        return numbers

    def narrowed(self, runs):
        """The message with only the fields in these ascending runs. The rest lie in it unused.

        A large string becomes a plain one, which kernels read as a block.
        """
        narrowed = bytearray(self.message)
        cdef uint8_t* vector = address(narrowed) + self.fields
        cdef int64_t start, stop, position, field
        cdef uint32_t count = 0, offset
        for start, stop in runs:
            if not count <= start <= stop <= self.width:
                raise IndexError(f"run ({start}, {stop}) is out of place")
            for position in range(start, stop):
                count += 1
                field = self.item(self.fields, position)
                is_plain = not self.names_extension(self.child(field, FIELD_METADATA))
                if is_plain and self.byte(field, FIELD_TAG) == LARGE_UTF8_TAG:
                    narrowed[self.slot(field, FIELD_TAG)] = UTF8_TAG
                offset = field - (self.fields + 4 * count)
                memcpy(vector + 4 * count, &offset, 4)
        if self.fields:
            memcpy(vector, &count, 4)
        return narrowed

    cdef int32_t kind_of(self, int64_t field, Kinds kinds) except -1:
        cdef int64_t metadata = self.child(field, FIELD_METADATA)
        self.has_field_metadata |= self.length(metadata) > 0
        if (
            self.slot(field, FIELD_DICTIONARY)
            or self.length(self.child(field, FIELD_CHILDREN))
            or self.names_extension(metadata)
        ):
            return kinds.unique()
        cdef uint8_t nullable = self.byte(field, FIELD_NULLABLE), tag = self.byte(field, FIELD_TAG)
        cdef int64_t type = self.child(field, FIELD_TYPE), zone = 0
        kinds.add(&nullable, 1)
        kinds.add(&tag, 1)
        if not type:
            return kinds.unique()
        cdef int64_t vtable = self.vtable(type), inline_bytes = self.half(vtable + 2)
        if tag == TIMESTAMP_TAG:
            zone = self.child(type, TIMESTAMP_ZONE)
        kinds.add(self.span(vtable, self.half(vtable)), self.half(vtable))
        kinds.add(self.span(type + 4, inline_bytes - 4), inline_bytes - 4)
        kinds.add(self.span(zone + 4, self.length(zone)), self.length(zone))
        return kinds.number()

    cdef bint names_extension(self, int64_t metadata) except -1:
        """Or may do, among too many entries to look at: fields can share one long vector."""
        cdef int64_t number, key
        if self.length(metadata) > 16:
            return True
        for number in range(self.length(metadata)):
            key = self.child(self.item(metadata, number), ENTRY_KEY)
            if self.length(key) >= 6 and not memcmp(self.span(key + 4, 6), b"ARROW:", 6):
                return True
        return False

    cdef const uint8_t* span(self, int64_t at, int64_t size) except NULL:
        if at < 0 or size < 0 or at + size > self.size:
            raise ValueError("the Arrow schema in its footer is corrupt")
        return self.base + at

    cdef int64_t word(self, int64_t at) except -1:
        cdef uint32_t value
        memcpy(&value, self.span(at, 4), 4)
        return value

    cdef int64_t half(self, int64_t at) except -1:
        cdef const uint8_t* value = self.span(at, 2)
        return value[0] | value[1] << 8

    cdef int64_t follow(self, int64_t at) except -1:
        return at + self.word(at)

    cdef int64_t vtable(self, int64_t table) except? -1:
        return table - <int32_t>self.word(table)

    cdef int64_t slot(self, int64_t table, int number) except -1:
        if not table:
            return 0
        cdef int64_t vtable = self.vtable(table), entry = 4 + 2 * number
        cdef int64_t offset = self.half(vtable + entry) if entry < self.half(vtable) else 0
        return table + offset if offset else 0

    cdef int byte(self, int64_t table, int number) except -1:
        cdef int64_t at = self.slot(table, number)
        return self.span(at, 1)[0] if at else 0

    cdef int64_t child(self, int64_t table, int number) except -1:
        cdef int64_t at = self.slot(table, number)
        return self.follow(at) if at else 0

    cdef int64_t length(self, int64_t vector) except -1:
        return self.word(vector) if vector else 0

    cdef int64_t item(self, int64_t vector, int64_t number) except -1:
        return self.follow(vector + 4 + 4 * number)
