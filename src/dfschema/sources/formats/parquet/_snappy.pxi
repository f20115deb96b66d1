# Snappy's raw format. pyarrow has it too, but only behind a Python call, which costs more than a
# small page does, and it does not say when the output falls short.

cdef enum:
    # The most bytes of output for each byte of input: a copy of 64 takes three.
    SNAPPY_RATIO = 22


cdef struct Element:
    # What a tag says. The distance of a copy is `high | the next two bytes & mask`.
    uint16_t mask, high
    uint8_t length, least_distance


cdef Element ELEMENTS[256]


cdef void fill_elements() noexcept:
    cdef int tag
    for tag in range(256):
        if tag & 3 == 0:
            ELEMENTS[tag] = Element(0, 0, (tag >> 2) + 1, 0)
        elif tag & 3 == 1:
            ELEMENTS[tag] = Element(0xFF, tag >> 5 << 8, (tag >> 2 & 7) + 4, (tag >> 2 & 7) + 4)
        elif tag & 3 == 2:
            ELEMENTS[tag] = Element(0xFFFF, 0, (tag >> 2) + 1, (tag >> 2) + 1)
        else:
            # A distance of four bytes, which no short element has.
            ELEMENTS[tag] = Element(0, 0, 0xFF, 0xFF)


fill_elements()


cdef Cursor sole_literal(Cursor source, int64_t size) noexcept nogil:
    """The `size` bytes in place, if they were stored as they are, as noise is. Else a failure."""
    cdef bint has_size = read_varint(&source) == <uint64_t>size
    cdef uint8_t tag = read_byte(&source)
    cdef int64_t length = (tag >> 2) + 1
    if length > 60:
        length = read_little(&source, length - 60) + 1
    if not has_size or tag & 3 or length != size or remaining(&source) != size:
        fail(&source)
    return source


cdef uint8_t* unsnap_short(
    Cursor* source, uint8_t* first, uint8_t* target, uint8_t* end
) noexcept nogil:
    """Decodes elements until one is long, overlaps itself or is near an end.

    Numbers compress to literals and copies by turns, which branches would guess badly.
    """
    cdef const uint8_t* at = source.at
    cdef const uint8_t* copied
    cdef const Element* element
    cdef uint64_t tag, kind, length, distance, word
    cdef uint16_t following
    while source.end - at > 16 and end - target >= 16:
        tag = at[0]
        memcpy(&following, at + 1, 2)
        kind, element = tag & 3, &ELEMENTS[tag]
        length, distance = element.length, element.high | following & element.mask
        if length > 16 or not element.least_distance <= distance <= <uint64_t>(target - first):
            break
        copied = <const uint8_t*>target - distance if kind else at + 1
        memcpy(&word, copied, 8)
        memcpy(target, &word, 8)
        if length > 8:
            memcpy(&word, copied + 8, 8)
            memcpy(target + 8, &word, 8)
        target += length
        # Not from the table: the next tag would wait for one more load.
        at += 1 + (kind if kind else (tag >> 2) + 1)
    source.at = at
    return target


cdef bint unsnap(Cursor source, uint8_t* first, int64_t size) noexcept nogil:
    """Whether `source` decompresses to exactly `size` bytes."""
    cdef uint8_t* target = first
    cdef int64_t room = size, length, distance, done
    cdef uint8_t tag
    if read_varint(&source) != <uint64_t>size:
        return False
    while source.at < source.end:
        target = unsnap_short(&source, first, target, first + size)
        room = size - (target - first)
        if source.at == source.end:
            break
        tag = read_byte(&source)
        length = (tag >> 2) + 1
        if tag & 3 == 0:
            if length > 60:
                length = read_little(&source, length - 60) + 1
            if length > room or length > remaining(&source):
                return False
            memcpy(target, source.at, length)
            source.at += length
        else:
            if tag & 3 == 1:
                length, distance = (tag >> 2 & 7) + 4, <int64_t>(tag >> 5) << 8 | read_byte(&source)
            else:
                distance = read_little(&source, 2 if tag & 3 == 2 else 4)
            if length > room or not 0 < distance <= target - first:
                return False
            done = 0
            if distance >= 8 and length + 8 <= room:
                while done < length:
                    memcpy(target + done, target + done - distance, 8)
                    done += 8
            else:
                for done in range(length):
                    target[done] = target[done - distance]
        target += length
        room -= length
    return room == 0 and not source.failed
