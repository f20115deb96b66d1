"""Scans a Parquet footer once, and keeps only numbers and offsets: no object for any column."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

from dfschema.sources.formats.parquet._chunk cimport (
    Chunk, INT96,
)
from dfschema.sources.formats.parquet._thrift cimport (
    BINARY, Cursor, FALSE, Field, I32, I64, LIST, STOP, STRUCT, TRUE, address, fail, is_field,
    next_field, open_list_of, read_binary, read_integer, remaining, skip,
)

include "_kinds.pxi"
include "_flatbuffer.pxi"

CHUNK = np.dtype([
    ("start", "i8"), ("size", "i8"), ("plain_size", "i8"), ("values", "i8"),
    ("described_start", "i4"), ("described_stop", "i4"), ("statistics", "i4"),
    ("codec", "u1"), ("traits", "u1"), ("encodings", "u2"),
])
COLUMN = np.dtype([("start", "i4"), ("first_element", "i4"), ("first_leaf", "i4"), ("kind", "i4")])
LEAF = np.dtype([("length", "i4"), ("physical", "u1"), ("shape", "u1"), ("converted", "i1")])
SUMMARY = np.dtype([
    ("nulls", "i8"), ("nans", "i8"), ("starts", "i4", 2), ("sizes", "i4", 2), ("exact", "i1", 2),
])


cpdef enum Trait:
    DESCRIBED = 1
    HAS_DICTIONARY = 2
    ENCRYPTED = 4
    IN_ANOTHER_FILE = 8


cpdef enum Shape:
    REQUIRED, OPTIONAL, NESTED


cdef enum:
    CONVERTED_ENUM = 4
    CONVERTED_INTERVAL = 21
    SMALLEST_CHUNK_BYTES = 3


cdef packed struct Column:
    int32_t start  # Of its elements, in the footer.
    int32_t first_element
    int32_t first_leaf
    int32_t kind


cdef packed struct Leaf:
    int32_t length
    uint8_t physical
    uint8_t shape
    signed char converted  # Its ConvertedType, or -1.


cdef packed struct Summary:
    # Each is -1 if the footer does not say. The pairs are of the least and the greatest value.
    int64_t nulls, nans
    int32_t starts[2]
    int32_t sizes[2]
    signed char exact[2]


cdef struct Element:
    Cursor name
    Cursor named  # The name and its length.
    Cursor field_id
    int64_t physical, length, repetition, converted, children


class PastLimit(ValueError):
    """There are more columns or row groups than were allowed."""


@cython.final
cdef class Footer:
    """Raises ValueError if the bytes are no footer."""

    cdef readonly bytes data
    cdef readonly list names
    cdef readonly object columns, leaves, chunks, row_counts
    cdef readonly list entries
    cdef readonly bytes writer, orders
    cdef readonly bint has_field_ids
    cdef const uint8_t* base
    cdef int64_t limit

    def __init__(self, bytes data not None, int64_t limit):
        if len(data) >= 1 << 31:
            raise PastLimit
        self.data, self.base, self.limit = data, data, limit
        self.entries, self.writer, self.orders = [], b"", b""
        cdef Cursor cursor = self.cursor_at(0)
        cdef Field field = Field(0, STOP)
        while next_field(&cursor, &field):
            if is_field(&field, 2, LIST):
                self.read_schema(&cursor)
            elif is_field(&field, 4, LIST):
                self.read_row_groups(&cursor)
            elif is_field(&field, 5, LIST):
                self.read_entries(&cursor)
            elif is_field(&field, 6, BINARY):
                self.writer = copied(read_binary(&cursor))
            elif is_field(&field, 7, LIST):
                self.read_orders(&cursor)
            else:
                skip(&cursor, field.wire)
        if cursor.failed or self.names is None or self.chunks is None:
            raise ValueError("its footer is corrupt")
        if not len(self.chunks):
            self.chunks = np.zeros((0, len(self.leaves)), CHUNK)
        if self.chunks.shape[1] != len(self.leaves):
            raise ValueError("its footer is corrupt: the row groups do not match the schema")

    def statistics(self, int64_t offset):
        """The fields of a chunk's Statistics, by their ids."""
        if not 0 <= offset <= len(self.data):
            raise IndexError(offset)
        cdef Cursor cursor = self.cursor_at(offset)
        cdef Field field = Field(0, STOP)
        found = {}
        while next_field(&cursor, &field):
            if field.wire == BINARY and field.id in (1, 2, 5, 6):
                found[field.id] = copied(read_binary(&cursor))
            elif field.wire == I64 and field.id in (3, 4):
                found[field.id] = read_integer(&cursor)
            else:
                skip(&cursor, field.wire)
        return found

    def summaries(self, const int32_t[::1] offsets):
        """The Statistics at each offset, but for their deprecated bounds. 0 stands for none."""
        found = np.full(len(offsets) * sizeof(Summary), -1, np.int8).view(SUMMARY)
        cdef Summary* summaries = <Summary*>address(found)
        cdef Cursor cursor
        for number in range(len(offsets)):
            if not 0 <= offsets[number] <= len(self.data):
                raise IndexError(offsets[number])
            if offsets[number]:
                cursor = self.cursor_at(offsets[number])
                read_summary(&cursor, self.base, &summaries[number])
        return found

    cdef Cursor cursor_at(self, int64_t offset) noexcept:
        return Cursor(self.base + offset, self.base + len(self.data), False)

    cdef int64_t open_limited(self, Cursor* cursor, int64_t limit) except -1:
        cdef int64_t count = open_list_of(cursor, STRUCT)
        if count > limit:
            raise PastLimit
        return count

    cdef int read_schema(self, Cursor* cursor) except -1:
        """The elements are a tree in preorder. Each child of the root is a column."""
        cdef int64_t count = self.open_limited(cursor, self.limit + 1)
        cdef Element element = read_element(cursor)
        cdef int64_t width = element.children, pending, read = 1, leaf = 0, position
        if not 0 <= width < count:
            return fail(cursor)
        columns, leaves, names = np.zeros(width + 1, COLUMN), np.zeros(count, LEAF), []
        cdef Column* column = <Column*>address(columns)
        cdef Leaf* first_leaf = <Leaf*>address(leaves)
        cdef Kinds kinds = Kinds()
        cdef const uint8_t* start
        cdef bint is_top, is_flat, is_interval
        for position in range(width):
            start, pending, is_top = cursor.at, 1, True
            column[position] = Column(start - self.base, read, leaf, 0)
            while pending:
                element = read_element(cursor)
                read += 1
                if cursor.failed or read > count or not 0 <= element.children < count:
                    return fail(cursor)
                pending += element.children - 1
                self.has_field_ids |= element.field_id.at < element.field_id.end
                is_flat = is_interval = False
                if not element.children and element.physical >= 0:
                    is_flat = is_top and 0 <= element.repetition <= 1
                    is_interval = element.converted == CONVERTED_INTERVAL
                    assert leaf < count
                    first_leaf[leaf] = Leaf(
                        element.length, min(element.physical, 255),
                        element.repetition if is_flat else NESTED,
                        element.converted if 0 <= element.converted <= CONVERTED_INTERVAL else -1,
                    )
                    leaf += 1
                if is_top:
                    names.append(text(element.name))
                    if is_flat and not is_interval and element.physical != INT96:
                        column[position].kind = element_kind(kinds, &element, start, cursor.at)
                    else:
                        column[position].kind = kinds.unique()
                is_top = False
        column[width] = Column(cursor.at - self.base, read, leaf, 0)
        for _ in range(count - read):
            skip(cursor, STRUCT)
        self.columns, self.leaves, self.names = columns, leaves[:leaf], names
        return 0

    cdef int read_row_groups(self, Cursor* cursor) except -1:
        cdef int64_t count = self.open_limited(cursor, self.limit), width = 0, group, listed
        cdef Chunk* chunks = NULL
        cdef Field field
        self.chunks, self.row_counts = np.zeros((0, 0), CHUNK), np.full(count, -1, np.int64)
        cdef int64_t* rows = <int64_t*>address(self.row_counts)
        for group in range(count):
            field = Field(0, STOP)
            while next_field(cursor, &field):
                if is_field(&field, 1, LIST):
                    listed = self.open_limited(cursor, self.limit)
                    if not len(self.chunks):
                        width = listed
                        if count * width * SMALLEST_CHUNK_BYTES > remaining(cursor):
                            return fail(cursor)
                        self.chunks = np.zeros((count, width), CHUNK)
                        chunks = <Chunk*>address(self.chunks)
                    if listed != width:
                        return fail(cursor)
                    read_chunks(cursor, self.base, chunks + group * width, width)
                elif is_field(&field, 3, I64):
                    rows[group] = read_integer(cursor)
                else:
                    skip(cursor, field.wire)
            if rows[group] < 0 or not len(self.chunks):
                return fail(cursor)
        return 0

    cdef int read_entries(self, Cursor* cursor) except -1:
        cdef Field field
        cdef Cursor value
        whole = memoryview(self.data)
        for _ in range(self.open_limited(cursor, self.limit)):
            field, key, value = Field(0, STOP), b"", self.cursor_at(len(self.data))
            while next_field(cursor, &field):
                if is_field(&field, 1, BINARY):
                    key = copied(read_binary(cursor))
                elif is_field(&field, 2, BINARY):
                    value = read_binary(cursor)
                else:
                    skip(cursor, field.wire)
            self.entries.append((key, whole[value.at - self.base:value.end - self.base]))
        return 0

    cdef int read_orders(self, Cursor* cursor) except -1:
        """Each is a union, of which only the id matters."""
        cdef int64_t count = self.open_limited(cursor, self.limit), leaf
        cdef bytearray orders = bytearray(count)
        cdef Field field
        for leaf in range(count):
            field = Field(0, STOP)
            while next_field(cursor, &field):
                orders[leaf] = field.id if 0 < field.id < 255 else 255
                skip(cursor, field.wire)
        self.orders = bytes(orders)
        return 0


