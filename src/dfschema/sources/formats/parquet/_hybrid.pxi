# Parquet's hybrid of repeated and bit-packed runs, which holds levels and dictionary indices.

cdef extern from *:
    int popcount "__builtin_popcountll"(uint64_t) noexcept nogil


cdef extern from "dfschema/sources/formats/parquet/_shuffles.h" nogil:
    int64_t spread_eights(uint8_t*, int, int64_t, int64_t* nulls, const uint8_t*, int64_t)
    int64_t unpack_eights(const uint8_t*, const uint8_t* end, int, uint32_t*, int64_t)


cdef struct Wide:
    uint64_t low, high


ctypedef fused Value:
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    Wide


cdef struct Entries:
    # Values that indices refer to. They are as a block has them, or are 64-bit decimals.
    const uint8_t* data
    int64_t count
    int size


cdef struct Runs:
    Cursor rest
    int bits
    int64_t left  # In the run at hand.
    const uint8_t* packed  # NULL if the run repeats `value`.
    int64_t packed_at  # In bits.
    uint32_t value


cdef inline int64_t read_little(Cursor* cursor, int size) noexcept nogil:
    """An unsigned integer of up to four bytes."""
    cdef int64_t value = 0
    cdef int place
    for place in range(size):
        value |= <int64_t>read_byte(cursor) << 8 * place
    return value


cdef inline uint64_t bits_at(const uint8_t* data, int64_t at, const uint8_t* end) noexcept nogil:
    """At least 56 bits from bit `at` on, with zeros for those past the end."""
    cdef uint64_t word = 0
    data += at >> 3
    assert data <= end
    if end - data >= 8:
        memcpy(&word, data, 8)
    else:
        memcpy(&word, data, end - data)
    return word >> (at & 7)


cdef inline Runs runs_in(Cursor data, int bits) noexcept nogil:
    return Runs(data, bits, 0, NULL, 0, 0)


cdef inline Runs bitmap_as_runs(Cursor data) noexcept nogil:
    return Runs(Cursor(data.end, data.end, False), 1, 8 * remaining(&data), data.at, 0, 0)


