# Copies rows between columns of fixed width. A target's bitmaps start as zeros, and a target
# without `data` or without `validity` takes only the other.

cdef struct Numbers:
    const int64_t* values
    const uint8_t* validity
    int64_t offset, count


@cython.final
cdef class Rows:
    """Row numbers from an Arrow array, each of which is known to be NULL or in range."""

    cdef Numbers numbers
    cdef int64_t count
    cdef object capsules

    def __cinit__(self, rows, int64_t length):
        if rows.type != pa.int64():
            raise TypeError(f"row numbers cannot be {rows.type}")
        self.capsules = rows.__arrow_c_array__()
        cdef const ArrowArray* array = exported_array(self.capsules)
        cdef const uint8_t* validity = NULL
        if array.null_count:
            validity = <const uint8_t*>array.buffers[0]
        cdef const int64_t* values = <const int64_t*>array.buffers[1] + array.offset
        self.numbers = Numbers(values, validity, array.offset, array.length)
        self.count = array.length
        cdef int64_t i
        for i in range(array.length):
            if <uint64_t>values[i] >= <uint64_t>length and is_set(validity, array.offset + i):
                raise IndexError(f"row {values[i]} is out of range for {length} rows")


cdef inline bint is_set(const uint8_t* bitmap, int64_t at) noexcept nogil:
    return bitmap == NULL or (bitmap[at >> 3] >> (at & 7)) & 1


cdef inline void set_if(const uint8_t* bitmap, int64_t at, bint value) noexcept nogil:
    (<uint8_t*>bitmap)[at >> 3] |= value << (at & 7)


cdef void copy_bits(
    const uint8_t* target, int64_t to, const uint8_t* source, int64_t start, int64_t count
) noexcept nogil:
    """Without a source, sets them."""
    cdef int64_t done = 0, whole, i
    while done < count and (to + done) & 7:
        set_if(target, to + done, is_set(source, start + done))
        done += 1
    whole = (count - done) >> 3
    cdef uint8_t* bytes_to = <uint8_t*>target + ((to + done) >> 3)
    cdef const uint8_t* bytes_from = source + ((start + done) >> 3)
    cdef int shift = (start + done) & 7
    if source == NULL:
        memset(bytes_to, 0xFF, whole)
    elif not shift:
        memcpy(bytes_to, bytes_from, whole)
    else:
        for i in range(whole):
            bytes_to[i] = (bytes_from[i] >> shift) | (bytes_from[i + 1] << (8 - shift))
    for i in range(done + 8 * whole, count):
        set_if(target, to + i, is_set(source, start + i))


cdef void copy_rows(
    const View* target, int64_t to, const View* source, int64_t count
) noexcept nogil:
    cdef int size = source.bits // 8
    if not count:
        return
    if target.validity != NULL:
        copy_bits(target.validity, to, source.validity, source.offset, count)
    if target.data == NULL:
        return
    if size:
        memcpy(<uint8_t*>target.data + to * size, source.data + source.offset * size, count * size)
    else:
        copy_bits(target.data, to, source.data, source.offset, count)


cdef void gather_bits(
    const uint8_t* target, int64_t to, const uint8_t* source, int64_t start, const Numbers* rows
) noexcept nogil:
    cdef int64_t i
    cdef uint8_t* bytes_to = <uint8_t*>target + (to >> 3)
    cdef unsigned int byte = 0, filled = to & 7
    if source == NULL:
        copy_bits(target, to, rows.validity, rows.offset, rows.count)
        return
    for i in range(rows.count):
        if is_set(rows.validity, rows.offset + i):
            byte |= is_set(source, start + rows.values[i]) << filled
        filled += 1
        if filled == 8:
            bytes_to[0] |= byte
            bytes_to, byte, filled = bytes_to + 1, 0, 0
    if byte:
        bytes_to[0] |= byte


cdef inline void gather_values(
    uint8_t* target, const uint8_t* source, const Numbers* rows, int size
) noexcept nogil:
    """Where `size` is a constant, each copy is one move."""
    cdef int64_t i
    if rows.validity == NULL:
        for i in range(rows.count):
            memcpy(target + i * size, source + rows.values[i] * size, size)
        return
    for i in range(rows.count):
        if is_set(rows.validity, rows.offset + i):
            memcpy(target + i * size, source + rows.values[i] * size, size)
        else:
            memset(target + i * size, 0, size)


cdef void gather_rows(
    const View* target, int64_t to, const View* source, const Numbers* rows
) noexcept nogil:
    cdef int size = source.bits // 8
    cdef uint8_t* values = <uint8_t*>target.data + to * size
    cdef const uint8_t* first = source.data + source.offset * size
    if target.validity != NULL:
        gather_bits(target.validity, to, source.validity, source.offset, rows)
    if size == 8:
        gather_values(values, first, rows, 8)
    elif size == 4:
        gather_values(values, first, rows, 4)
    elif size:
        gather_values(values, first, rows, size)
    else:
        gather_bits(target.data, to, source.data, source.offset, rows)