cdef bytes copied(Cursor span):
    return (<const char*>span.at)[:remaining(&span)]


cdef str text(Cursor span):
    return PyUnicode_DecodeUTF8(<const char*>span.at, remaining(&span), NULL)


cdef Element read_element(Cursor* cursor) noexcept:
    cdef Cursor none = Cursor(cursor.at, cursor.at, False)
    cdef Element element = Element(none, none, none, -1, 0, 0, -1, 0)
    cdef Field field = Field(0, STOP)
    cdef const uint8_t* start
    cdef int64_t value
    while next_field(cursor, &field):
        start = cursor.at
        if is_field(&field, 4, BINARY):
            element.name = read_binary(cursor)
            element.named = Cursor(start, cursor.at, False)
        elif is_field(&field, 10, STRUCT):
            # A LogicalType is a union, whose first byte has the id of its member.
            if remaining(cursor) and cursor.at[0] >> 4 == CONVERTED_ENUM:
                element.converted = CONVERTED_ENUM
            skip(cursor, field.wire)
        elif field.wire != I32:
            skip(cursor, field.wire)
        else:
            value = <int32_t>read_integer(cursor)
            if field.id == 1:
                element.physical = value
            elif field.id == 2:
                element.length = value
            elif field.id == 3:
                element.repetition = value
            elif field.id == 5:
                element.children = value
            elif field.id == 6:
                element.converted = value
            elif field.id == 9:
                element.field_id = Cursor(start, cursor.at, False)
    if element.named.at == element.named.end:
        fail(cursor)
    return element