cdef inline int64_t next_stretch(Runs* runs, int64_t most) noexcept nogil:
    """How many values, up to `most`, the run at hand or the next one has. 0 if they have ended."""
    cdef uint64_t header
    cdef int64_t size
    if not runs.left:
        header = read_varint(&runs.rest)
        if header >> 32:
            return 0
        if header & 1:
            # The last run may lack its padding.
            size = min(<int64_t>(header >> 1) * runs.bits, remaining(&runs.rest))
            runs.left = size * 8 // runs.bits if runs.bits else (header >> 1) * 8
            runs.packed, runs.packed_at = read_bytes(&runs.rest, size).at, 0
        else:
            runs.packed, runs.value = NULL, read_little(&runs.rest, (runs.bits + 7) // 8)
            runs.left = 0 if runs.rest.failed else header >> 1
    return min(runs.left, most)


cdef inline void advance(Runs* runs, int64_t count) noexcept nogil:
    runs.left -= count
    runs.packed_at += count * runs.bits


cdef bint skip_values(Runs* runs, int64_t count) noexcept nogil:
    cdef int64_t stretch
    while count:
        stretch = next_stretch(runs, count)
        if not stretch:
            return False
        advance(runs, stretch)
        count -= stretch
    return True


cdef inline void set_bits(uint8_t* bitmap, int64_t at, uint64_t bits) noexcept nogil:
    """Up to 56. The bitmap has eight bytes to spare."""
    cdef uint64_t word
    memcpy(&word, bitmap + (at >> 3), 8)
    word |= bits << (at & 7)
    memcpy(bitmap + (at >> 3), &word, 8)


cdef int64_t read_flags(Runs* runs, uint8_t* bitmap, int64_t at, int64_t count) noexcept nogil:
    """Reads values of one bit, into `bitmap` if there is one. How many are set, or -1."""
    cdef int64_t stretch, ones = 0
    cdef uint64_t word
    while count:
        stretch = next_stretch(runs, count)
        if not stretch or (runs.packed == NULL and runs.value > 1):
            return -1
        if runs.packed == NULL and (bitmap == NULL or not runs.value):
            ones += stretch * runs.value
        else:
            stretch = min(stretch, 56)
            word = (1ULL << stretch) - 1
            if runs.packed == NULL:
                ones += stretch
            else:
                word &= bits_at(runs.packed, runs.packed_at, runs.rest.end)
                ones += popcount(word)
            if bitmap != NULL:
                set_bits(bitmap, at, word)
        advance(runs, stretch)
        at += stretch
        count -= stretch
    return ones


cdef inline void unpack(
    const uint8_t* packed, int64_t at, int bits, uint32_t* indices, int64_t count, int each
) noexcept nogil:
    """Takes `each` values from a word, which has 57 bits. A constant `each` unrolls the loop."""
    cdef uint64_t word, mask = (1ULL << bits) - 1
    cdef int place
    assert each * bits <= 57
    while count > 0:
        memcpy(&word, packed + (at >> 3), 8)
        word >>= at & 7
        if count >= each:
            for place in range(each):
                indices[place] = word & mask
                word >>= bits
        else:
            for place in range(count):
                indices[place] = word >> place * bits & mask
        indices += each
        at += each * bits
        count -= each


cdef bint read_indices(Runs* runs, uint32_t* indices, int64_t count) noexcept nogil:
    """False if they end too soon."""
    cdef int64_t stretch, row, at
    cdef uint64_t mask = (1ULL << runs.bits) - 1
    cdef int bits = runs.bits
    cdef uint32_t value
    cdef const uint8_t* packed
    while count:
        stretch = next_stretch(runs, count)
        packed, at, value = runs.packed, runs.packed_at, runs.value
        if not stretch:
            return False
        row = 0
        if packed != NULL and not at & 7:
            row = unpack_eights(packed + (at >> 3), runs.rest.end, bits, indices, stretch)
        if packed == NULL:
            for row in range(stretch):
                indices[row] = value
        elif row:
            stretch = row
        elif ((at + stretch * bits) >> 3) + 8 <= runs.rest.end - packed:
            if bits <= 7:
                unpack(packed, at, bits, indices, stretch, 8)
            elif bits <= 14:
                unpack(packed, at, bits, indices, stretch, 4)
            elif bits <= 19:
                unpack(packed, at, bits, indices, stretch, 3)
            else:
                unpack(packed, at, bits, indices, stretch, 1)
        else:
            for row in range(stretch):
                indices[row] = bits_at(packed, at + row * bits, runs.rest.end) & mask
        advance(runs, stretch)
        indices += stretch
        count -= stretch
    return True


cdef bint pick_indices(Runs* runs, uint32_t* places, int64_t count) noexcept nogil:
    """Replaces each of these ascending places by the index there. False if they end too soon."""
    cdef int64_t stretch, passed = 0
    cdef uint64_t mask = (1ULL << runs.bits) - 1
    cdef uint32_t* stop = places + count
    while places < stop:
        stretch = next_stretch(runs, 1LL << 32)
        if not stretch:
            return False
        while places < stop and places[0] < passed + stretch:
            places[0] = runs.value if runs.packed == NULL else mask & bits_at(
                runs.packed, runs.packed_at + (places[0] - passed) * runs.bits, runs.rest.end
            )
            places += 1
        advance(runs, stretch)
        passed += stretch
    return True


cdef bint look_up(
    const Entries* entries, const uint32_t* indices, Value* target, int64_t count
) noexcept nogil:
    """False if an index is out of range."""
    cdef const uint8_t* data = entries.data
    cdef uint32_t last = <uint32_t>(min(entries.count, 1LL << 31) - 1), signs = 0
    cdef int64_t row, wide, place
    cdef Value eight[8]
    # An index past the last sets a sign bit. Unlike a maximum, this vectorizes on any CPU.
    for row in range(count):
        signs |= (last - indices[row]) | indices[row]
    if signs >> 31:
        return False
    if Value is Wide:
        if entries.size == 8:
            for row in range(count):
                memcpy(&wide, data + 8 * <int64_t>indices[row], 8)
                target[row] = Wide(wide, wide >> 63)
            return True
    assert entries.size == sizeof(Value)
    for row in range(0, count & ~7, 8):
        for place in range(8):
            memcpy(eight + place, data + indices[row + place] * sizeof(Value), sizeof(Value))
        memcpy(target + row, eight, sizeof(eight))
    for row in range(count & ~7, count):
        memcpy(target + row, data + indices[row] * sizeof(Value), sizeof(Value))
    return True


cdef void spread(
    Value* target, int64_t count, int64_t nulls, const uint8_t* validity, int64_t at
) noexcept nogil:
    """Moves the values at the end of `count` places to those that are valid, and zeros the rest."""
    cdef Value zero
    cdef Value eight[8]
    cdef int64_t done = spread_eights(<uint8_t*>target, sizeof(Value), count, &nulls, validity, at)
    target, count, at = target + done, count - done, at + done
    cdef const Value* source = target + nulls
    cdef const Value* stop = target + count
    cdef unsigned int flags
    cdef int row
    memset(&zero, 0, sizeof(Value))
    while target < source:
        flags = (validity[at >> 3] | validity[(at >> 3) + 1] << 8) >> (at & 7) & 0xFF
        if flags == 0xFF and stop - target >= 8:
            memcpy(eight, source, sizeof(eight))
            memcpy(target, eight, sizeof(eight))
            source += 8
        else:
            for row in range(min(8, stop - target)):
                target[row] = (source if flags >> row & 1 else &zero)[0]
                source += flags >> row & 1
        assert source <= stop
        target += min(8, stop - target)
        at += 8
