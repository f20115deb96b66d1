# Finds the pages of a column chunk.

cdef enum PageKind:
    DATA_PAGE = 0
    DICTIONARY_PAGE = 2
    DATA_PAGE_V2 = 3


cdef enum Encoding:
    PLAIN = 0
    PLAIN_DICTIONARY = 2
    RLE = 3
    BIT_PACKED = 4
    RLE_DICTIONARY = 8


cdef enum Codec:
    UNCOMPRESSED = 0
    SNAPPY = 1
    GZIP = 2
    ZSTD = 6


cdef enum:
    # Bytes of a page, or entries of a dictionary, beyond those that its rows could use.
    SPARE = 1 << 16


cdef struct Page:
    int kind, encoding, level_encoding, codec
    int64_t count  # Of values, with NULLs.
    Cursor stored  # All that follows the header.
    Cursor levels  # In version 2, which leaves them uncompressed.
    Cursor body
    int64_t size  # Of the body, once decompressed.
    int64_t checksum  # Or -1.
    int64_t column
    int64_t skipped, wanted  # Rows.
    const int64_t* picks  # The wanted rows plus `origin`, unless they are consecutive.
    int64_t origin
    int64_t to  # The first of its cells in the block.


cdef bint read_page(Cursor* cursor, int codec, Page* page) noexcept nogil:
    """Reads a header, and passes the page. False if its sizes are impossible."""
    cdef Field field = Field(0, STOP)
    cdef int64_t stored_size = -1
    cdef int64_t[7] numbers = [-1, -1, -1, -1, -1, -1, -1]
    cdef int described = 0
    page.kind, page.size, page.checksum, page.codec = -1, -1, -1, codec
    while next_field(cursor, &field):
        if is_field(&field, 1, I32):
            page.kind = <int32_t>read_integer(cursor)
        elif is_field(&field, 2, I32):
            page.size = <int32_t>read_integer(cursor)
        elif is_field(&field, 3, I32):
            stored_size = <int32_t>read_integer(cursor)
        elif is_field(&field, 4, I32):
            page.checksum = <uint32_t>read_integer(cursor)
        elif field.wire == STRUCT and field.id in (5, 7, 8):
            described = field.id
            if not read_numbers(cursor, numbers) and described == 8:
                page.codec = UNCOMPRESSED
        else:
            skip(cursor, field.wire)
    page.stored = page.body = read_bytes(cursor, stored_size)
    page.count, page.encoding, page.level_encoding = numbers[1], numbers[2], numbers[3]
    if cursor.failed or page.kind < 0 or page.size < 0:
        return False
    if page.kind == DATA_PAGE_V2:
        page.encoding = numbers[4]
        read_bytes(&page.body, numbers[6])  # Repetition levels.
        page.levels = read_bytes(&page.body, numbers[5])
        page.size -= numbers[5] + numbers[6]
        return described == 8 and not page.body.failed and page.size >= 0 and page.count >= 0
    if page.kind == DATA_PAGE or page.kind == DICTIONARY_PAGE:
        return described == (5 if page.kind == DATA_PAGE else 7) and page.count >= 0
    return True


cdef bint read_numbers(Cursor* cursor, int64_t* numbers) noexcept nogil:
    """Fields 1 to 6 of the header of one kind of page. Gives field 7, which is true by default."""
    cdef Field field = Field(0, STOP)
    cdef bint flag = True
    while next_field(cursor, &field):
        if field.wire == I32 and 1 <= field.id <= 6:
            numbers[field.id] = <int32_t>read_integer(cursor)
        else:
            flag &= not is_field(&field, 7, FALSE)
            skip(cursor, field.wire)
    return flag


cdef bint is_plausible(const Page* page, int64_t text_bytes) noexcept nogil:
    """Whether its codec could give so many bytes, and its values need them."""
    cdef int64_t ratio = SNAPPY_RATIO if page.codec == SNAPPY else 1 << 15
    if page.codec == UNCOMPRESSED:
        return True
    return page.size <= ratio * remaining(&page.body) and page.size <= max(
        24 * page.count + SPARE, text_bytes
    )
