# Reads Thrift's compact protocol from bytes that are not trusted.

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef inline uint8_t* address(buffer) except? NULL:
    """Of a contiguous buffer that the caller keeps alive, and never resizes."""
    cdef Py_buffer view
    PyObject_GetBuffer(buffer, &view, PyBUF_SIMPLE)
    PyBuffer_Release(&view)
    return <uint8_t*>view.buf


cdef enum Wire:
    STOP, TRUE, FALSE, BYTE, I16, I32, I64, DOUBLE, BINARY, LIST, SET, MAP, STRUCT, UUID

cdef enum:
    NESTING_LIMIT = 64


cdef struct Cursor:
    # After a failure it is at the end, where every read gives 0, so that every loop ends.
    const uint8_t* at
    const uint8_t* end
    bint failed


cdef struct Field:
    int id
    int wire


cdef inline int fail(Cursor* cursor) noexcept nogil:
    cursor.at, cursor.failed = cursor.end, True
    return 0


cdef inline int64_t remaining(const Cursor* cursor) noexcept nogil:
    assert cursor.at <= cursor.end
    return cursor.end - cursor.at


cdef inline uint8_t read_byte(Cursor* cursor) noexcept nogil:
    if cursor.at >= cursor.end:
        return fail(cursor)
    cursor.at += 1
    return (cursor.at - 1)[0]


cdef inline uint64_t read_varint(Cursor* cursor) noexcept nogil:
    cdef uint64_t value = 0, byte
    cdef int shift = 0
    while shift < 70:
        byte = read_byte(cursor)
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            return value
        shift += 7
    return fail(cursor)


cdef inline int64_t read_integer(Cursor* cursor) noexcept nogil:
    cdef uint64_t zigzag = read_varint(cursor)
    return <int64_t>(zigzag >> 1) ^ -<int64_t>(zigzag & 1)


cdef inline Cursor read_bytes(Cursor* cursor, uint64_t count) noexcept nogil:
    """A cursor over the next `count` bytes. It is empty if there are fewer."""
    if count > <uint64_t>remaining(cursor):
        count = fail(cursor)
    cursor.at += count
    return Cursor(cursor.at - count, cursor.at, cursor.failed)


cdef inline Cursor read_binary(Cursor* cursor) noexcept nogil:
    return read_bytes(cursor, read_varint(cursor))


cdef inline bint next_field(Cursor* cursor, Field* field) noexcept nogil:
    """False at the end of the struct. `field` starts as Field(0, STOP)."""
    cdef uint8_t header = read_byte(cursor)
    field.wire = header & 0x0F
    if field.wire == STOP:
        return False
    field.id = <short>(field.id + (header >> 4) if header >> 4 else read_integer(cursor))
    return True


cdef inline bint is_field(const Field* field, int id, int wire) noexcept nogil:
    """A field of another type than expected is unknown, and is skipped."""
    return field.id == id and field.wire == wire


cdef inline int64_t open_list(Cursor* cursor, int* wire) noexcept nogil:
    """Its length, which is never more than the bytes that remain."""
    cdef uint8_t header = read_byte(cursor)
    cdef uint64_t count = header >> 4
    wire[0] = header & 0x0F
    if count == 15:
        count = read_varint(cursor)
    return count if count <= <uint64_t>remaining(cursor) else fail(cursor)


cdef inline int64_t open_list_of(Cursor* cursor, int expected) noexcept nogil:
    cdef int wire
    cdef int64_t count = open_list(cursor, &wire)
    return count if wire == expected or not count else fail(cursor)


cdef inline void skip(Cursor* cursor, int wire, int depth=0) noexcept nogil:
    """The value of a field."""
    if I16 <= wire <= I64:
        read_varint(cursor)
    elif wire == BINARY:
        read_binary(cursor)
    elif wire != TRUE and wire != FALSE:
        skip_other(cursor, wire, depth)


cdef inline void skip_other(Cursor* cursor, int wire, int depth) noexcept nogil:
    cdef Field field = Field(0, STOP)
    cdef int item
    cdef uint64_t count
    if depth > NESTING_LIMIT:
        fail(cursor)
    elif wire == STRUCT:
        while next_field(cursor, &field):
            skip(cursor, field.wire, depth + 1)
    elif wire == LIST or wire == SET:
        count = open_list(cursor, &item)
        while count and not cursor.failed:
            skip_item(cursor, item, depth + 1)
            count -= 1
    elif wire == MAP:
        count = read_varint(cursor)
        item = read_byte(cursor) if count else 0
        while count and not cursor.failed:
            skip_item(cursor, item >> 4, depth + 1)
            skip_item(cursor, item & 0x0F, depth + 1)
            count -= 1
    elif wire == BYTE or wire == DOUBLE or wire == UUID:
        read_bytes(cursor, 1 if wire == BYTE else 8 if wire == DOUBLE else 16)
    else:
        fail(cursor)


cdef inline void skip_item(Cursor* cursor, int wire, int depth) noexcept nogil:
    """Outside a field's header, a boolean takes a byte."""
    skip(cursor, BYTE if wire == TRUE or wire == FALSE else wire, depth)