cdef int32_t element_kind(
    Kinds kinds, const Element* element, const uint8_t* start, const uint8_t* stop
) except -1:
    """By all its bytes but those of its name and its field id."""
    kinds.add(start, element.named.at - start)
    start = element.named.end
    if element.field_id.at >= start:
        kinds.add(start, element.field_id.at - start)
        start = element.field_id.end
    kinds.add(start, stop - start)
    return kinds.number()


cdef void read_chunks(Cursor* cursor, const uint8_t* base, Chunk* chunks, int64_t count) noexcept:
    cdef Field field
    cdef Chunk* chunk
    cdef int64_t number
    with nogil:
        for number in range(count):
            chunk, field = &chunks[number], Field(0, STOP)
            chunk.described_start = cursor.at - base
            while next_field(cursor, &field):
                if is_field(&field, 3, STRUCT):
                    read_description(cursor, base, chunk)
                elif is_field(&field, 1, BINARY):
                    chunk.traits |= IN_ANOTHER_FILE if has_bytes(read_binary(cursor)) else 0
                else:
                    chunk.traits |= ENCRYPTED if is_field(&field, 8, STRUCT) else 0
                    skip(cursor, field.wire)
            chunk.described_stop = cursor.at - base


cdef void read_summary(Cursor* cursor, const uint8_t* base, Summary* summary) noexcept:
    cdef Field field = Field(0, STOP)
    cdef Cursor value
    while next_field(cursor, &field):
        if is_field(&field, 3, I64):
            summary.nulls = read_integer(cursor)
        elif is_field(&field, 9, I64):
            summary.nans = read_integer(cursor)
        elif field.wire == BINARY and field.id in (5, 6):
            value = read_binary(cursor)
            summary.starts[6 - field.id] = value.at - base
            summary.sizes[6 - field.id] = remaining(&value)
        elif field.wire in (TRUE, FALSE) and field.id in (7, 8):
            summary.exact[8 - field.id] = field.wire == TRUE
        else:
            skip(cursor, field.wire)


cdef inline uint64_t read_at_most(Cursor* cursor, uint64_t most) noexcept nogil:
    return min(<uint64_t>read_integer(cursor), most)


cdef inline bint has_bytes(Cursor span) noexcept nogil:
    return span.at < span.end


cdef void read_description(Cursor* cursor, const uint8_t* base, Chunk* chunk) noexcept nogil:
    """A ColumnMetaData."""
    cdef Field field = Field(0, STOP)
    cdef int64_t value, dictionary = 0
    cdef int required = 0
    while next_field(cursor, &field):
        if field.wire == I64:
            value = read_integer(cursor)
            if field.id == 5:
                chunk.values, required = value, required | 1
            elif field.id == 6:
                chunk.plain_size = value
            elif field.id == 7:
                chunk.size, required = value, required | 2
            elif field.id == 9:
                chunk.start, required = value, required | 4
            elif field.id == 11:
                dictionary = value
                chunk.traits |= HAS_DICTIONARY
        elif is_field(&field, 4, I32):
            chunk.codec, required = read_at_most(cursor, 255), required | 8
        elif is_field(&field, 2, LIST):
            for _ in range(open_list_of(cursor, I32)):
                chunk.encodings |= 1 << read_at_most(cursor, 15)
        else:
            if is_field(&field, 12, STRUCT):
                chunk.statistics = cursor.at - base
            skip(cursor, field.wire)
    # Some writers give 0 for a dictionary that is not there.
    if 0 < dictionary < chunk.start:
        chunk.start = dictionary
    if required == 15:
        chunk.traits |= DESCRIBED
    else:
        fail(cursor)
